// Lazy expressions of every length, metric and use, each of which a GPU compiles into one kernel.
#include <random>

#include "test/distance/oracle.hpp"
#include "test/distance/ranks.hpp"
#include "test/lazy/both_ways.hpp"

using namespace test;
using el::Metric;

namespace {

template <class T>
LongArray wide(const Matrix<T>& a) {
  return a.template cast<long double>();
}

/// Of values that are near a size of at most 1.
template <class T, class Lazy>
void check_sums(const Lazy& lazy, const LongArray& exact) {
  both_ways([&] {
    BOOST_CHECK(
        is_near<T>(lazy.rowwise().sum(), exact.rowwise().sum(), LongArray::Constant(exact.rows(), 1, exact.cols())));
  });
}

/// Points of d coordinates: with near and exact copies, far from the origin, and of sizes that overflow or underflow.
Matrix<float> awkward_points(Index n, Index d) {
  Matrix<float> x = gaussian<float>(n, d, 1).array() + 300;
  x.middleRows(100, 50) = x.topRows(50);
  x.middleRows(150, 50) = x.topRows(50) + 1e-4F * gaussian<float>(50, d, 2);
  x.middleRows(200, 9) = 1e-30F * gaussian<float>(9, d, 3);
  x.row(0) *= 1e17F;
  return x;
}

}  // namespace

REAL_TEST_CASE(a_formula_of_hundreds_of_steps_is_compiled) {
  using Expression = decltype(el::GpuMatrix<T>().array().abs());
  const Matrix<T> x = gaussian<T>(300, 3, 1);
  const Matrix<T> y = gaussian<T>(261, 3, 2);
  const LongArray distances = wide<T>(el::cdist(x, y, Metric::euclidean().direct()));
  const auto r = el::lazy_cdist(x, y).array();
  std::vector<Expression> lazy{r.min(1), (-r).exp()};
  std::vector<LongArray> exact{distances.min(1), (-distances).exp()};
  std::mt19937 random(1);
  for (std::size_t last = 1; last < 70; ++last) {  // Each step reads two before it, so its tree would be vast.
    const T share = T(random() % 64) / 64;
    lazy.push_back((lazy[last] * share - lazy[last - 1] * (1 - share)).abs());
    exact.emplace_back((exact[last] * share - exact[last - 1] * (1 - share)).abs());
  }
  check_sums<T>(lazy.back(), exact.back());
}

TEST_CASE(a_long_formula_stores_none_of_its_broadcasts) {
  using Expression = decltype(el::GpuMatrix<double>().array().abs());
  const Matrix<double> x = gaussian<double>(700, 2, 1);
  const LongArray rows = wide<double>(x.col(0).replicate(1, 700));
  LongArray exact = wide<double>(el::cdist(x, x)).min(1);
  for (int step = 0; step < 20; ++step) exact = (exact + (rows * rows.transpose()).cos()) / 2;
  in_context({0, nullptr, 1'000'000}, [&] {  // A quarter of one matrix.
    const auto column = el::GpuMatrix<double>(x.col(0)).replicate(1, 700).array();
    std::vector<Expression> lazy{el::lazy_cdist(x, x).array().min(1)};
    for (int step = 0; step < 20; ++step) lazy.push_back((lazy.back() + (column * column.transpose()).cos()) / 2);
    check_sums<double>(lazy.back(), exact);
  });
}

REAL_TEST_CASE(thin_products_are_compiled_with_or_without_distances) {
  const Matrix<T> x = gaussian<T>(2100, 5, 1).array().tanh() / 3;
  const LongArray gram = wide(x).matrix() * wide(x).matrix().transpose();
  const LongArray outer = wide(x).matrix().col(0) * wide(x).matrix().col(0).transpose();
  const el::GpuMatrix<T> points = x;
  check_sums<T>((-2 * points * points.transpose()).array().square(), (2 * gram).square());
  const auto v = points.col(0);
  check_sums<T>(el::lazy_cdist(points, points).array() * (v * v.transpose()).array(), wide<T>(el::cdist(x, x)) * outer);
}

TEST_CASE(eight_distances_meet_in_one_kernel) {
  using Expression = decltype(el::GpuMatrix<float>().array().abs());
  const Matrix<float> x = gaussian<float>(200, 60, 1) / 100;
  std::vector<Expression> lazy{el::GpuMatrix<float>::Zero(200, 170).array().abs()};
  LongArray exact = LongArray::Zero(200, 170);
  for (Index k = 0; k < 8; ++k) {  // Shared memory has room for only some.
    const Matrix<float> part = x.middleCols(k, 3 + 2 * k);
    const Metric metric = k % 2 == 0 ? Metric::euclidean() : Metric::chebyshev();
    lazy.push_back(lazy.back() + el::lazy_cdist(part, part.topRows(170), metric).array());
    exact += wide<float>(el::cdist(part, part.topRows(170), metric));
  }
  check_sums<float>(lazy.back(), exact);
}

