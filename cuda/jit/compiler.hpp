// NVRTC, which is loaded at its first use, so that programs start without it.
#pragma once

#include <string>

namespace eigenlift::detail::gpu {

struct Compiled {
  std::string code;     ///< For the GPU. It is empty after a failure,
  std::string failure;  ///< and this says why.
};

/// The source may include the embedded headers. It needs no GPU. For sm_86 the architecture is 86.
Compiled compile(const std::string& source, int architecture);

}  // namespace eigenlift::detail::gpu
