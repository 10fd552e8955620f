// One multiprocessor takes every tile, so that a job small enough for racecheck reuses all its shared memory.
#include "test/distance/oracle.hpp"
#include "test/product/hostile.hpp"

using namespace test;
using el::detail::gpu::Probe;
using el::detail::gpu::Tier;

namespace {

/// Five blocks of x and three of y make at least nine tiles, which is two laps of the longest ring.
template <class T>
struct Job {
  Matrix<T> x = gaussian<T>(520, 70, 1);
  Matrix<T> y = gaussian<T>(260, 70, 2);

  Matrix<T> direct() const { return el::cdist(y, x, el::Metric::euclidean().direct()); }
};

/// Calls `body` with each tile kernel, if the card has the tier.
void with_each_kernel(Tier tier, const std::function<void(Probe&)>& body) {
  if (!card_has(tier)) return;
  for (const bool warp_tiles : {false, true}) {
    Probe probe{true, warp_tiles, tier, false, true};
    BOOST_TEST_CONTEXT("mma.sync " << warp_tiles) watch(probe, [&] { body(probe); });
    BOOST_CHECK(probe.outcome || probe.unsettled);
  }
}

template <class T>
void check_stored(Tier tier) {
  const Job<T> job;
  with_each_kernel(tier, [&](Probe& /*probe*/) {
    BOOST_CHECK(keeps_promise<T>(el::cdist(job.x, job.y), job.x, job.y, el::Metric::euclidean()));
  });
}

}  // namespace

GPU_TEST_CASE(floats_from_split_halves) { check_stored<float>(Tier::split_half); }
GPU_TEST_CASE(floats_from_doubles) { check_stored<float>(Tier::full_double); }
GPU_TEST_CASE(doubles) { check_stored<double>(Tier::full_double); }

GPU_TEST_CASE(reductions) {
  const Job<float> job;
  const Matrix<double> direct = job.direct().cast<double>();
  const auto lazy = el::lazy_cdist(job.y, job.x);
  with_each_kernel(Tier::split_half, [&](Probe& /*probe*/) {
    BOOST_CHECK(Vector<float>(lazy.rowwise().sum()).cast<double>().isApprox(direct.rowwise().sum(), 1e-6));
    BOOST_CHECK(Vector<float>(lazy.rowwise().minCoeff()).cast<double>().isApprox(direct.rowwise().minCoeff(), 1e-6));
  });
}

GPU_TEST_CASE(both_rounds_of_a_search) {
  const Job<float> job;
  const Vector<float> nearest = job.direct().rowwise().minCoeff();
  with_each_kernel(Tier::split_half, [&](Probe& probe) {
    BOOST_CHECK(same(el::knn(job.y, job.x, 1).distances, nearest));
    probe.tier.reset();
    BOOST_CHECK(same(el::knn(job.y, job.x, 1).distances, nearest));
  });
}
