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
  target_compile_options(${name} PRIVATE
                         "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;-Xfatbin=-compress-all;-Xcompiler=-Wall,-Wextra>")
  # Host code is optimized as the .cpp files are. Otherwise it calls inline functions such as std::isfinite, for which
  # the linker may take the user's copy, compiled with fast math.
  target_compile_options(${name} PRIVATE
                         $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<NOT:$<CONFIG:Release>>>:-Xcompiler=${level}>)
  add_dependencies(${name} eigenlift_check_cuda_flags)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endfunction()

eigenlift_add_cuda_part(eigenlift_cuda
  pairs/direct/pairwise_float.cu pairs/direct/pairwise_double.cu)
eigenlift_add_unit(eigenlift_cuda pairs/direct/reduce.cu pairs/direct/compiled_pairs.cu pairs/direct/custom.cu
  pairs/direct/pair_sets.cu)
eigenlift_add_unit(eigenlift_cuda search/select/search_float.cu search/select/search_double.cu search/select/nearest.cu)
eigenlift_add_unit(eigenlift_cuda search/filter/filter.cu search/filter/bits.cu pairs/tensor/reduce/reduction.cu
  backend/distance.cu)
eigenlift_add_unit(eigenlift_cuda search/tree/traversal.cu search/tree/lists.cu backend/search.cu)
eigenlift_add_unit(eigenlift_cuda pairs/tensor/store/distances.cu pairs/tensor/store/redo.cu)
eigenlift_add_unit(eigenlift_cuda pairs/tensor/prepare/planning.cu pairs/tensor/prepare/packing.cu
  pairs/tensor/prepare/plan.cu pairs/tensor/prepare/sample.cu)
eigenlift_add_unit(eigenlift_cuda elementwise/passes.cu elementwise/elementwise.cu)
eigenlift_add_unit(eigenlift_cuda runtime/memory.cu elementwise/scatter.cu linalg/asum.cu linalg/complex_batch.cu
  linalg/jacobi.cu linalg/kernels.cu linalg/thin_product.cu linalg/triangles.cu)
eigenlift_add_unit(eigenlift_cuda linalg/handles.cpp linalg/products.cpp linalg/qr.cpp linalg/solvers.cpp
  linalg/spectra.cpp)
eigenlift_add_unit(eigenlift_cuda runtime/card.cpp runtime/aligned_rows.cpp runtime/device_scope.cpp runtime/stream.cpp
  runtime/transfers.cpp elementwise/tail.cpp backend/device.cpp backend/planner.cpp)
eigenlift_add_unit(eigenlift_cuda jit/chain.cpp jit/compiler.cpp jit/kernel_cache.cpp jit/program.cpp
  pairs/direct/compiled_source.cpp)
include(${CMAKE_CURRENT_LIST_DIR}/jit/headers.cmake)
eigenlift_embed_headers(embedded_headers.cpp cuda/jit/chain.cuh cuda/pairs/direct/custom.cuh cuda/search/select/least.cuh)
target_sources(eigenlift_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)

# wgmma exists only in sm_90a, whose code runs on no other card.
if(CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)(90a?(-real|-virtual)?|all|all-major)(;|$)")
  eigenlift_add_cuda_part(eigenlift_cuda_hopper)
  eigenlift_add_unit(eigenlift_cuda_hopper search/filter/wgmma.cu pairs/tensor/reduce/wgmma.cu
    pairs/tensor/store/wgmma.cu)
  set_target_properties(eigenlift_cuda_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
  # Not -gencode, which ccache takes for -g and so ties to one build folder.
  target_compile_options(eigenlift_cuda_hopper PRIVATE --generate-code=arch=compute_90a,code=sm_90a -DEIGENLIFT_SM90A)
  target_compile_definitions(eigenlift_cuda PRIVATE EIGENLIFT_WGMMA)
endif()

cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH root)
set(eigenlift_cuda_root ${root} PARENT_SCOPE)
set(eigenlift_cuda_major ${CUDAToolkit_VERSION_MAJOR} PARENT_SCOPE)

# None of these needs the driver in order to load, so a program starts on a machine without one.
target_link_libraries(eigenlift PRIVATE CUDA::cusolver CUDA::cublas CUDA::cudart_static)
# The target was made before CUDA was enabled.
set_target_properties(eigenlift PROPERTIES LINKER_LANGUAGE CXX CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
