// The user's rounding mode, and the flushing of subnormal numbers that -ffast-math sets, change no result.
#include <omp.h>
#ifdef __SSE2__
#include <pmmintrin.h>
#endif

#include <array>
#include <cfenv>
#include <future>

#include "src/runtime/parallel.hpp"
#include "test/support/matrices.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::MatrixXf;
using el::Metric;

namespace {

void enter_odd_mode() {
  std::fesetround(FE_UPWARD);
#ifdef __SSE2__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
}

bool is_in_odd_mode() {
  const volatile float one = 1;
  const volatile float tiny = 1e-30F;
#ifdef __SSE2__
  if (tiny * 1e-10F != 0) return false;
#endif
  return one + tiny > 1;
}

/// The result of `work` on a new thread in the odd mode, which its two OpenMP threads inherit.
template <class Work>
auto in_odd_mode(const Work& work) {
  el::Context context(el::backend());
  const auto run = [&] {
    enter_odd_mode();
    omp_set_num_threads(2);
    const el::ScopedContext scope(context);
    return work();
  };
  return std::async(std::launch::async, run).get();
}

template <class Work>
bool is_unmoved(const Work& work) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(2);
  const auto expected = work().to_host();
  omp_set_num_threads(threads);
  return !expected.isZero(0) && same(in_odd_mode([&] { return work().to_host(); }), expected);
}

}  // namespace

TEST_CASE(distances_keep_their_bits) {
  const MatrixXf normal = gaussian<float>(400, 8, 1);
  for (const MatrixXf& x : {normal, MatrixXf(normal * 1e-40F)}) {
    for (const char* name : {"euclidean", "cityblock", "minkowski:2.5", "cosine", "hamming", "seuclidean", "dice"}) {
      const auto metric = [&] { return Metric::parse(name); };
      const MatrixXf sparse = x.cwiseMax(0);
      BOOST_CHECK_MESSAGE(is_unmoved([&] { return el::cdist(sparse, x, metric()); }), name);
      BOOST_CHECK_MESSAGE(is_unmoved([&] { return el::pdist(sparse, metric()); }), name);
      BOOST_CHECK_MESSAGE(is_unmoved([&] { return el::knn_graph(sparse, 30, metric()).distances; }), name);
    }
  }
  const MatrixXd x = gaussian<double>(5, 2, 2);
  const MatrixXd vi{{3, 1}, {1, 7}};
  BOOST_CHECK(is_unmoved([&] { return el::pdist(x, Metric::cityblock().weighted({1e-310, 3e-310})); }));
  BOOST_CHECK(is_unmoved([&] { return el::pdist(x, Metric::seuclidean({1e-310, 3})); }));
  BOOST_CHECK(is_unmoved([&] { return el::pdist(x, Metric::mahalanobis(vi)); }));
}

TEST_CASE(expressions_and_products_keep_their_bits) {
  const MatrixXf tiny = gaussian<float>(600, 600, 3) * 1e-40F;
  const MatrixXf normal = gaussian<float>(600, 20, 4);
  BOOST_CHECK(is_unmoved([&] { return el::GpuMatrix<float>(el::GpuMatrix<float>(tiny) / 3 + tiny); }));
  BOOST_CHECK(is_unmoved([&] { return el::GpuMatrix<float>(el::GpuMatrix<float>(tiny) * normal); }));
}

TEST_CASE(the_user_keeps_the_mode) {
  const MatrixXf x = gaussian<float>(600, 8, 5);
  const std::array<bool, 4> kept = in_odd_mode([&] {
    std::array<bool, 4> seen{};
    MatrixXf out(600, 600);
    el::cdist_into(out, x, x, Metric::cosine(), [&](double /*done*/) { seen[0] = is_in_odd_mode(); });
    seen[1] = throws<el::NumericalError>([&] { el::pdist(x.topRows(2), Metric::mahalanobis()); }, {"singular"}) &&
              is_in_odd_mode();
    el::detail::run_team(2, [&](int worker) {
      const el::detail::FloatModeScope users(el::detail::FloatMode::users);
      seen[2 + worker] = is_in_odd_mode();
    });
    return seen;
  });
  BOOST_TEST(kept == (std::array{true, true, true, true}), boost::test_tools::per_element());
}
