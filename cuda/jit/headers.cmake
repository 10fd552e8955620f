# Writes the definition of `embedded_headers` to `output`, with the listed headers and all of ours that they reach.
function(eigenlift_embed_headers output)
  set(entries "")
  foreach(name cmath complex cstddef cstdint cstring limits type_traits)
    string(APPEND entries "{\"${name}\", \"#include \\\"cuda/jit/standard.hpp\\\"\"},\n")
  endforeach()

  set(waiting cuda/jit/standard.hpp ${ARGN})
  set(done "")
  while(waiting)
    list(POP_FRONT waiting name)
    list(APPEND done ${name})
    string(REGEX REPLACE "^eigenlift/" "include/eigenlift/" path ${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
    file(READ ${PROJECT_SOURCE_DIR}/${path} text)
    # NVRTC's `#pragma once` does not know a header that is only in memory.
    string(MAKE_C_IDENTIFIER ${name} guard)
    string(REPLACE "#pragma once" "" text "${text}")
    string(APPEND entries "{\"${name}\", R\"header(#ifndef ${guard}\n#define ${guard}\n${text}#endif\n)header\"},\n")

    string(REGEX MATCHALL "\n#include \"[^\"]+" found "${text}")
    list(TRANSFORM found REPLACE ".*\"" "")
    list(APPEND waiting ${found})
    list(REMOVE_DUPLICATES waiting)
    list(REMOVE_ITEM waiting ${done})
  endwhile()

  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "cuda/jit/headers.hpp"
auto eigenlift::detail::gpu::embedded_headers() -> std::vector<Header> { return {
@entries@}; }
]])
endfunction()
