// Reduces a photo to a few colors by k-means.
#include <cstdio>
#include <eigenlift/eigenlift.hpp>

#include "support/picture.hpp"
#include "support/program.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;

namespace {

constexpr int rounds = 20;

/// The pixels, each replaced by its center. Only that result leaves the device.
MatrixXf quantize(const MatrixXf& pixels, const MatrixXf& start) {
  const el::GpuMatrix<float> X = pixels;
  const el::GpuVector<float> ones = el::GpuVector<float>::Ones(X.rows());
  el::GpuMatrix<float> centers = start;
  el::GpuVector<Index> nearest;
  for (int round = 1; round <= rounds; ++round) {
    nearest = el::argmin_rows(el::lazy_cdist(X, centers, el::Metric::sqeuclidean()));
    const auto counts = el::scatter_add_rows(ones, nearest, centers.rows());
    const auto sums = el::scatter_add_rows(X, nearest, centers.rows());
    centers = sums.array().colwise() / counts.array().max(1.0F);  // A center with no pixels restarts from black.
    show_progress("eigenlift", 1.0 * round / rounds);
  }
  return el::gather_rows(centers, nearest);
}

MatrixXf plain_quantize(const MatrixXf& X, MatrixXf centers) {
  Eigen::VectorX<Index> nearest(X.rows());
  Eigen::ArrayXf squares(centers.rows());
  for (int round = 1; round <= rounds; ++round) {
    Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(centers.rows());
    Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(centers.rows(), 3);
    for (Index i = 0; i < X.rows(); ++i) {
      const auto square = [&](int channel) { return (centers.col(channel).array() - X(i, channel)).square(); };
      squares = square(0) + square(1) + square(2);
      squares.minCoeff(&nearest[i]);
      counts[nearest[i]] += 1;
      sums.row(nearest[i]) += X.row(i).array().cast<double>();
    }
    centers = (sums.colwise() / counts.max(1.0)).cast<float>();
    show_progress("plain Eigen", 1.0 * round / rounds);
  }
  return centers(nearest, Eigen::indexing::all);
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "PHOTO.png RESULT.png [COLORS]");
  const Picture photo = read_picture(arguments.text(1));
  const MatrixXf& X = photo.pixels;
  const Index colors = arguments.count(3, 32, 1, std::min<Index>(X.rows(), 4096));
  std::printf("Back end: %s\nData: %td x %td pixels\n\n", el::describe_backend().c_str(), photo.width, photo.height);

  const MatrixXf start = X(Eigen::seqN(0, colors, X.rows() / colors), Eigen::indexing::all);
  MatrixXf lifted, plain;
  const double lifted_time = seconds([&] { lifted = quantize(X, start); }, 2);
  const double plain_time = seconds([&] { plain = plain_quantize(X, start); });
  const auto error = [&](const MatrixXf& result) { return (result - X).cast<double>().norm() / std::sqrt(X.size()); };
  std::printf("%td colors after %d rounds: root-mean-square error %.2f of 255\n", colors, rounds, error(lifted));
  print_times(lifted_time, plain_time);
  // Rounding can move a pixel on a border to the other center, so the errors are compared and not the pixels.
  check_agreement("difference of the errors", std::abs(error(lifted) - error(plain)), 0.1);

  write_picture({photo.width, photo.height, lifted}, arguments.text(2));
  std::printf("\nThe photo in those colors: %s\n", arguments.text(2));
} catch (const std::exception& error) {
  return fail(error);
}
