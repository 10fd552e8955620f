# A toolkit whose major version is MOCK_CUDA, with empty libraries.
set(CUDAToolkit_FOUND TRUE)
set(CUDAToolkit_VERSION ${MOCK_CUDA}.1)
set(CUDAToolkit_VERSION_MAJOR ${MOCK_CUDA})
foreach(library cublas cudart_static cusolver)
  add_library(CUDA::${library} INTERFACE IMPORTED)
endforeach()
