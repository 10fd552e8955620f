// The tensor-core path: each tier and variant on hostile data, and the choices that the library makes itself.
#include <array>
#include <cmath>

#include "test/distance/oracle.hpp"
#include "test/tensor/hostile.hpp"

using namespace test;

namespace {

const std::array<el::Metric, 4> metrics{el::Metric::euclidean(), el::Metric::sqeuclidean(), el::Metric::cosine(),
                                        el::Metric::correlation()};

/// Calls `body` with each tier, variant and basis forced, and checks that they were used.
template <class T>
void in_every_way(const std::function<void()>& body) {
  for (const auto& [tier, mma_only] :
       {std::pair(Tier::split_half, false), std::pair(Tier::split_half, true), std::pair(Tier::full_double, false),
        std::pair(Tier::full_double, true), std::pair(Tier::direct, true)}) {
    for (const bool split : {false, true}) {
      if ((tier == Tier::split_half && sizeof(T) == 8) || (tier == Tier::direct && split)) continue;
      if (!card_has(tier)) continue;
      BOOST_TEST_CONTEXT("tier " << static_cast<int>(tier) << ", mma.sync " << mma_only << ", split " << split) {
        const auto outcome = outcome_of({true, mma_only, tier, split, false, 1}, body);
        BOOST_CHECK(outcome && outcome->tier == tier && outcome->split == split);
      }
    }
  }
}

/// The direct kernel keeps the promise with room to spare, so this finds any pair that the oracle's sample misses.
template <class T>
boost::test_tools::assertion_result agrees(const Matrix<T>& got, const Matrix<T>& direct, const el::Metric& metric) {
  const bool angular = metric.name() == "cosine" || metric.name() == "correlation";
  const T relative = sizeof(T) == 4 ? T(1e-5) : T(1e-11);
  const T absolute = angular ? relative / 1000 : std::numeric_limits<T>::min();
  for (Index k = 0; k < got.size(); ++k) {
    const T a = got(k);
    const T b = direct(k);
    if (a == b || (std::isnan(a) && std::isnan(b)) || (b != 0 && std::abs(a - b) <= relative * b + absolute)) continue;
    boost::test_tools::assertion_result result(false);
    result.message() << metric.name() << " at (" << k % got.rows() << ", " << k / got.rows() << ") of " << got.rows()
                     << " x " << got.cols() << " is " << a << ", not " << b;
    return result;
  }
  return true;
}

template <class T>
void check_cross(const Matrix<T>& x, const Matrix<T>& y, const el::Metric& metric) {
  const el::GpuMatrix<T> from = x;
  const el::GpuMatrix<T> to = y;
  const Matrix<T> direct = el::cdist(from, to, metric.direct());
  in_every_way<T>([&] {
    const Matrix<T> distances = el::cdist(from, to, metric);
    BOOST_CHECK(agrees(distances, direct, metric));
    BOOST_CHECK(keeps_promise<T>(distances.topLeftCorner(4, 9), x.topRows(4), y.topRows(9), metric));
    BOOST_CHECK(same(el::cdist(from, to, metric), distances));
  });
}

template <class T>
void check_within(const Matrix<T>& x, const el::Metric& metric) {
  const el::GpuMatrix<T> points = x;
  const Matrix<T> direct = el::cdist(points, points, metric.direct());
  const Matrix<T> condensed = el::pdist(points, metric.direct());
  in_every_way<T>([&] {
    const Matrix<T> distances = el::cdist(points, points, metric);
    BOOST_CHECK(agrees(distances, direct, metric));
    BOOST_CHECK(same(distances, distances.transpose()));
    BOOST_CHECK(agrees<T>(el::pdist(points, metric), condensed, metric));
  });
}

template <class T>
void check_hostile_data() {
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    BOOST_TEST_CONTEXT("data of kind " << static_cast<int>(kind)) {
      // A multiple of 8 rows aligns the result, which is then stored in another way.
      const Matrix<T> x = hostile<T>(kind, 440, 37 + 7 * seed, seed);
      for (const el::Metric& metric : metrics) check_cross<T>(x.topRows(300 + seed % 2 * 4), x.bottomRows(150), metric);
      check_within<T>(x.topRows(seed % 3 == 0 ? 270 : 392), metrics[seed % metrics.size()]);
      ++seed;
    }
  }
}

