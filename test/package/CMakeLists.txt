# A user's project. It finds the installed package, embeds the sources in EIGENLIFT_SOURCE, or fetches those at the URL
# EIGENLIFT_GIT. It has no CUDA language, unless CONSUMER_KERNEL asks for a .cu file instead.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(DEFINED EIGENLIFT_SOURCE)
  add_subdirectory(${EIGENLIFT_SOURCE} eigenlift)
elseif(DEFINED EIGENLIFT_GIT)
  include(FetchContent)
  FetchContent_Declare(eigenlift GIT_REPOSITORY ${EIGENLIFT_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(eigenlift)
else()
  find_package(eigenlift 0.1 REQUIRED)
endif()

if(CONSUMER_KERNEL)
  enable_language(CUDA)
  add_executable(consumer kernel.cu)
  # What Eigen itself needs under nvcc.
  target_compile_options(consumer PRIVATE --expt-relaxed-constexpr -diag-suppress=20012,20014)
else()
  add_executable(consumer consumer.cpp)
  # Eigen's allocator and inline functions now differ from those that the library was built with.
  target_compile_options(consumer PRIVATE -march=native)
endif()
target_link_libraries(consumer PRIVATE eigenlift::eigenlift)

if(CONSUMER_OFFLOAD)
  add_executable(unchanged unchanged.cpp)
  find_package(Eigen3 REQUIRED NO_MODULE)
  target_link_libraries(unchanged PRIVATE Eigen3::Eigen eigenlift::offload)
endif()