REAL_TEST_CASE(every_metric_has_its_direct_bits_in_a_compiled_formula) {
  constexpr Index d = 19;
  const Matrix<T> plain = positive_noise<T>(150, d, 1);
  Matrix<T> x = plain;
  x.row(1) *= std::sqrt(std::numeric_limits<T>::max()) * 4;
  x.middleRows(2, 2) *= std::sqrt(std::numeric_limits<T>::min()) / 4;
  const auto check = [](const Matrix<T>& points, const Metric& metric) {
    BOOST_TEST_INFO_SCOPE(metric.name());
    const el::GpuMatrix<T> stored = el::cdist(points, points.topRows(70), metric.direct());
    const auto lazy = el::lazy_cdist(points, points.topRows(70), metric.direct()).array();
    both_ways([&] {
      const auto differs = lazy != stored.array() && !(lazy.isNaN() && stored.array().isNaN());
      BOOST_CHECK_EQUAL(differs.template cast<double>().rowwise().sum().sum(), 0);
    });
  };
  for (const Metric& metric : each_kernel(d))
    check(metric.name() == "seuclidean" || metric.name() == "mahalanobis" ? plain : x, metric);
  check(x, Metric::inner_product());
  check(x.leftCols(3), Metric::inner_product().weighted({1, 2, 3}));
  check(x.leftCols(3), Metric::cityblock().periodic({1, 2, 3}));
  check(x.leftCols(2).array().tanh(), Metric::haversine());
  check(x.leftCols(5), Metric::custom([](auto a, auto b) { return (a - 2 * b).abs(); }).weighted({1, 2, 0, 4, 5}));
}

TEST_CASE(sums_of_squares_keep_the_promise_on_tensor_cores) {
  for (const Index d : {3, 20, 41}) {
    const Matrix<float> x = awkward_points(531, d);
    const Matrix<float> y = x.topRows(210);
    const Vector<double> weights = Vector<double>::LinSpaced(d, 1, 9);
    const Metric metric = d == 3    ? Metric::cosine()
                          : d == 20 ? Metric::euclidean().weighted(weights)
                                    : Metric::euclidean();
    const auto lazy = el::lazy_cdist(x, y, metric);
    const Matrix<float> picks = Matrix<float>::Identity(210, 210);
    both_ways(
        [&] {  // Each sum has one term.
          BOOST_CHECK(keeps_promise<float>(lazy * picks, x, y, metric));
          BOOST_CHECK(keeps_promise<float>(lazy * picks.leftCols(5), x, y.topRows(5), metric));
          BOOST_CHECK(keeps_promise<float>(lazy * picks.col(150), x, y.row(150), metric));
        },
        true);
  }
}

/// The twin makes the last strip of points fall back to differences, while the padding after it stays on tensor cores.
TEST_CASE(padding_is_never_the_nearest) {
  constexpr Index n = 530;
  Matrix<float> points = gaussian<float>(n, 32, 1);
  const Eigen::RowVectorXf twin = points.row(n - 2);
  points.row(n - 1) = twin + 0.1F * gaussian<float>(1, 32, 2);
  const Matrix<float> queries = (1e-5F * gaussian<float>(300, 32, 3)).rowwise() + twin;
  const auto d = el::lazy_cdist(queries, points).array();
  PathOptions forced;
  forced.compiles = forced.tensor_cores = true;
  with_paths(forced, [&] {
    BOOST_CHECK(same(el::argmin_rows((d > 0.01F).select(d, infinity<float>)), Vector<Index>::Constant(300, n - 1)));
  });
}

REAL_TEST_CASE(a_custom_metric_without_terms_sums_none) {
  const Matrix<T> x = gaussian<T>(200, 2, 1);
  const Metric metric = Metric::custom([](auto a, auto b) { return (a - b).cos(); }, [](auto sum) { return sum + 2; });
  const Vector<T> expected = Vector<T>::Constant(200, 400);
  PathOptions forced;
  forced.compiles = true;
  with_paths(forced, [&] {
    BOOST_CHECK(same(el::lazy_cdist(x, x, metric.weighted({0, 0})).rowwise().sum(), expected));
    BOOST_CHECK(same(el::lazy_cdist(x.leftCols(0), x.leftCols(0), metric).rowwise().sum(), expected));
  });
}

