// Uses the default context from global objects, beside the program's own Eigen solvers.
#include <Eigen/Cholesky>
#include <cstdint>
#include <cstring>
#include <eigenlift/eigenlift.hpp>
#include <iostream>

namespace el = eigenlift;

el::GpuMatrix<double> global;

/// What carries a list or a text into the library, or out of it.
static bool lists_and_texts_arrive() {
  const Eigen::MatrixXd x{{0, 0}, {3, 4}};
  const auto gives = [&](const el::Metric& metric, double expected) {
    return std::abs(el::pdist(x, metric).to_host()(0) - expected) < 1e-12;
  };
  bool arrived = gives(el::Metric::euclidean().weighted({1.0, 1.0}), 5) &&
                 gives(el::Metric::seuclidean(std::vector<float>{4, 4}), 2.5) &&
                 gives(el::Metric::mahalanobis(4 * Eigen::Matrix2d::Identity()), 10) &&
                 el::Metric::parse(std::string("Minkowski:3.0009765625")).name() == "minkowski:3.0009765625";
  Eigen::MatrixXd out(2, 2);
  double progress = 0;
  el::cdist_into(out, x, x, el::Metric::cityblock(), [&](double done) { progress = done; });
  arrived = arrived && progress == 1 && out(0, 1) == 7;
  try {
    el::lu(x).solve(x);
  } catch (const el::NumericalError& error) {
    return arrived && std::strstr(error.what(), "singular") != nullptr;
  }
  return false;
}

/// Compares bits, since this program may itself take subnormal numbers for zero.
static bool subnormals_survive() {
  const Eigen::Vector2f x(0x1p-140F, 0x3p-140F);
  const Eigen::VectorXf distance = el::pdist(x, el::Metric::cityblock());
  std::uint32_t bits = 0;
  std::memcpy(&bits, distance.data(), sizeof(bits));
  return bits == 1U << (149 - 139);
}

int main() try {
  static el::Context outlasts_main(el::backend());
  const Eigen::MatrixXd points = Eigen::MatrixXd::Random(100, 5);
  global = el::cdist(points, points);
  const std::string backend = el::describe_backend();
  const el::ScopedContext scope(outlasts_main);
  const Eigen::MatrixXd kernel = (-global.array()).exp();
  const Eigen::VectorXd lifted = el::solve_spd(kernel, points.col(0));
  bool agree = lifted.isApprox(kernel.llt().solve(points.col(0)), 1e-9);

  // Neither square nor symmetric, so that a storage order which is misread on either side shows.
  const Eigen::MatrixXd x{{0, 0}, {3, 4}, {6, 8}};
  const Eigen::MatrixXd distances = el::cdist(x, x.topRows(2));
  agree = agree && distances.isApprox(Eigen::MatrixXd{{0, 5}, {5, 0}, {10, 5}});
  const Eigen::MatrixXd a{{1, 2}, {3, 4}};
  const el::GpuMatrix<double> product = el::GpuMatrix<double>(x) * a;
  agree = agree && product.to_host().isApprox(Eigen::MatrixXd{{0, 0}, {15, 22}, {30, 44}});
  agree = agree && product.rowwise().sum().to_host().isApprox(Eigen::Vector3d(0, 37, 74));
  agree = agree && el::inverse(a).to_host().isApprox(Eigen::MatrixXd{{-2, 1}, {1.5, -0.5}});
  agree = agree && el::lstsq(distances, el::matmul(distances, a)).to_host().isApprox(a);
  const auto [u, s, v] = el::svd(distances);
  agree = agree && (u * s.asDiagonal() * v.transpose()).to_host().isApprox(distances);
  agree = agree && lists_and_texts_arrive() && subnormals_survive();
  std::cout << (agree ? "right" : "wrong") << " on " << backend << '\n';
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
