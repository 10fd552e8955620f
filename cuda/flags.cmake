# Keeps from our sources those of a user's flags that would change their results, with or without CUDA. The user's own
# directories keep them.

# Rewrites the flags that the current directory has inherited for `language`.
function(eigenlift_filter_flags language)
  set(unsafe fast-math finite-math-only unsafe-math-optimizations associative-math reciprocal-math cx-limited-range)
  set(needed signed-zeros honor-nans honor-infinities)
  set(switches use_fast_math dlto)
  # The last makes a null stream mean one thing in .cu files and another in .cpp files.
  set(settings ftz prec-div prec-sqrt fmad rdc relocatable-device-code default-stream)
  set(values true false per-thread)

  # add_definitions takes any flag, and nothing reads those back, so each spelling is removed by name.
  list(TRANSFORM unsafe PREPEND -f OUTPUT_VARIABLE host_flags)
  foreach(flag IN LISTS host_flags ITEMS -Ofast -fno-signed-zeros)
    remove_definitions("-Xcompiler ${flag}" -Xcompiler=${flag} ${flag})
  endforeach()
  remove_definitions(--use_fast_math -use_fast_math)
  foreach(name IN LISTS settings)
    foreach(value IN LISTS values)
      remove_definitions(--${name}=${value} -${name}=${value} "--${name} ${value}" "-${name} ${value}")
    endforeach()
  endforeach()

  foreach(words unsafe needed switches settings values)
    list(JOIN ${words} | ${words})
  endforeach()
  # The wgmma.cu files compile for one architecture only, so architectures reach us through the target property alone.
  set(targets "arch|gpu-architecture|code|gpu-code|gencode|generate-code")
  set(nvcc_flag "(-Xptxas[= ;])?--?(${switches}|(${settings})[= ;]+(${values})|(${targets})[= ;]+[^ ;>]+)")

  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  string(TOUPPER "${CMAKE_BUILD_TYPE};${CMAKE_CONFIGURATION_TYPES}" configurations)
  string(REGEX MATCHALL "[^;]+" variables "${configurations}")
  list(TRANSFORM variables PREPEND CMAKE_${language}_FLAGS_)
  list(APPEND variables CMAKE_${language}_FLAGS)
  # As text, so that generator expressions are covered. The host's flags are negated, not removed, since -Xcompiler may
  # stand before one.
  foreach(name IN LISTS variables ITEMS options definitions)
    set(text "${${name}}")
    string(REGEX REPLACE "(^|[ ;:,])${nvcc_flag}" "\\1" text "${text}")
    string(REGEX REPLACE "(^|[ ;:,=\"'])-f(${unsafe})" "\\1-fno-\\2" text "${text}")
    string(REGEX REPLACE "(^|[ ;:,=\"'])-fno-(${needed})" "\\1-f\\2" text "${text}")
    string(REGEX REPLACE "(^|[ ;:,=\"'])-Ofast([^-]|$)" "\\1-O3\\2" text "${text}")
    string(REPLACE CUDA_API_PER_THREAD_DEFAULT_STREAM EIGENLIFT_KEEPS_THE_LEGACY_STREAM ${name} "${text}")
  endforeach()
  foreach(name IN LISTS variables)
    set(${name} "${${name}}" PARENT_SCOPE)
  endforeach()
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}" COMPILE_DEFINITIONS "${definitions}")
endfunction()

# Flags also come by ways that cannot be filtered: link_libraries, an options file, NVCC_APPEND_FLAGS. So small files
# are compiled as the library's are, and the build stops if their arithmetic is not exact.
set(eigenlift_host_check [[
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#error "eigenlift needs exact arithmetic, but -ffast-math or a part of it reaches it: set that on your own targets"
#endif
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#error "eigenlift needs the legacy default stream, but per-thread reaches it: set that on your own targets"
#endif
]])

function(eigenlift_check_host_flags)
  file(CONFIGURE OUTPUT host_flags.cpp CONTENT "${eigenlift_host_check}")
  eigenlift_add_part(eigenlift_host_flags ${CMAKE_CURRENT_BINARY_DIR}/host_flags.cpp)
endfunction()

# nvcc defines no macro for its fast math, so this one is judged by its PTX. The kernels wait for the verdict.
function(eigenlift_check_cuda_flags)
  file(CONFIGURE OUTPUT cuda_flags.cu CONTENT "${eigenlift_host_check}
__global__ void arithmetic(float* x) { x[0] = sqrtf(x[1] / x[2]) * x[3] + x[4]; }\n")
  add_library(eigenlift_cuda_flags OBJECT ${CMAKE_CURRENT_BINARY_DIR}/cuda_flags.cu)
  target_link_libraries(eigenlift_cuda_flags PRIVATE OpenMP::OpenMP_CXX)
  # With no launcher, since a compiler cache may not see the environment's flags.
  set_target_properties(eigenlift_cuda_flags PROPERTIES
    CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 80-virtual CUDA_COMPILER_LAUNCHER "")
  add_custom_target(eigenlift_check_cuda_flags VERBATIM
    COMMAND ${CMAKE_COMMAND} -DPTX=$<TARGET_OBJECTS:eigenlift_cuda_flags>
                             -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_ptx.cmake)
  add_dependencies(eigenlift_check_cuda_flags eigenlift_cuda_flags)
endfunction()
