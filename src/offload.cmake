# The target eigenlift::offload. It puts a folder of wrappers for Eigen's module headers ahead of Eigen's own. Each
# includes the hooks for all that its module includes, and then the module.
set(wrappers ${PROJECT_BINARY_DIR}/offload)
set(installed_wrappers ${CMAKE_INSTALL_INCLUDEDIR}/eigenlift/offload/wrappers)

function(eigenlift_wrap hooks)
  foreach(module IN LISTS ARGN)
    foreach(name ${module} eigen3/${module})
      file(CONFIGURE OUTPUT ${wrappers}/${name} CONTENT
           "#pragma GCC system_header\n#include <eigenlift/offload/${hooks}.hpp>\n#include_next <${name}>\n")
    endforeach()
  endforeach()
endfunction()

eigenlift_wrap(core Eigen/Core Eigen/Householder Eigen/IterativeLinearSolvers Eigen/Jacobi Eigen/Sparse
               Eigen/SparseCholesky Eigen/SparseCore Eigen/SparseLU Eigen/SparseQR)
eigenlift_wrap(cholesky Eigen/Cholesky)
eigenlift_wrap(lu Eigen/LU unsupported/Eigen/MPRealSupport)
eigenlift_wrap(qr Eigen/QR unsupported/Eigen/LevenbergMarquardt unsupported/Eigen/NonLinearOptimization)
eigenlift_wrap(svd Eigen/SVD)
eigenlift_wrap(geometry Eigen/Geometry unsupported/Eigen/AlignedVector3 unsupported/Eigen/BVH
               unsupported/Eigen/EulerAngles unsupported/Eigen/OpenGLSupport unsupported/Eigen/Splines)
eigenlift_wrap(eigenvalues Eigen/Dense Eigen/Eigen Eigen/Eigenvalues unsupported/Eigen/ArpackSupport
               unsupported/Eigen/IterativeSolvers unsupported/Eigen/MatrixFunctions unsupported/Eigen/Polynomials)

add_library(eigenlift_offload INTERFACE)
add_library(eigenlift::offload ALIAS eigenlift_offload)
set_target_properties(eigenlift_offload PROPERTIES EXPORT_NAME offload)
target_link_libraries(eigenlift_offload INTERFACE eigenlift)
# Compilers search each -I before any -isystem, so the order in which the user links us and Eigen does not matter.
target_include_directories(eigenlift_offload SYSTEM INTERFACE
                           $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(eigenlift_offload INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-I$<BUILD_INTERFACE:${wrappers}>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${installed_wrappers}>>)

install(TARGETS eigenlift_offload EXPORT eigenlift-targets)
install(DIRECTORY ${wrappers}/ DESTINATION ${installed_wrappers})
