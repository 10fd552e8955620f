add_subdirectory(cpu)  # First, since it has the slowest file to compile.

# A folder includes only those before it. .ci/layers.py checks that.
eigenlift_add_part(eigenlift_core)
eigenlift_add_unit(eigenlift_core runtime/array.cpp runtime/budget.cpp runtime/context.cpp runtime/counters.cpp
  runtime/float_mode.cpp
  runtime/fork.cpp runtime/free_memory.cpp runtime/host_memory.cpp runtime/parallel.cpp runtime/pool.cpp
  runtime/worker.cpp)
eigenlift_add_unit(eigenlift_core ops/arrays.cpp ops/pass.cpp metrics/metric.cpp metrics/whitening.cpp)
eigenlift_add_unit(eigenlift_core dense/factors.cpp dense/least_squares.cpp dense/probes.cpp dense/products.cpp
  dense/batch_spectra.cpp dense/qr.cpp dense/solvers.cpp dense/spectra.cpp dense/working_copy.cpp)
eigenlift_add_unit(eigenlift_core points/custom.cpp points/point_set.cpp points/preparation.cpp points/spread.cpp
  points/streaming.cpp search/point_block.cpp search/point_index.cpp search/search.cpp search/selection.cpp)
eigenlift_add_unit(eigenlift_core graph/excerpts.cpp graph/host_copy.cpp graph/node.cpp graph/sides.cpp graph/window.cpp
  graph/writes.cpp)
eigenlift_add_unit(eigenlift_core eval/expression.cpp eval/fusion.cpp
  eval/in_registers.cpp eval/lazy_distances.cpp eval/lazy_reductions.cpp eval/placement.cpp eval/product.cpp eval/reductions.cpp
  eval/small.cpp eval/storage.cpp)
eigenlift_add_unit(eigenlift_core api/batch.cpp api/coefficients.cpp api/debugger.cpp api/decompositions.cpp
  api/distance.cpp api/download.cpp api/interop.cpp
  api/mean.cpp api/neighbors.cpp api/norms.cpp api/place.cpp api/products.cpp api/rows.cpp api/shapes.cpp
  api/shortcuts.cpp api/streaming.cpp api/triangular.cpp api/words.cpp api/write.cpp)
eigenlift_add_unit(eigenlift_core api/chain_rule.cpp api/gradient.cpp api/iteration.cpp api/traced.cpp)
eigenlift_add_unit(eigenlift_core api/offload.cpp api/offload_choice.cpp)
if(NOT EIGENLIFT_WITH_CUDA)
  target_sources(eigenlift_core PRIVATE runtime/no_cuda.cpp)
endif()
