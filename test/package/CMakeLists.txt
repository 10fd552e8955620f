# A user's project with no CUDA language. It finds the installed package, or embeds the sources in EIGENLIFT_SOURCE.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(DEFINED EIGENLIFT_SOURCE)
  add_subdirectory(${EIGENLIFT_SOURCE} eigenlift)
else()
  find_package(eigenlift 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE eigenlift::eigenlift)
# Eigen's allocator and inline functions now differ from those that the library was built with.
target_compile_options(consumer PRIVATE -march=native)
