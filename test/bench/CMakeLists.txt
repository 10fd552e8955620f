foreach(name classes drop_in eigenlift index neighbors syntax)
  add_executable(bench_${name} ${name}.cpp)
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bench_${name} PRIVATE eigenlift::eigenlift png)
endforeach()

find_package(nanoflann QUIET)
if(nanoflann_FOUND)
  target_link_libraries(bench_index PRIVATE nanoflann::nanoflann OpenMP::OpenMP_CXX)
  target_compile_definitions(bench_index PRIVATE EIGENLIFT_BENCH_NANOFLANN)
endif()

add_executable(bench_eigen eigen.cpp)
target_include_directories(bench_eigen PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_features(bench_eigen PRIVATE cxx_std_17)
# GCC warns of its own AVX-512 headers once Eigen has inlined them.
target_compile_options(bench_eigen PRIVATE -march=native
                       "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
target_link_libraries(bench_eigen PRIVATE Eigen3::Eigen OpenMP::OpenMP_CXX)

add_custom_target(benchmarks DEPENDS bench_classes bench_drop_in bench_eigenlift bench_index
                  bench_neighbors bench_syntax bench_eigen)
