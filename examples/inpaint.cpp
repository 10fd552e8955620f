// Restores a photo from some of its pixels by a Gaussian process, whose Matérn kernel is never stored.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <numeric>
#include <random>
#include <vector>

#include "support/picture.hpp"
#include "support/program.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;

namespace {

constexpr float noise = 0.05F;  // Its variance, beside the signal's 1.

/// Matérn 5/2, of distances in units of its length over √5.
template <class Distances>
auto matern(const Distances& r) {
  return ((1 + r + r.square() / 3) * (-r).exp()).matrix();
}

/// The same kernel times `weights`, for a few places.
MatrixXf plain_prediction(const MatrixXf& places, const MatrixXf& known, const MatrixXf& weights) {
  MatrixXf colors(places.rows(), weights.cols());
  for (Index i = 0; i < places.rows(); ++i) {
    const Eigen::ArrayXf r = (known.rowwise() - places.row(i)).rowwise().norm();
    colors.row(i) = matern(r).transpose() * weights;
  }
  return colors;
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "PHOTO.png RESTORED.png [KNOWN_PIXELS]");
  const Picture photo = read_picture(arguments.text(1));
  const Index pixels = photo.pixels.rows();
  const Index n =
      arguments.count(3, std::min<Index>(pixels, el::backend() == el::Backend::cuda ? 100'000 : 5'000), 1, pixels);
  std::printf("Back end: %s\nData: %td of a photo's %td pixels\n\n", el::describe_backend().c_str(), n, pixels);

  const float length = 2 * std::sqrt(static_cast<float>(pixels) / n);  // Twice the spacing of the known pixels.
  MatrixXf places(pixels, 2);
  for (Index i = 0; i < pixels; ++i) {
    const Index row = i / photo.width;
    places.row(i) << i % photo.width, row;
  }
  places *= std::sqrt(5.0F) / length;
  std::vector<Index> chosen(pixels);
  std::iota(chosen.begin(), chosen.end(), 0);
  std::shuffle(chosen.begin(), chosen.end(), std::mt19937(1));
  chosen.resize(n);
  const MatrixXf known = places(chosen, Eigen::seqN(0, 2));
  const MatrixXf colors = photo.pixels(chosen, Eigen::seqN(0, 3));
  const Eigen::RowVector3f mean = colors.colwise().mean();

  el::CgResult<float> fit;
  const double fit_time = seconds([&] {
    const auto covariance = matern(el::lazy_cdist(known, known).array()) + noise * MatrixXf::Identity(n, n);
    fit = el::solve_cg(covariance, colors.rowwise() - mean,
                       {1e-3, 0, [](double done) { show_progress("solve_cg", done); }});
  });
  std::printf("solve_cg %s after %td iterations, with a residual of %.1e\n", fit.converged ? "converged" : "gave up",
              fit.iterations, fit.residual);
  std::printf("  %.2f s and %.0f MB; storing the kernel would take %.3g GB\n", fit_time, 1e-6 * el::stats().peak_bytes,
              4e-9 * n * n);

  const auto predict = [&](const MatrixXf& at) -> MatrixXf {
    return matern(el::lazy_cdist(at, known).array()) * fit.x;
  };
  const MatrixXf restored = (predict(places).rowwise() + mean).cwiseMax(0).cwiseMin(255);
  const auto error_of = [&](const MatrixXf& guess) { return (guess - photo.pixels).norm() / std::sqrt(3.0F * pixels); };
  std::printf("The restored photo is off by %.1f of 255, and the mean color by %.1f\n", error_of(restored),
              error_of(mean.replicate(pixels, 1)));

  const MatrixXf some = places.topRows(std::min<Index>(pixels, 1000));
  const MatrixXf weights = fit.x;
  MatrixXf lifted, plain;
  std::printf("\nThe prediction of %td pixels, as a sample for the timing\n", some.rows());
  print_times(seconds([&] { lifted = predict(some); }, 2),
              seconds([&] { plain = plain_prediction(some, known, weights); }));
  check_agreement("largest difference", (lifted - plain).cwiseAbs().maxCoeff(), 0.5);

  Picture both{photo.width, 2 * photo.height, MatrixXf::Zero(2 * pixels, 3)};
  both.pixels(chosen, Eigen::seqN(0, 3)) = colors;
  both.pixels.bottomRows(pixels) = restored;
  write_picture(both, arguments.text(2));
  std::printf("\nThe known pixels, above the restored photo: %s\n", arguments.text(2));
} catch (const std::exception& error) {
  return fail(error);
}
