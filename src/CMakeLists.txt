eigenlift_add_part(eigenlift_core
  elementwise/pass.cpp
  graph/batch.cpp graph/download.cpp graph/expression.cpp graph/fusion.cpp graph/interop.cpp graph/mean.cpp
  graph/place.cpp graph/product.cpp graph/reductions.cpp graph/rows.cpp graph/storage.cpp graph/triangular.cpp
  graph/window.cpp
  lazy/consumers.cpp lazy/distances.cpp lazy/tiles.cpp
  linalg/eigen_probe.cpp linalg/factors.cpp linalg/least_squares.cpp linalg/products.cpp linalg/solvers.cpp
  linalg/spectra.cpp linalg/working_copy.cpp
  runtime/array.cpp runtime/context.cpp runtime/host_memory.cpp runtime/pool.cpp)
if(NOT EIGENLIFT_WITH_CUDA)
  target_sources(eigenlift_core PRIVATE runtime/no_cuda.cpp)
endif()

add_subdirectory(distance)
add_subdirectory(cpu)
