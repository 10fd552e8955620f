// Finds the most typical digit, with a step of your own Thrust code between two of eigenlift's, and no copy.
#include <thrust/transform.h>

#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <eigenlift/thrust.hpp>

#include "support/digits.hpp"
#include "support/plain.hpp"
#include "support/program.hpp"

namespace el = eigenlift;
using Eigen::MatrixXf;
using Eigen::VectorXf;

/// Tukey's biweight of a squared distance: 1 at the center, and 0 from the radius on.
struct Biweight {
  float radius;
  EIGEN_DEVICE_FUNC float operator()(float square) const {
    const float rest = 1 - square / (radius * radius);
    return rest > 0 ? rest * rest : 0;
  }
};

/// For each point, the sum of all points' weights. `memory` has room for a weight for each pair.
static VectorXf company(const MatrixXf& X, Biweight weight, thrust::device_vector<float>& memory) {
  const el::GpuMatrix<float> squares = el::cdist(X, X, el::Metric::sqeuclidean());
  thrust::transform(el::begin(squares), el::end(squares), memory.begin(), weight);  // Thrust reads our matrix,
  return el::view(memory, X.rows(), X.rows()).rowwise().sum();                      // and we read its vector.
}

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "DIGITS.csv");
  const Digits digits = read_digits(arguments.text(1));
  const MatrixXf& X = digits.images;
  // The matrices must be where Thrust was compiled to run.
  el::Context context(THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA ? el::Backend::cuda : el::Backend::cpu);
  const el::ScopedContext scope(context);
  std::printf("Back end: %s\nData: %td digits\n\n", el::describe_backend().c_str(), X.rows());

  const Biweight weight{35};  // About the distance between two images of one digit.
  thrust::device_vector<float> memory(X.rows() * X.rows());
  VectorXf lifted, plain;
  const double lifted_time = seconds([&] { lifted = company(X, weight, memory); }, 2);
  const double plain_time = seconds([&] { plain = plain_squared_distances(X, X).unaryExpr(weight).rowwise().sum(); });
  Eigen::Index typical = 0;
  const double most = lifted.maxCoeff(&typical);
  std::printf("Most typical: row %td, a %d, with a weight of %.1f around it\n", typical + 1, digits.labels[typical],
              most);
  print_times(lifted_time, plain_time);
  check_agreement("relative difference", (lifted - plain).norm() / plain.norm(), 1e-4);
} catch (const std::exception& error) {
  return fail(error);
}
