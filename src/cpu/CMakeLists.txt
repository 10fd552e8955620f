# Clang warns of each simd loop that it leaves scalar, such as those over a pair of counts.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

# Gives a part Eigen under a namespace of its own: the linker would merge inline functions of the same name with the
# user's, which may be built for another instruction set and allocator.
function(eigenlift_use_private_eigen part)
  target_include_directories(${part} SYSTEM PRIVATE $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${part} PRIVATE Eigen=${part}_eigen EIGEN_DONT_PARALLELIZE EIGEN_NO_DEBUG)
  # A project that embeds ours may define this for all its targets, and our matrices are column-major.
  target_compile_options(${part} PRIVATE -UEIGEN_DEFAULT_TO_ROW_MAJOR)
  # GCC warns of Eigen's packet code once it is inlined into ours.
  target_compile_options(${part} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endfunction()

function(eigenlift_add_kernels isa sources)
  eigenlift_add_part(eigenlift_${isa} ${sources})
  eigenlift_use_private_eigen(eigenlift_${isa})
  target_compile_definitions(eigenlift_${isa} PRIVATE EIGENLIFT_ISA=${isa})
  # Never -O0: the standard library's inline functions would be emitted for this instruction set, and shared with all.
  target_compile_options(eigenlift_${isa} PRIVATE $<IF:$<BOOL:${EIGENLIFT_OPTIMIZE}>,-O3,-O1> -ffp-contract=fast ${ARGN})
  # Every kernel must give a pair the same bits, and some tunings of GCC leave the sums of short loops unfused.
  target_compile_options(eigenlift_${isa} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)
endfunction()

# The slowest files to compile come first.
eigenlift_add_part(eigenlift_cpu linalg/svd.cpp linalg/eigenvalues.cpp linalg/qr.cpp linalg/solvers.cpp)
eigenlift_add_unit(eigenlift_cpu linalg/products.cpp linalg/blas.cpp)
eigenlift_add_unit(eigenlift_cpu device.cpp elementwise.cpp kernels/dispatch.cpp distance/distance.cpp
  distance/nearest.cpp distance/reduce.cpp distance/search.cpp)
# At -O2, GCC leaves the loops of the simple kernels scalar.
set_source_files_properties(device.cpp PROPERTIES COMPILE_OPTIONS $<$<BOOL:${EIGENLIFT_OPTIMIZE}>:-O3>)
eigenlift_use_private_eigen(eigenlift_cpu)
target_sources(eigenlift_cpu PRIVATE linalg/lapack.cpp linalg/openblas.cpp)
set_source_files_properties(linalg/openblas.cpp PROPERTIES
  COMPILE_DEFINITIONS EIGENLIFT_OPENBLAS="$<$<BOOL:${EIGENLIFT_WITH_LAPACK}>:${EIGENLIFT_OPENBLAS}>")

# The metrics join conditions with | where a branch would keep a loop from being vectorized.
set_source_files_properties(kernels/distances.cpp kernels/tree.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-bitwise-instead-of-logical>)
if(NOT EIGENLIFT_OPTIMIZE)
  # Eigen 5's unrolled product takes many minutes to compile under a sanitizer.
  set_source_files_properties(kernels/products.cpp PROPERTIES COMPILE_DEFINITIONS EIGEN_USE_AVX512_GEMM_KERNELS=0)
endif()

set(kernels kernels/distances.cpp kernels/pieces.cpp kernels/products.cpp kernels/tree.cpp)
eigenlift_add_kernels(portable "${kernels}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  eigenlift_add_kernels(avx2 "${kernels}" -mavx2 -mfma)
  set(avx512 -mavx512f -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
  eigenlift_add_kernels(avx512_bits kernels/distances.cpp ${avx512} -mavx512vpopcntdq -DEIGENLIFT_ONLY_BITS)
  eigenlift_add_kernels(avx512 "${kernels}" ${avx512})
  target_compile_definitions(eigenlift_cpu PRIVATE EIGENLIFT_X86_KERNELS)
endif()
