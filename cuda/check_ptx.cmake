# Fails if the file PTX, of a division, a square root and a multiply-add, shows one of nvcc's floating-point flags.
# `mul.rn` is a product that may not be fused.
file(READ ${PTX} code)
if(code MATCHES "[a-z.]+[.](approx|full|ftz)[a-z.]*[.]f32|mul[.]rn[.]f32")
  file(REMOVE ${PTX})  # The build does not notice when a flag leaves the environment or an options file.
  message(FATAL_ERROR "eigenlift needs nvcc's default arithmetic, but --use_fast_math, --ftz, --prec-div, --prec-sqrt "
                      "or --fmad reaches its kernels (nvcc wrote ${CMAKE_MATCH_0}). Look in NVCC_APPEND_FLAGS, "
                      "NVCC_PREPEND_FLAGS, options files and link_libraries. Set the flag on your own targets instead.")
endif()
