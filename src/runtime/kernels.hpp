// Simple kernels, written once as lambdas for any launcher:
//
//   run_kernel<Over::reals>(launcher, extent_of(to), [=] EIGENLIFT_KERNEL(auto a, auto b, Index i, Index j, Index k) {
//     b(i, j, k) = 2 * a(i, j, k);
//   }, from, to);
//
// The kernel is compiled for each scalar type, and gets each view as a Strided of the type of the first. A launcher
// owns the geometry. It provides:
//   Complex<Real>                 its complex type
//   for_each(extent, kernel)      calls kernel(row, col, member) for the whole extent
//   largest(extent, kernel)       the same, returning the largest of the kernel's 64-bit keys
#pragma once

#include "src/runtime/portable.hpp"

// nvcc takes such a lambda only in a public function that names its return type, and not within a generic lambda.
#ifdef __CUDACC__
#define EIGENLIFT_KERNEL __device__
#else
#define EIGENLIFT_KERNEL
#endif

namespace eigenlift::detail {

enum class Over { reals, fields, scalars };

template <class Matrix>
using ScalarIn = std::remove_pointer_t<decltype(Matrix::data)>;

template <class Kernel, class Argument>
struct BoundKernel {
  Kernel kernel;
  Argument argument;

  template <class... Rest>
  EIGENLIFT_KERNEL auto operator()(Rest... rest) const {
    return kernel(argument, rest...);
  }
};

/// Calls `launch` with a kernel whose first arguments are the views.
template <class T, class Launch, class Kernel, class... Views>
auto with_views(const Launch& launch, const Kernel& kernel, const View& first, const Views&... rest) {
  const BoundKernel<Kernel, Strided<T>> bound{kernel, Strided<T>(first)};
  if constexpr (sizeof...(rest) == 0)
    return launch(bound);
  else
    return with_views<T>(launch, bound, rest...);
}

/// With `Largest`, it waits for the largest of the kernel's results.
template <Over over, bool Largest = false, class Launcher, class Kernel, class... Views>
auto run_kernel(const Launcher& launcher, Extent extent, const Kernel& kernel, const View& first,
                const Views&... rest) {
  const auto launch = [&](const auto& bound) {
    if constexpr (Largest)
      return launcher.largest(extent, bound);
    else
      return launcher.for_each(extent, bound);
  };
  const auto typed = [&](auto tag) { return with_views<typename decltype(tag)::type>(launch, kernel, first, rest...); };
  if constexpr (over == Over::reals)
    return with_real(first.type, typed);
  else
    return with_type<true, over == Over::scalars, Launcher::template Complex>(first.type, typed);
}

}  // namespace eigenlift::detail
