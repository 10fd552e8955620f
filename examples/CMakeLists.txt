find_package(PNG)
find_path(CSV_INCLUDE_DIR csv.h)
# The static library first, so that the programs can be copied to a machine without it.
find_library(CSV_LIBRARY NAMES libcsv.a csv)
if(NOT PNG_FOUND OR NOT CSV_INCLUDE_DIR OR NOT CSV_LIBRARY)
  message(STATUS "Leaving out the examples that read data, which need libpng and libcsv")
  return()
endif()

add_library(example_support STATIC
  support/cell.cpp support/picture.cpp support/program.cpp support/records.cpp support/sheet.cpp support/table.cpp)
target_include_directories(example_support SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(example_support PUBLIC Eigen3::Eigen PRIVATE PNG::PNG ${CSV_LIBRARY})
target_compile_features(example_support PUBLIC cxx_std_17)
target_compile_options(example_support PRIVATE -O1)  # Nothing in it is timed, and this compiles sooner.

function(add_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE example_support eigenlift::eigenlift ${ARGN})
endfunction()

add_example(digits digits.cpp)
add_example(distances distances.cpp)
add_example(gaussian_process gaussian_process/main.cpp)
add_example(kmeans kmeans.cpp)
add_example(mds mds.cpp)
add_example(density density.cpp)
add_example(icp icp.cpp)
add_example(inpaint inpaint.cpp)
find_package(nanoflann QUIET)
if(nanoflann_FOUND)
  target_link_libraries(icp PRIVATE nanoflann::nanoflann)
  target_compile_definitions(icp PRIVATE WITH_NANOFLANN)
endif()
if(EIGENLIFT_WITH_MPI)
  add_example(mpi_knn mpi_knn.cpp eigenlift::mpi)
endif()

if(EIGENLIFT_WITH_CUDA)
  enable_language(CUDA)
  add_example(own_thrust own_thrust.cu)
  # nvcc warns that Eigen calls host code from functions that it also marks for the device.
  target_compile_options(own_thrust PRIVATE --expt-relaxed-constexpr -diag-suppress=20012,20014)

  # The same source for a machine with no GPU. A file has one language in CMake, hence the copy.
  configure_file(own_thrust.cu own_thrust_cpu.cpp COPYONLY)
  add_example(own_thrust_cpu ${CMAKE_CURRENT_BINARY_DIR}/own_thrust_cpu.cpp)
  target_compile_definitions(own_thrust_cpu PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  target_include_directories(own_thrust_cpu PRIVATE .)
  find_path(THRUST_INCLUDE_DIR thrust/version.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} PATH_SUFFIXES cccl)
  target_include_directories(own_thrust_cpu SYSTEM PRIVATE ${THRUST_INCLUDE_DIR})
endif()
