# A library of its own, so that eigenlift::eigenlift never needs MPI.
add_library(eigenlift_mpi distance.cpp messages.cpp partition.cpp ring.cpp team.cpp)
add_library(eigenlift::mpi ALIAS eigenlift_mpi)
target_include_directories(eigenlift_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(eigenlift_mpi PRIVATE ${eigenlift_exact_options})
target_link_libraries(eigenlift_mpi PUBLIC eigenlift MPI::MPI_CXX PRIVATE OpenMP::OpenMP_CXX)
set_target_properties(eigenlift_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
