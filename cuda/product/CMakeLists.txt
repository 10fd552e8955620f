eigenlift_add_cuda_part(eigenlift_cuda_product distances.cu neighbours.cu packing.cu planning.cu reduction.cu redo.cu
                        plan.cu points.cu card.cu)

# wgmma exists only in sm_90a, whose code runs on no other card.
if(CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)(90a?(-real|-virtual)?|all|all-major)(;|$)")
  eigenlift_add_cuda_part(eigenlift_cuda_hopper hopper.cu)
  set_target_properties(eigenlift_cuda_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
  # Not -gencode, which ccache takes for -g and so ties to one build folder.
  target_compile_options(eigenlift_cuda_hopper PRIVATE --generate-code=arch=compute_90a,code=sm_90a)
  target_compile_definitions(eigenlift_cuda_product PRIVATE EIGENLIFT_HOPPER)
endif()
