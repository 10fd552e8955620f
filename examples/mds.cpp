// Maps the digits onto a plane by classical multidimensional scaling.
#include <Eigen/Eigenvalues>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>

#include "support/digits.hpp"
#include "support/picture.hpp"
#include "support/plain.hpp"
#include "support/program.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;

namespace {

/// The inner products about the points' mean, from their squared distances. It serves Eigen's matrices and ours.
template <class Matrix>
Matrix double_centered(Matrix squares) {
  squares.colwise() -= squares.rowwise().mean().eval();
  squares.rowwise() -= squares.colwise().mean().eval();
  return -0.5F * squares;
}

MatrixXf map_of(const MatrixXf& X) {
  const auto [values, vectors] = el::eigh(double_centered(el::cdist(X, X, el::Metric::sqeuclidean())), X.rows() - 2, 2);
  return vectors * values.cwiseSqrt().asDiagonal();
}

/// Eigen's solver has no way to ask for only two of the eigenvectors.
MatrixXf plain_map_of(const MatrixXf& X) {
  const Eigen::SelfAdjointEigenSolver<MatrixXf> solver(double_centered(plain_squared_distances(X, X)));
  return solver.eigenvectors().rightCols(2) * solver.eigenvalues().tail(2).cwiseSqrt().asDiagonal();
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "DIGITS.csv MAP.png [COUNT]");
  const Digits digits = read_digits(arguments.text(1));
  const Index all = digits.images.rows();
  const Index n = arguments.count(3, el::backend() == el::Backend::cuda ? all : 900, 3, all);
  const MatrixXf X = digits.images.topRows(n);
  std::printf("Back end: %s\nData: the first %td of %td digits\n\n", el::describe_backend().c_str(), n, all);

  MatrixXf lifted, plain;
  show_progress("eigenlift", 0);
  const double lifted_time = seconds([&] { lifted = map_of(X); }, 2);
  show_progress("plain Eigen", 0.5);
  const double plain_time = seconds([&] { plain = plain_map_of(X); });
  show_progress("plain Eigen", 1);
  const float scatter = (X.rowwise() - X.colwise().mean()).squaredNorm();
  std::printf("The map keeps %.1f%% of the variance\n", 100.0 * lifted.squaredNorm() / scatter);
  print_times(lifted_time, plain_time);
  // An eigenvector's sign is arbitrary.
  check_agreement("relative difference", (lifted.cwiseAbs() - plain.cwiseAbs()).norm() / plain.norm(), 1e-3);

  write_scatter_plot(lifted.rowwise().reverse(), digits.labels.head(n), arguments.text(2));
  std::printf("\nThe map, with a color for each digit: %s\n", arguments.text(2));
} catch (const std::exception& error) {
  return fail(error);
}
