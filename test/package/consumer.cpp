// Uses the default context from global objects, beside the program's own Eigen solvers.
#include <Eigen/Cholesky>
#include <eigenlift/eigenlift.hpp>
#include <iostream>

namespace el = eigenlift;

el::GpuMatrix<double> global;

int main() try {
  static el::Context outlasts_main(el::backend());
  const Eigen::MatrixXd points = Eigen::MatrixXd::Random(100, 5);
  global = el::cdist(points, points);
  const std::string backend = el::describe_backend();
  const el::ScopedContext scope(outlasts_main);
  const Eigen::MatrixXd kernel = (-global.array()).exp();
  const Eigen::VectorXd lifted = el::solve_spd(kernel, points.col(0));
  const bool agree = lifted.isApprox(kernel.llt().solve(points.col(0)), 1e-9);
  std::cout << (agree ? "right" : "wrong") << " on " << backend << '\n';
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
