// Each macro gives offload a reason to step aside with a message. The file must still compile.
#if defined(UNKNOWN_EIGEN)
#include <Eigen/Core>
#undef EIGEN_MAJOR_VERSION
#define EIGEN_MAJOR_VERSION 6
#elif defined(INCLUDED_FIRST)
#include <Eigen/LU>
#endif

#include <eigenlift/offload.hpp>

double determinant(const Eigen::MatrixXd& a) { return a.determinant(); }
