set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS unit_test_framework)
find_package(Threads REQUIRED)

set(sources
  distance/accuracy.cpp distance/bad_input.cpp distance/custom.cpp distance/index.cpp distance/known_values.cpp
  distance/large.cpp distance/neighbors.cpp distance/parameters.cpp distance/slices.cpp distance/streaming.cpp
  distance/trees.cpp distance/geometries.cpp distance/narrow.cpp
  faults/allocations.cpp faults/endurance.cpp faults/float_modes.cpp faults/forks.cpp faults/scarcity.cpp
  faults/threads.cpp
  host/coefficients.cpp host/placement.cpp host/pointers.cpp host/programs.cpp host/references.cpp
  lazy/arithmetic.cpp lazy/compiled.cpp lazy/formulas.cpp lazy/gradients.cpp lazy/lazy.cpp lazy/one_kernel.cpp
  lazy/shortage.cpp
  linalg/solvers.cpp linalg/products.cpp linalg/spectra.cpp linalg/least_squares.cpp linalg/iteration.cpp
  linalg/batches.cpp
  tensor/tensor.cpp
  runtime/gpu_matrix.cpp runtime/arguments.cpp runtime/contexts.cpp
  syntax/algorithms.cpp syntax/chains.cpp syntax/costs.cpp syntax/members.cpp syntax/operations.cpp syntax/order.cpp
  syntax/scales.cpp
  vocabulary/catalogue.cpp vocabulary/generic.cpp vocabulary/reference.cpp)
set(gpu_sources tensor/filter.cpp tensor/pipelines.cpp)
set(oracles distance/oracle.cpp faults/calls.cpp linalg/oracle.cpp syntax/both.cpp)
if(EIGENLIFT_WITH_CUDA)
  enable_language(CUDA)
  list(APPEND gpu_sources runtime/thrust.cu)
  set(cpu_sources lazy/generated.cpp)
  set_source_files_properties(faults/endurance.cpp lazy/generated.cpp support/card.cpp PROPERTIES
    COMPILE_DEFINITIONS EIGENLIFT_TEST_CUDA INCLUDE_DIRECTORIES "${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}")
endif()

