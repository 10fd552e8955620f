// The launcher for kernels on complex numbers. It stands apart because their header takes seconds to compile.
#pragma once

#include <thrust/complex.h>

#include "cuda/runtime/launcher.cuh"

namespace eigenlift::detail::gpu {

struct ComplexLauncher : Launcher {
  template <class Real>
  using Complex = thrust::complex<Real>;

  using Launcher::Launcher;
};

}  // namespace eigenlift::detail::gpu
