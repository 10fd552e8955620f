// Lazy distances when the memory runs short, by the context's limit or because others hold it.
#include "test/support/failing.hpp"
#include "test/support/matrices.hpp"

using namespace test;
using el::Metric;

namespace {

/// Makes a call with each of its first allocations failing in turn, and returns how often it was refused.
int refusals_of(const std::function<void()>& call) {
  int refusals = 0;
  for (int failing = 0; failing < 12; ++failing) {
    const FailingAllocation failure(failing);
    try {
      call();
    } catch (const el::OutOfMemory&) {
      ++refusals;
    }
  }
  return refusals;
}

}  // namespace

/// Under each limit, a write of distances and a product either happens whole or not at all.
TEST_CASE(a_refusal_leaves_the_destination_alone) {
  const Matrix<float> x = gaussian<float>(100, 64, 10);
  const Matrix<float> before = gaussian<float>(100, 100, 11);
  const Matrix<float> after = before + Matrix<float>(el::cdist(x, x, Metric::cosine())) + x * x.transpose();
  int outcomes[2] = {};
  for (std::size_t limit = 100'000; limit < 190'000; limit += 1000) {
    in_context({0, nullptr, limit}, [&] {
      const el::GpuMatrix<float> points = x;
      el::GpuMatrix<float> k = before;
      try {
        k += el::lazy_cdist(points, points, Metric::cosine()) + points * points.transpose();
        BOOST_CHECK(Matrix<float>(k).isApprox(after));
        ++outcomes[0];
      } catch (const el::OutOfMemory&) {
        BOOST_CHECK_MESSAGE(same(k, before), "under a limit of " << limit);
        ++outcomes[1];
      }
    });
  }
  BOOST_CHECK(outcomes[0] > 0 && outcomes[1] > 0);
}

TEST_CASE(a_tile_without_memory_is_halved) {
  const el::GpuMatrix<float> x = gaussian<float>(1100, 3, 12);
  const auto d = el::lazy_cdist(x, x, Metric::canberra());
  const Matrix<float> stored = el::cdist(x, x, Metric::canberra());
  el::GpuMatrix<float> k = Matrix<float>::Zero(1100, 1100);
  Matrix<float> expected = k;
  const auto add = [&] {
    k += d;
    expected += stored;
  };
  BOOST_TEST(refusals_of(add) == 0);
  BOOST_CHECK(same(k, expected));

  // Only the result's own memory cannot be done without.
  const Vector<float> furthest = stored.rowwise().maxCoeff();
  BOOST_TEST(refusals_of([&] { BOOST_CHECK(same(d.rowwise().maxCoeff(), furthest)); }) == 1);
}

TEST_CASE(a_shortage_does_not_change_a_sum) {
  const el::GpuMatrix<float> x = gaussian<float>(1100, 3, 13);
  for (const Metric& metric : {Metric::euclidean(), Metric::canberra()}) {
    const auto d = el::lazy_cdist(x, x, metric);
    const Vector<float> sums = d.rowwise().sum();
    BOOST_TEST(refusals_of([&] { BOOST_CHECK(same(d.rowwise().sum(), sums)); }) > 1);
  }
}
