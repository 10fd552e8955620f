add_executable(eigenlift_mpi_tests ring.cpp ../support/simulated.cpp ../support/suite.cpp)
target_include_directories(eigenlift_mpi_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(eigenlift_mpi_tests PRIVATE eigenlift::mpi Boost::unit_test_framework Threads::Threads)
target_compile_options(eigenlift_mpi_tests PRIVATE -UNDEBUG -O0)

# Open MPI's consent to root and to more ranks than cores, and no rank that spins while it waits. Its single-copy
# transfers need a system call that containers forbid. Other MPIs ignore these.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_btl_vader_single_copy_mechanism=none OMP_WAIT_POLICY=passive)

foreach(backend cpu cuda)
  foreach(ranks 1 2 3)
    add_test(NAME ${backend}/mpi_${ranks}
      COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
              $<TARGET_FILE:eigenlift_mpi_tests> ${MPIEXEC_POSTFLAGS} --color_output=no --run_test=${backend})
    # The timeout turns a hang into a failure.
    set_tests_properties(${backend}/mpi_${ranks} PROPERTIES
      ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "\n0 passed, 0 failed, [1-9]" TIMEOUT 300)
  endforeach()
endforeach()

# A user's project that asks for the installed component. Configuring it shows that the target and its files exist.
add_test(NAME package/mpi_component
  COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/consumer -B ${CMAKE_CURRENT_BINARY_DIR}/consumer
          -G ${CMAKE_GENERATOR} -DCMAKE_PREFIX_PATH=${prefix} -DEigen3_DIR=${Eigen3_DIR}
          -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DMPI_CXX_COMPILER=${MPI_CXX_COMPILER})
set_tests_properties(package/mpi_component PROPERTIES FIXTURES_REQUIRED installed)

add_executable(bench_mpi EXCLUDE_FROM_ALL bench.cpp)
target_link_libraries(bench_mpi PRIVATE eigenlift::mpi)
