enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

# For the kernels, tests and examples. Not in the cache, which belongs to the project that embeds ours.
include(${CMAKE_CURRENT_LIST_DIR}/architectures.cmake)
eigenlift_choose_architectures(CMAKE_CUDA_ARCHITECTURES)
set(CMAKE_CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" PARENT_SCOPE)
if(CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)[5-7][0-3]")
  string(APPEND CMAKE_CUDA_FLAGS " -Wno-deprecated-gpu-targets")
endif()

# Relocatable code would be finished by the user's device link, under the user's flags.
set(CMAKE_CUDA_SEPARABLE_COMPILATION OFF)
eigenlift_filter_flags(CUDA)
eigenlift_check_cuda_flags()

function(eigenlift_add_cuda_part name)
  eigenlift_add_part(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all;-Xcompiler=-Wall,-Wextra>")
  # Host code is optimised as the .cpp files are. Otherwise it calls inline functions such as std::isfinite, for which
  # the linker may take the user's copy, compiled with fast math.
  target_compile_options(${name} PRIVATE
                         $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<NOT:$<CONFIG:Release>>>:-Xcompiler=${level}>)
  add_dependencies(${name} eigenlift_check_cuda_flags)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endfunction()

add_subdirectory(distance)
add_subdirectory(lazy)
add_subdirectory(product)
eigenlift_add_cuda_part(eigenlift_cuda
  elementwise/passes.cu elementwise/elementwise.cu elementwise/sort.cu
  linalg/asum.cu linalg/complex_batch.cu linalg/handles.cpp linalg/kernels.cu linalg/products.cpp linalg/qr.cpp
  linalg/solvers.cpp linalg/spectra.cpp
  runtime/device.cpp runtime/device_scope.cpp runtime/memory.cu runtime/stream.cpp runtime/transfers.cpp)

cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH root)
set(eigenlift_cuda_root ${root} PARENT_SCOPE)
set(eigenlift_cuda_major ${CUDAToolkit_VERSION_MAJOR} PARENT_SCOPE)

# None of these needs the driver in order to load, so a program starts on a machine without one.
target_link_libraries(eigenlift PRIVATE CUDA::cusolver CUDA::cublas CUDA::cudart_static)
# The target was made before CUDA was enabled.
set_target_properties(eigenlift PROPERTIES LINKER_LANGUAGE CXX CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
