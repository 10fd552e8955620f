cmake_minimum_required(VERSION 3.22)
project(eigenlift VERSION 0.1.0 DESCRIPTION "Lifts Eigen programs onto the GPU" LANGUAGES CXX)

include(CheckLanguage)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

if(NOT DEFINED EIGENLIFT_WITH_CUDA)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit 12 QUIET)
  endif()
endif()
option(EIGENLIFT_WITH_CUDA "Build the CUDA back end" ${CUDAToolkit_FOUND})
option(EIGENLIFT_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(EIGENLIFT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

# Eigen 5's package refuses a request for 3.4, so the headers check the version instead.
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 REQUIRED NO_MODULE)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")

add_library(eigenlift)
add_library(eigenlift::eigenlift ALIAS eigenlift)
target_compile_features(eigenlift PUBLIC cxx_std_17)
target_include_directories(eigenlift PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(eigenlift INTERFACE Eigen3::Eigen PRIVATE OpenMP::OpenMP_CXX)
set_target_properties(eigenlift PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# Adds a group of sources to the library. They are optimised in every kind of build, since speed is the point, and
# with exact arithmetic whatever the user's flags, since the accuracy promise rests on it.
function(eigenlift_add_part name)
  add_library(${name} OBJECT ${ARGN})
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-fast-math;-fno-math-errno;-fno-trapping-math>")
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_CXX)
  target_sources(eigenlift PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

add_subdirectory(src)
if(EIGENLIFT_WITH_CUDA)
  add_subdirectory(cuda)
endif()
if(EIGENLIFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(EIGENLIFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/eigenlift)
configure_package_config_file(eigenlift-config.cmake.in eigenlift-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(eigenlift-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS eigenlift EXPORT eigenlift-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT eigenlift-targets NAMESPACE eigenlift:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/eigenlift-config.cmake ${PROJECT_BINARY_DIR}/eigenlift-config-version.cmake
        DESTINATION ${package_dir})
