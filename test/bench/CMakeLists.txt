foreach(name classes clouds drop_in eigenlift index neighbors syntax)
  add_executable(bench_${name} ${name}.cpp)
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bench_${name} PRIVATE eigenlift::eigenlift png)
endforeach()

find_package(nanoflann QUIET)
if(nanoflann_FOUND)
  target_link_libraries(bench_index PRIVATE nanoflann::nanoflann OpenMP::OpenMP_CXX)
  target_compile_definitions(bench_index PRIVATE EIGENLIFT_BENCH_NANOFLANN)
endif()

# Eigen at its best.
function(add_native_benchmark name source library)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(${name} PRIVATE cxx_std_17)
  # GCC warns of its own AVX-512 headers once Eigen has inlined them.
  target_compile_options(${name} PRIVATE -march=native
                         "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
  target_link_libraries(${name} PRIVATE ${library} OpenMP::OpenMP_CXX)
endfunction()
add_native_benchmark(bench_eigen eigen.cpp Eigen3::Eigen)
add_native_benchmark(bench_formulas formulas.cpp eigenlift::eigenlift)
target_link_libraries(bench_formulas PRIVATE png)
add_native_benchmark(bench_offload_without offload.cpp Eigen3::Eigen)
add_native_benchmark(bench_offload offload.cpp eigenlift::offload)

add_custom_target(benchmarks DEPENDS bench_classes bench_clouds bench_drop_in bench_eigenlift bench_index
                  bench_neighbors bench_syntax bench_eigen bench_formulas bench_offload bench_offload_without)
