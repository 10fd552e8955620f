// Classifies handwritten digits by their nearest neighbours, and draws their distances.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <limits>
#include <numeric>
#include <vector>

#include "heat_map.hpp"
#include "table.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

namespace {

/// The share of points whose nearest other point has their label.
double accuracy(MatrixXf distances, const VectorXf& labels) {
  distances.diagonal().setConstant(std::numeric_limits<float>::infinity());
  double right = 0;
  for (Index j = 0; j < distances.cols(); ++j) {
    Index nearest = 0;
    distances.col(j).minCoeff(&nearest);
    right += labels[nearest] == labels[j] ? 1 : 0;
  }
  return right / static_cast<double>(distances.cols());
}

/// What one would write without eigenlift, with the points in columns so that Eigen vectorises it.
MatrixXf plain_distances(const MatrixXf& points) {
  const MatrixXf columns = points.transpose();
  MatrixXf distances(points.rows(), points.rows());
  for (Index j = 0; j < distances.cols(); ++j) {
    for (Index i = 0; i < distances.rows(); ++i) distances(i, j) = (columns.col(i) - columns.col(j)).norm();
  }
  return distances;
}

template <class Run>
double best_milliseconds(const Run& run) {
  double best = std::numeric_limits<double>::infinity();
  for (int k = 0; k < 5; ++k) {
    const auto start = std::chrono::steady_clock::now();
    run();
    best = std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void run(const char* table_path, const char* picture_path) {
  constexpr Index pixels = 64;
  const MatrixXf table = read_table(table_path, pixels + 1);
  const auto points = table.leftCols(pixels);
  const VectorXf labels = table.col(pixels);
  std::printf("Back end: %s\n", el::describe_backend().c_str());
  std::printf("Data: %td digits of %td pixels\n\nNearest-neighbour accuracy, leaving one out\n", points.rows(), pixels);

  const el::GpuMatrix<float> on_device = points;  // One upload serves every metric.
  for (const char* name : {"euclidean", "cityblock", "chebyshev", "minkowski:3", "cosine", "correlation", "jaccard"}) {
    const el::Metric metric = el::Metric::parse(name).undefined_as(1);
    std::printf("  %-12s %6.2f%%\n", name, 100 * accuracy(el::cdist(on_device, on_device, metric), labels));
  }

  MatrixXf lifted;
  MatrixXf plain;
  const double lifted_time = best_milliseconds([&] { lifted = el::cdist(points, points); });
  const double plain_time = best_milliseconds([&] { plain = plain_distances(points); });
  std::printf("\nAll euclidean distances, host to host, best of 5\n");
  std::printf("  eigenlift        %8.2f ms\n  plain Eigen loop %8.2f ms (%.1f times as long)\n", lifted_time,
              plain_time, plain_time / lifted_time);
  std::printf("  largest difference %g\n", double{(lifted - plain).cwiseAbs().maxCoeff()});

  std::vector<Index> order(static_cast<std::size_t>(points.rows()));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return labels[a] < labels[b]; });
  write_heat_map(lifted(order, order), picture_path);
  std::printf("\nHeat map, sorted by digit, with near pairs dark: %s\n", picture_path);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s DIGITS.csv HEAT_MAP.png\n", argv[0]);
    return 2;
  }
  try {
    run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
