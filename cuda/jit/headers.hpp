// The text of the headers from which kernels are compiled at run time, so that the library needs no source tree.
#pragma once

#include <vector>

namespace eigenlift::detail::gpu {

struct Header {
  const char* path;  ///< As it is included.
  const char* text;
};

/// headers.cmake writes its definition.
std::vector<Header> embedded_headers();

}  // namespace eigenlift::detail::gpu