template <class T>
void check_shapes() {
  for (const auto& [n, m, d] : {std::array<Index, 3>{9, 9, 1},
                                {127, 129, 31},
                                {128, 256, 32},
                                {257, 15, 33},
                                {513, 130, 130},
                                {2500, 2300, 7}}) {
    const Matrix<T> x = hostile<T>(Hostile::near_duplicates, n + m, d, 1);
    check_cross<T>(x.topRows(n), x.bottomRows(m), metrics[0]);
    check_within<T>(x.topRows(n), metrics[1]);
    const RowMatrix<T> rows = x;
    const Matrix<T> direct = el::cdist(x.topRows(n), x.bottomRows(m), metrics[0].direct());
    in_every_way<T>([&, n = n, m = m] {
      BOOST_CHECK(agrees<T>(el::cdist(rows.topRows(n), rows.bottomRows(m)), direct, metrics[0]));
    });
  }
}

/// The errors are largest for the pairs that only just pass the guard, and for sums of like terms.
template <class T>
void check_long_sums() {
  for (const Index d : {1024, 1056, 16384}) {
    Matrix<T> x = gaussian<T>(160, d, 2);
    for (Index i = 2; i < x.rows(); ++i) x.row(i) = x.row(i) * T(0.005) * T(i) + x.row(0) * T(i % 2 == 0 ? 1 : -1);
    const Matrix<T> constant = gaussian<T>(160, 1, 3).replicate(1, d);
    for (const Matrix<T>& points : {x, constant}) {
      for (const el::Metric& metric : {metrics[0], metrics[1]}) {
        // The direct kernel's own error is too large here, so double stands in for it.
        const Matrix<double> wide = points.template cast<double>();
        const Matrix<T> exact = Matrix<double>(el::cdist(wide, wide, metric.direct())).template cast<T>();
        BOOST_CHECK(keeps_promise<T>(exact.topLeftCorner(8, 8), points.topRows(8), points.topRows(8), metric));
        const el::GpuMatrix<T> g = points;
        in_every_way<T>([&] { BOOST_CHECK(agrees<T>(el::cdist(g, g, metric), exact, metric)); });
      }
    }
  }
}

template <class T>
void check_batches() {
  constexpr Index count = 5;
  Matrix<T> x = hostile<T>(Hostile::near_duplicates, count * 140, 45, 4);
  for (Index k = 0; k < count; ++k) x.middleRows(k * 140, 140).array() += T(100 * k);
  const auto many = el::GpuBatch<T>::from_stacked(x, count);
  const auto others = el::GpuBatch<T>::from_stacked(x.topRows(count * 131), count);
  const auto one = el::GpuBatch<T>::from_stacked(x.topRows(33), 1);
  for (const auto& [a, b] : {std::pair(&many, &others), {&many, &many}, {&one, &many}, {&many, &one}}) {
    for (const el::Metric& metric : {metrics[0], metrics[2]}) {
      const Matrix<T> direct = el::cdist(*a, *b, metric.direct()).stacked();
      in_every_way<T>(
          [&, a = a, b = b] { BOOST_CHECK(agrees<T>(el::cdist(*a, *b, metric).stacked(), direct, metric)); });
    }
  }
}

/// Lowers the limit to just below each run's peak, until the call is refused.
template <class T>
void check_under_every_limit(const std::function<Matrix<T>()>& call) {
  const Matrix<T> whole = call();
  int runs = 0;
  try {
    for (std::size_t limit = 0;; ++runs) {
      in_context({0, nullptr, limit}, [&] {
        BOOST_CHECK_MESSAGE(same(call(), whole), "under a limit of " << limit);
        limit = el::stats().peak_bytes - 1;
      });
    }
  } catch (const el::OutOfMemory&) {
    BOOST_TEST(runs >= 3);
  }
}

template <class T>
void check_parts() {
  unsigned seed = 0;
  for (const Hostile kind : {Hostile::near_duplicates, Hostile::low_rank, Hostile::duplicates}) {
    const Matrix<T> x = hostile<T>(kind, seed == 1 ? 648 : 651, 44 + seed, seed);
    const RowMatrix<T> y = x.bottomRows(270);
    const el::Metric& metric = metrics[seed++];
    const auto batch = [&](Index count) { return el::GpuBatch<T>::from_stacked(x.topRows(count * 200), count); };
    const auto within = [&](const auto& points) { return el::cdist(points, points, metric); };
    in_every_way<T>([&] {
      check_under_every_limit<T>([&] { return el::cdist(x, y, metric); });
      check_under_every_limit<T>([&] { return within(x); });
      check_under_every_limit<T>([&] { return el::pdist(x, metric); });
      check_under_every_limit<T>([&] { return within(batch(3)).stacked(); });
      check_under_every_limit<T>([&] { return el::cdist(batch(1), batch(3), metric).stacked(); });
    });
  }
}

