eigenlift_add_part(eigenlift_core
  elementwise/pass.cpp
  graph/batch.cpp graph/download.cpp graph/expression.cpp graph/fusion.cpp graph/interop.cpp graph/mean.cpp
  graph/place.cpp graph/product.cpp graph/reductions.cpp graph/rows.cpp graph/storage.cpp graph/triangular.cpp
  graph/window.cpp
  lazy/consumers.cpp lazy/distances.cpp lazy/tiles.cpp
  linalg/factors.cpp linalg/least_squares.cpp linalg/probes.cpp linalg/products.cpp linalg/qr.cpp
  linalg/reductions.cpp linalg/solvers.cpp linalg/spectra.cpp linalg/working_copy.cpp
  runtime/array.cpp runtime/context.cpp runtime/float_mode.cpp runtime/fork.cpp runtime/free_memory.cpp
  runtime/host_memory.cpp runtime/parallel.cpp runtime/pool.cpp runtime/shortage.cpp runtime/worker.cpp)
if(NOT EIGENLIFT_WITH_CUDA)
  target_sources(eigenlift_core PRIVATE runtime/no_cuda.cpp)
endif()

add_subdirectory(distance)
add_subdirectory(cpu)
