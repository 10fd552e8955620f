// A program that knows nothing of eigenlift. Linking eigenlift::offload must reach it through each way of naming
// Eigen's headers, and leave its own macros in force.
#define EIGEN_NO_DEBUG
#define EIGEN_INITIALIZE_MATRICES_BY_ZERO

// clang-format off
#include <Eigen/SparseCore>
#include <unsupported/Eigen/LevenbergMarquardt>
#include <Eigen/LU>
// clang-format on
#include <iostream>

int main() {
  Eigen::MatrixXd a(40, 40);
  a.diagonal().array() += 2;
  a.array() += 1;
  const Eigen::MatrixXd square = a * a;
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(40);
  const bool right = square(0, 0) == 48 && (42 * a.llt().solve(ones)).isApprox(ones) &&
                     (42 * a.partialPivLu().solve(ones)).isApprox(ones);
  eigen_assert(!right);
  std::cout << (right ? "right" : "wrong") << '\n' << std::flush;
  return right ? 0 : 1;
}