TEST_CASE(exact_sums_of_squares_stay_exact_on_tensor_cores) {
  Matrix<float> x = (gaussian<float>(333, 12, 1) * 5).array().round() + 100'000;
  x(7, 3) = quiet_nan<float>;
  const Metric metric = Metric::sqeuclidean();
  const Matrix<float> all = el::cdist(x, x.bottomRows(100), metric.direct());
  const auto lazy = el::lazy_cdist(x, x.bottomRows(100), metric).array();
  both_ways(
      [&] {
        BOOST_CHECK(same(lazy.rowwise().sum(), all.rowwise().sum()));
        BOOST_CHECK(same((lazy - 500).abs().rowwise().sum(), (all.array() - 500).abs().rowwise().sum()));
      },
      true);
}

/// These are large enough for the library to choose its own path, by a sample of the pairs.
/// With 20 coordinates, the last slab is half a one.
GPU_TEST_CASE(large_sums_agree_with_direct_ones_with_or_without_copies) {
  for (const auto [different, d] : {std::array<Index, 2>{15'000, 20}, {15'000, 21}, {15'000, 24}, {10, 21}}) {
    const el::GpuMatrix<float> x = gaussian<float>(different, d, 1).replicate(15'000 / different, 1);
    const auto sums = [&](const Metric& metric) {
      return Matrix<float>((-el::lazy_cdist(x, x, metric).array() / 40).exp().rowwise().sum());
    };
    const LongArray expected = wide(sums(Metric::sqeuclidean().direct()));
    BOOST_CHECK(is_near<float>(sums(Metric::sqeuclidean()), expected, expected));
  }
}

REAL_TEST_CASE(compiled_selections_are_ordered_as_neighbors_are) {
  for (const auto [d, m, k] : {std::array<Index, 3>{2, 2700, 10}, {1, 3, 3}, {33, 515, 1}, {3, 700, 31}}) {
    const Matrix<T> x = (gaussian<T>(530, d, 1) * 3).array().round();  // Many tie, and every square is exact.
    Matrix<T> y = (gaussian<T>(m, d, 2) * 3).array().round();
    y.col(0).head(2) << quiet_nan<T>, infinity<T>;
    const Matrix<T> all = 7 - Matrix<T>(el::cdist(x, y, Metric::sqeuclidean().direct())).array();
    const auto lazy = 7 - el::lazy_cdist(x, y, Metric::sqeuclidean()).array();
    both_ways([&, count = k] { BOOST_CHECK(ranks<T>(el::smallest_rows(lazy, count), all, count, false)); }, true);
  }
}

/// The interpreter's are held to finite differences in gradients.cpp.
REAL_TEST_CASE(compiled_gradients_are_the_interpreted_ones) {
  const auto check = [](Index d, const Metric& metric, bool is_lazy) {
    BOOST_TEST_INFO_SCOPE(metric.name() << ", d = " << d);
    const el::GpuMatrix<T> x = gaussian<T>(130, d, 1);
    const el::GpuMatrix<T> y = x.topRows(67);
    const auto lazy = (-el::lazy_cdist(x, y).array() / T(d)).exp();
    const el::GpuMatrix<T> stored = lazy;
    const auto expected = el::cdist_gradient(x, y, stored, metric);
    both_ways(
        [&] {
          const auto seen = is_lazy ? el::cdist_gradient(x, y, lazy, metric) : el::cdist_gradient(x, y, stored, metric);
          const T tolerance = 64 * std::numeric_limits<T>::epsilon();
          BOOST_CHECK(seen.dX.isApprox(expected.dX, tolerance) && seen.dY.isApprox(expected.dY, tolerance));
        },
        d > 8);
  };
  const Metric lopsided = Metric::custom([](auto a, auto b) { return (a - 2 * b).abs().log1p() + a * 2 * 3; },
                                         [](auto sum) { return sum.tanh(); });
  for (const Metric& metric :
       {Metric::cityblock(), Metric::chebyshev(), Metric::minkowski(1.5), Metric::cosine(), lopsided})
    check(3, metric.weighted({0.5, 0, 2}), true);
  check(3, Metric::minkowski(3).periodic({1.5, 2, infinity<double>}), true);
  check(5, Metric::sqeuclidean(), false);
  check(37, Metric::euclidean(), true);
}
