// Classifies handwritten digits by their nearest neighbors, and draws their distances.
#include "support/digits.hpp"

#include <algorithm>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <numeric>
#include <vector>

#include "support/picture.hpp"
#include "support/plain.hpp"
#include "support/program.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "DIGITS.csv HEAT_MAP.png");
  const Digits digits = read_digits(arguments.text(1));
  const MatrixXf& X = digits.images;
  const Eigen::VectorXi& labels = digits.labels;
  std::printf("Back end: %s\n", el::describe_backend().c_str());
  std::printf("Data: %td digits of %td pixels\n\nNearest-neighbor accuracy, leaving one out\n", X.rows(), X.cols());

  const el::GpuMatrix<float> on_device = X;  // One upload serves every metric.
  for (const char* name : {"euclidean", "cityblock", "chebyshev", "minkowski:3", "cosine", "correlation", "jaccard"}) {
    const Eigen::VectorX<Index> nearest = el::knn_graph(on_device, 1, el::Metric::parse(name).undefined_as(1)).indices;
    std::printf("  %-12s %6.2f%%\n", name, 100.0 * labels(nearest).cwiseEqual(labels).count() / X.rows());
  }

  MatrixXf lifted, plain;
  std::printf("\nAll euclidean distances, host to host, best of 5\n");
  print_times(seconds([&] { lifted = el::cdist(X, X); }, 5),
              seconds([&] { plain = plain_squared_distances(X, X).cwiseSqrt(); }, 5));
  check_agreement("largest difference", (lifted - plain).cwiseAbs().maxCoeff(), 1e-5 * plain.maxCoeff());

  std::vector<Index> order(static_cast<std::size_t>(X.rows()));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return labels[a] < labels[b]; });
  write_heat_map(lifted(order, order), arguments.text(2));
  std::printf("\nHeat map, sorted by digit, with near pairs dark: %s\n", arguments.text(2));
} catch (const std::exception& error) {
  return fail(error);
}