/// What the library does with a job that is large enough.
std::optional<PathOptions::Outcome> choice_for(const Matrix<float>& x, const el::Metric& metric = metrics[0]) {
  const el::GpuMatrix<float> from = x.topRows(x.rows() / 2);
  const el::GpuMatrix<float> to = x.bottomRows(x.rows() / 2);
  const Matrix<float> direct = el::cdist(from, to, metric.direct());
  return outcome_of({}, [&] { BOOST_CHECK(agrees<float>(el::cdist(from, to, metric), direct, metric)); });
}

}  // namespace

GPU_TEST_CASE(hostile_data_float) { check_hostile_data<float>(); }
GPU_TEST_CASE(hostile_data_double) { check_hostile_data<double>(); }
GPU_TEST_CASE(around_blocks_and_steps_float) { check_shapes<float>(); }
GPU_TEST_CASE(around_blocks_and_steps_double) { check_shapes<double>(); }
GPU_TEST_CASE(long_sums_float) { check_long_sums<float>(); }
GPU_TEST_CASE(long_sums_double) { check_long_sums<double>(); }
GPU_TEST_CASE(batches_float) { check_batches<float>(); }
GPU_TEST_CASE(batches_double) { check_batches<double>(); }

GPU_TEST_CASE(memory_does_not_change_the_bits_float) { check_parts<float>(); }
GPU_TEST_CASE(memory_does_not_change_the_bits_double) { check_parts<double>(); }

GPU_TEST_CASE(the_tier_follows_the_data) {
  const auto data = [](Hostile kind) { return hostile<float>(kind, 8192, 384, 5); };
  constexpr Index pairs = 4096 * 4096;
  for (const Hostile kind : {Hostile::noise, Hostile::offset, Hostile::outliers}) {
    const auto outcome = choice_for(data(kind));
    BOOST_CHECK_MESSAGE(outcome && outcome->tier == Tier::split_half && outcome->doubtful < pairs / 30,
                        "data of kind " << static_cast<int>(kind));
  }
  const auto smooth = choice_for(data(Hostile::low_rank));
  BOOST_CHECK(smooth && smooth->tier == Tier::split_half && smooth->split && smooth->doubtful < pairs / 100);
  const auto tight = choice_for(data(Hostile::tight_clusters));
  BOOST_CHECK(tight && tight->tier == (card_has(Tier::full_double) ? Tier::full_double : Tier::direct));
  const auto repeated = choice_for(data(Hostile::duplicates));
  BOOST_CHECK(repeated && repeated->tier == Tier::direct);
  BOOST_CHECK(!choice_for(data(Hostile::noise), metrics[0].direct()));
  BOOST_CHECK(!choice_for(gaussian<float>(64, 384, 6)));
}

GPU_TEST_CASE(the_workspace_is_bounded_and_can_shrink) {
  const Matrix<float> x = gaussian<float>(6000, 500, 7);
  const std::size_t input = sizeof(float) * x.size();
  const std::size_t result = sizeof(float) * x.rows() * x.rows();
  for (const el::Metric& metric : {metrics[0], metrics[2]}) {
    el::reset_stats();
    BOOST_CHECK(outcome_of({}, [&] { el::cdist(x, x, metric); }).has_value());
    BOOST_CHECK_LE(el::stats().peak_bytes, result + 4 * input + (64 << 20));
    const Matrix<float> whole = el::cdist(x, x, metric);
    in_context({0, nullptr, result + input + input / 2}, [&] { BOOST_CHECK(same(el::cdist(x, x, metric), whole)); });
  }
}

/// On any back end, and with nothing forced.
REAL_TEST_CASE(hostile_data_keeps_the_promise) {
  const bool gpu = el::backend() == el::Backend::cuda;
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    const Matrix<T> x = hostile<T>(kind, gpu ? 3072 : 60, gpu ? 448 : 100, seed);
    const el::Metric& metric = metrics[seed++ % metrics.size()];
    const Matrix<T> distances = el::cdist(x, x, metric);
    BOOST_CHECK(keeps_promise<T>(distances.topLeftCorner(60, 60), x.topRows(60), x.topRows(60), metric));
    BOOST_CHECK(agrees<T>(distances, el::cdist(x, x, metric.direct()), metric));
  }
}
