// One multiprocessor takes every tile, so that a job small enough for racecheck reuses all its shared memory.
#include "test/distance/oracle.hpp"
#include "test/tensor/hostile.hpp"

using namespace test;

namespace {

/// Every block of 128 has copies of one point, whose pairs must be redone. The first two have so many that the cells
/// between them are redone whole.
template <class T>
Matrix<T> with_copies(Index n, Index d, unsigned seed) {
  Matrix<T> x = gaussian<T>(n, d, seed);
  for (Index i = 0; i < n; i += i < 256 ? 3 : 32) x.row(i) = gaussian<T>(1, d, 0);
  return x;
}

/// Five blocks of x and three of y make at least nine tiles, which is two laps of the longest ring.
template <class T>
struct Job {
  Index d = 70;
  Matrix<T> x = with_copies<T>(520, d, 1);
  Matrix<T> y = with_copies<T>(260, d, 2);

  Matrix<T> direct() const { return el::cdist(y, x, el::Metric::euclidean().direct()); }
};

/// Calls `body` with each main loop, if the card has the tier.
void with_each_kernel(Tier tier, bool split, const std::function<void()>& body) {
  if (!card_has(tier)) return;
  for (const bool mma_only : {false, true}) {
    BOOST_TEST_CONTEXT("mma.sync " << mma_only << ", split " << split) {
      const PathOptions seen = with_paths({true, mma_only, tier, split, true, 1}, body);
      BOOST_CHECK(seen.outcome ? seen.outcome->tier == tier && seen.outcome->split == split
                               : seen.unsettled.has_value());
    }
  }
}

template <class T>
void check_stored(Tier tier, bool split) {
  const Job<T> job;
  const el::GpuMatrix<T> x = job.x;
  with_each_kernel(tier, split, [&] {
    const auto check = [&](const Matrix<T>& distances, const Matrix<T>& y) {
      BOOST_CHECK(keeps_promise<T>(distances, job.x, y, el::Metric::euclidean()));
      BOOST_CHECK(paths().outcome && paths().outcome->doubtful > 0);
    };
    check(el::cdist(x, job.y), job.y);
    check(el::cdist(x, x), job.x);
    check(el::squareform(el::pdist(x)), job.x);
  });
}

}  // namespace

GPU_TEST_CASE(floats_from_split_halves) { check_stored<float>(Tier::split_half, false); }
GPU_TEST_CASE(floats_from_doubles) { check_stored<float>(Tier::full_double, false); }
GPU_TEST_CASE(doubles) { check_stored<double>(Tier::full_double, false); }

GPU_TEST_CASE(directions_split_off) {
  check_stored<float>(Tier::split_half, true);
  check_stored<float>(Tier::full_double, true);
  check_stored<double>(Tier::full_double, true);
}

GPU_TEST_CASE(reductions) {
  const Job<float> job;
  const Matrix<double> direct = job.direct().cast<double>();
  const auto lazy = el::lazy_cdist(job.y, job.x);
  for (const bool split : {false, true}) {
    with_each_kernel(Tier::split_half, split, [&] {
      BOOST_CHECK(Vector<float>(lazy.rowwise().sum()).cast<double>().isApprox(direct.rowwise().sum(), 1e-6));
      BOOST_CHECK(Vector<float>(lazy.rowwise().minCoeff()).cast<double>().isApprox(direct.rowwise().minCoeff(), 1e-6));
    });
    with_each_kernel(Tier::full_double, split, [&] {
      BOOST_CHECK(Vector<float>(lazy.rowwise().sum()).cast<double>().isApprox(direct.rowwise().sum(), 1e-6));
    });
  }
}

/// Under the narrow kernel, all of a sum comes from pairs that the guard doubts.
GPU_TEST_CASE(gaussian_sums) {
  for (const auto& [d, width] : {std::pair(27, 40.0F), {27, 1e-4F}, {70, 100.0F}, {70, 1e-4F}}) {
    const Matrix<float> x = hostile<float>(Hostile::graded_clusters, 300, d, 1);
    const Vector<float> weights = Vector<float>::LinSpaced(x.rows(), 1, 2);
    const Matrix<long double> wide = x.cast<long double>();
    const Vector<double> expected = Vector<double>::NullaryExpr(x.rows(), [&, width = width](Index i) {
      const Vector<long double> squares = (wide.rowwise() - wide.row(i)).rowwise().squaredNorm();
      return static_cast<double>(((-squares.array() / width).exp() * weights.array().cast<long double>()).sum());
    });
    const auto kernel = (-el::lazy_cdist(x, x, el::Metric::sqeuclidean()).array() / width).exp().matrix();
    for (const Tier tier : {Tier::split_half, Tier::full_double}) {
      for (const bool split : {false, true}) {
        with_each_kernel(tier, split, [&] {
          const Vector<float> sums = kernel * weights;
          BOOST_CHECK(((sums.cast<double>() - expected).array().abs() <= 1e-5 * expected.array()).all());
        });
      }
    }
  }
}

/// Only with the fewer coordinates do warpgroups alternate, and slots keep their panels from phase to phase.
GPU_TEST_CASE(both_rounds_of_a_search) {
  for (const Index d : {70, 200}) {
    const Job<float> job{d};
    const Vector<float> nearest = job.direct().rowwise().minCoeff();
    with_each_kernel(Tier::split_half, false, [&] {
      BOOST_CHECK(same(el::knn(job.y, job.x, 1).distances, nearest));
      paths().tier.reset();
      BOOST_CHECK(same(el::knn(job.y, job.x, 1).distances, nearest));
    });
  }
}
