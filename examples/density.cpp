// Estimates the density of a million of a photo's colors on a grid, without storing their distances to it.
#include <cmath>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <random>
#include <stdexcept>

#include "support/picture.hpp"
#include "support/program.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

namespace {

/// The mean of exp(−gamma |query − point|²) over the points, for each query.
VectorXf kernel_means(const MatrixXf& queries, const el::GpuMatrix<float>& points, float gamma) {
  const auto squares = el::lazy_cdist(queries, points, el::Metric::sqeuclidean());
  return (-gamma * squares.array()).exp().rowwise().mean();
}

VectorXf plain_kernel_means(const MatrixXf& queries, const MatrixXf& points, float gamma) {
  VectorXf means(queries.rows());
  for (Index i = 0; i < queries.rows(); ++i) {
    const auto square = [&](int axis) { return (points.col(axis).array() - queries(i, axis)).square(); };
    means[i] = (-gamma * (square(0) + square(1))).exp().mean();
  }
  return means;
}

/// Brightness and warmth at random places between neighboring pixels, each scaled to a standard deviation of 1.
MatrixXf sample_colors(const Picture& photo, Index count) {
  if (photo.width < 2) throw std::runtime_error("the photo must be at least two pixels wide");
  std::mt19937 random(1);
  MatrixXf points(count, 2);
  for (Index i = 0; i < count; ++i) {
    const Index row = random() % photo.height;
    const Index left = row * photo.width + random() % (photo.width - 1);
    const float share = std::generate_canonical<float, 24>(random);
    const Eigen::RowVector3f rgb = (1 - share) * photo.pixels.row(left) + share * photo.pixels.row(left + 1);
    points.row(i) << rgb.mean(), rgb[0] - rgb[2];
  }
  for (auto axis : points.colwise()) {
    if (axis.minCoeff() == axis.maxCoeff()) throw std::runtime_error("the photo is gray or plain; pass one in color");
    axis.array() -= axis.mean();
    axis *= std::sqrt(static_cast<float>(count)) / axis.norm();
  }
  return points;
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "PHOTO.png DENSITY.png [GRID_SIDE] [POINTS]");
  const Index side = arguments.count(3, el::backend() == el::Backend::cuda ? 512 : 48, 8, 4096);
  const Index n = arguments.count(4, 1'000'000, 100, 100'000'000);
  const MatrixXf points = sample_colors(read_picture(arguments.text(1)), n);
  std::printf("Back end: %s\nData: %td colors, on a grid of %td x %td\n\n", el::describe_backend().c_str(), n, side,
              side);

  const float bandwidth = std::pow(static_cast<float>(n), -1.0F / 6);  // Scott's rule.
  const float gamma = 0.5F / (bandwidth * bandwidth);
  const Eigen::Array2f low = points.colwise().minCoeff().array() - 3 * bandwidth;
  const Eigen::Array2f high = points.colwise().maxCoeff().array() + 3 * bandwidth;
  const Eigen::Array2f cell = (high - low) / (side - 1);
  MatrixXf grid(side * side, 2);  // In the order of the picture's columns, each from its top.
  for (Index x = 0; x < side; ++x) {
    for (Index y = 0; y < side; ++y) grid.row(x * side + y) << low[0] + x * cell[0], high[1] - y * cell[1];
  }

  // One call would do for the whole grid; the parts are for the progress bar.
  constexpr Index parts = 16;
  const el::GpuMatrix<float> on_device = points;
  VectorXf means(grid.rows());
  el::reset_stats();
  const double grid_time = seconds([&] {
    for (Index part = 0; part < parts; ++part) {
      const Index first = grid.rows() * part / parts, count = grid.rows() * (part + 1) / parts - first;
      means.segment(first, count) = kernel_means(grid.middleRows(first, count), on_device, gamma);
      show_progress("eigenlift", (part + 1.0) / parts);
    }
  });
  const double pairs = static_cast<double>(n) * grid.rows();
  std::printf("The density integrates to %.3f\n", means.sum() * cell.prod() * gamma / std::acos(-1.0));
  std::printf("  %.3g pairs in %.2f s and %.0f MB; storing them would take %.3g GB\n", pairs, grid_time,
              1e-6 * el::stats().peak_bytes, 4e-9 * pairs);

  const MatrixXf some = points.topRows(100);
  VectorXf lifted, plain;
  std::printf("\nThe density at %td of the colors, as a sample for the timing\n", some.rows());
  print_times(seconds([&] { lifted = kernel_means(some, points, gamma); }, 2),
              seconds([&] { plain = plain_kernel_means(some, points, gamma); }));
  check_agreement("relative difference", (lifted - plain).norm() / plain.norm(), 1e-2);  // Eigen's sum drifts.

  // The root brings out the rare colors.
  write_heat_map(means.array().pow(0.125F).reshaped(side, side), arguments.text(2));
  std::printf("\nThe density, with bright colors to the right and warm ones at the top: %s\n", arguments.text(2));
} catch (const std::exception& error) {
  return fail(error);
}