function(add_test_program name)
  add_executable(${name} ${ARGN} support/card.cpp support/simulated.cpp support/suite.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # OpenMP's flag is left to the one file that needs it, since it changes Eigen's code.
  target_link_libraries(${name} PRIVATE eigenlift::eigenlift Boost::unit_test_framework Threads::Threads
                                        ${OpenMP_CXX_LIBRARIES} ${CMAKE_DL_LIBS})
  # Light optimization, since compiling takes far longer than running; and Eigen's assertions on.
  # nvcc warns that Eigen calls host code from functions that it also marks for the device.
  target_compile_options(${name} PRIVATE -UNDEBUG $<$<COMPILE_LANGUAGE:CXX>:-O1>
                         "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-diag-suppress=20012,20014>")
endfunction()
add_test_program(eigenlift_tests ${sources} ${cpu_sources} ${gpu_sources} ${oracles})

# These are nearly all Eigen's templates, on small matrices.
set(unoptimized faults/allocations.cpp faults/calls.cpp faults/endurance.cpp faults/threads.cpp host/coefficients.cpp
                syntax/algorithms.cpp syntax/costs.cpp syntax/members.cpp syntax/operations.cpp syntax/order.cpp
                syntax/scales.cpp host/references.cpp vocabulary/catalogue.cpp vocabulary/generic.cpp
                vocabulary/reference.cpp distance/narrow.cpp lazy/compiled.cpp lazy/one_kernel.cpp)
if(NOT EIGENLIFT_OPTIMIZE)
  list(APPEND unoptimized ${sources})
endif()
set_source_files_properties(${unoptimized} PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(faults/threads.cpp PROPERTIES COMPILE_FLAGS "${OpenMP_CXX_FLAGS}")

function(add_suite name filter)
  add_test(NAME ${name} COMMAND eigenlift_tests --color_output=no --run_test=${filter})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n0 passed, 0 failed, [1-9]" ${ARGN})
endfunction()

foreach(source IN LISTS sources cpu_sources gpu_sources)
  cmake_path(GET source STEM suite)
  if(NOT source IN_LIST gpu_sources)
    add_suite(cpu/${suite} cpu/${suite})
  endif()
  if(NOT source IN_LIST cpu_sources)
    add_suite(cuda/${suite} cuda/${suite})
  endif()
endforeach()
add_suite(simulated simulated)
set_tests_properties(cpu/large cuda/large PROPERTIES RESOURCE_LOCK memory)
# CUDA reports the memory of all processes together, and the second takes nearly all of it.
set_tests_properties(cuda/endurance cuda/scarcity PROPERTIES RUN_SERIAL ON)
# Only here, since it also hides any leak of ours inside a parallel region.
set_tests_properties(cpu/threads PROPERTIES
  ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/faults/openmp.supp)
# The other suites run only the best kernels that the processor has.
foreach(kernels portable avx2)
  add_suite(cpu/${kernels}_kernels cpu/accuracy,chains,contexts,formulas,known_values,narrow,neighbors,products,solvers,trees
            ENVIRONMENT EIGENLIFT_CPU_KERNELS=${kernels} SKIP_REGULAR_EXPRESSION "this processor runs only")
endforeach()
add_suite(cuda/tf32_override cuda/products,solvers,spectra,least_squares ENVIRONMENT NVIDIA_TF32_OVERRIDE=1)

set(offload_sources offload/offload_spectra.cpp offload/offload_factors.cpp offload/offload_products.cpp
                    offload/offload_choices.cpp offload/unhooked.cpp)
add_test_program(offload_tests ${offload_sources} linalg/oracle.cpp)
set_source_files_properties(${offload_sources} PROPERTIES COMPILE_OPTIONS -O0)
foreach(backend cpu simulated cuda)
  add_test(NAME ${backend}/offload COMMAND offload_tests --color_output=no --run_test=${backend})
  set_tests_properties(${backend}/offload PROPERTIES SKIP_REGULAR_EXPRESSION "\n0 passed, 0 failed, [1-9]")
endforeach()

# ThreadSanitizer needs only the threaded cases compiled.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  add_test_program(eigenlift_thread_tests faults/calls.cpp faults/threads.cpp host/pointers.cpp runtime/contexts.cpp)
  add_test(NAME tsan/threads COMMAND eigenlift_thread_tests --color_output=no --run_test=cpu)
endif()

# Only a static link lets a program stand in for the CUDA runtime's functions.
if(EIGENLIFT_WITH_CUDA AND NOT BUILD_SHARED_LIBS)
  add_executable(foreign_gpu faults/foreign_gpu.cpp)
  target_include_directories(foreign_gpu SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(foreign_gpu PRIVATE eigenlift::eigenlift)
  foreach(function cudaGetDeviceCount cudaInitDevice cudaSetDevice cudaGetLastError dlopen)
    target_link_options(foreign_gpu PRIVATE LINKER:--wrap=${function})
  endforeach()
  set_target_properties(foreign_gpu PROPERTIES ENABLE_EXPORTS ON)
  foreach(case foreign busy second forked)
    add_test(NAME faults/${case}_gpu COMMAND foreign_gpu ${case})
    set_tests_properties(faults/${case}_gpu PROPERTIES ENVIRONMENT "EIGENLIFT_BACKEND=;CUDA_VISIBLE_DEVICES=")
  endforeach()

  add_executable(startup host/startup.cpp)
  target_link_libraries(startup PRIVATE eigenlift::eigenlift)
  target_link_options(startup PRIVATE LINKER:--wrap=cudaGetDeviceCount)
  add_test(NAME host/startup COMMAND startup)
  set_tests_properties(host/startup PROPERTIES ENVIRONMENT "EIGENLIFT_BACKEND=;EIGENLIFT_TRACE=1" PASS_REGULAR_EXPRESSION
                       "sum 40000, waits 0, starts 0. mean 500, starts 1.*calls.*\nsolve +1000 +1000 +0 ")

  add_executable(offload_startup offload/startup.cpp)
  target_link_libraries(offload_startup PRIVATE eigenlift::offload)
  target_link_options(offload_startup PRIVATE LINKER:--wrap=cudaGetDeviceCount)
  add_test(NAME offload/startup COMMAND offload_startup)
  set_tests_properties(offload/startup PROPERTIES ENVIRONMENT "EIGENLIFT_BACKEND=;EIGENLIFT_OFFLOAD=;OMP_NUM_THREADS=1")
endif()

include(package/checks.cmake)
if(EIGENLIFT_WITH_MPI)
  add_subdirectory(mpi)
endif()
add_subdirectory(manual)
include(examples.cmake)
add_subdirectory(bench EXCLUDE_FROM_ALL)
