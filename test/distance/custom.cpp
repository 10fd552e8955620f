// Metric::custom in every output form, against long double.
#include <cmath>

#include "test/distance/ranks.hpp"

using namespace test;
using el::Metric;

namespace {

/// It is not symmetric, is negative for some pairs, and is not 0 between equal points.
Metric lopsided() {
  return Metric::custom([](auto x, auto y) { return (x - 2 * y).abs().log1p() + (x > y).select(x, 0.25F) / 8.0L; },
                        [](auto sum) { return sum - 3; });
}

template <class T>
Matrix<long double> lopsided_sums(const Matrix<T>& x, const Matrix<T>& y, const std::vector<double>& weights = {}) {
  Matrix<long double> sums = Matrix<long double>::Zero(x.rows(), y.rows());
  for (Index e = 0; e < sums.size(); ++e) {
    for (Index k = 0; k < x.cols(); ++k) {
      const long double a = x(e % x.rows(), k);
      const long double b = y(e / x.rows(), k);
      const long double weight = weights.empty() ? 1 : weights[static_cast<std::size_t>(k)];
      if (weight != 0) sums(e) += weight * (std::log1p(std::abs(a - 2 * b)) + (a > b ? a : 0.25L) / 8);
    }
  }
  return sums;
}

template <class T>
bool is_lopsided(const Matrix<T>& seen, const Matrix<long double>& sums) {
  const long double tolerance = promised<T>;
  return seen.rows() == sums.rows() && seen.cols() == sums.cols() &&
         ((seen.template cast<long double>().array() + 3 - sums.array()).abs() <= tolerance * (sums.array().abs() + 3))
             .all();
}

}  // namespace

REAL_TEST_CASE(every_shape_has_the_formulas_values) {
  for (const auto [n, m, d] : {std::array<Index, 3>{1, 1, 1}, {3, 300, 7}, {70, 2, 50}, {40, 33, 0}, {2, 3, 20'000}}) {
    const Matrix<T> x = gaussian<T>(n, d, 1);
    const RowMatrix<T> y = gaussian<T>(m, d, 2);
    BOOST_CHECK(is_lopsided<T>(el::cdist(x, y, lopsided()), lopsided_sums<T>(x, y)));
  }
  Matrix<T> x = gaussian<T>(20, 4, 1);
  x.col(2).setConstant(quiet_nan<T>);
  const std::vector<double> weights{2, 0.5, 0, 1};
  BOOST_CHECK(is_lopsided<T>(el::cdist(x, x, lopsided().weighted(weights)), lopsided_sums<T>(x, x, weights)));
  BOOST_CHECK_EQUAL(el::stats().host_fallbacks, 0U);
}

TEST_CASE(weights_are_rounded_to_the_scalar_type) {
  const Matrix<float> x{{0x1p100F}, {0}};
  const Metric gaps = Metric::custom([](auto a, auto b) { return (a - b).abs(); });
  BOOST_TEST(el::pdist(x, gaps.weighted({0x1p-140})).value() == 0x1p-40F);
  CHECK_ERROR(el::pdist(x, gaps.weighted({1e50})), ArgumentError, "1e+50", "too large");
}

REAL_TEST_CASE(spelled_out_metrics_match_the_built_in_ones) {
  const Matrix<T> x = (gaussian<T>(50, 130, 1) * 3).array().round();
  const auto check = [&](const Metric& spelled, const Metric& built_in) {
    BOOST_CHECK(same(el::cdist(x, x, spelled), el::cdist(x, x, built_in.direct())));
  };
  check(Metric::custom([](auto a, auto b) { return Eigen::abs(a - b); }), Metric::cityblock());
  check(Metric::custom([](auto a, auto b) { return (a - b).square(); }, [](auto sum) { return sum.sqrt(); }),
        Metric::euclidean());
  check(Metric::custom([](auto a, auto b) { return a != b; }), Metric::minkowski(0));

  // A running sum in the points' own precision would stall.
  const Matrix<T> tenths = Matrix<T>::Constant(1, 300'000, T(0.1));
  const T sum = el::cdist(tenths, tenths, Metric::custom([](auto a, auto /*b*/) { return a; })).value();
  BOOST_TEST(std::abs(sum / (300'000 * static_cast<double>(T(0.1))) - 1) < (sizeof(T) == 4 ? 1.1e-6 : 1e-12));
  BOOST_CHECK_EQUAL(sum, el::cdist(tenths, Matrix<T>(0 * tenths), Metric::cityblock().direct()).value());
}

REAL_TEST_CASE(every_output_form_keeps_the_order_of_the_arguments) {
  const Metric metric = lopsided();
  const Matrix<T> x = gaussian<T>(150, 5, 1);
  const Matrix<T> y = gaussian<T>(90, 5, 2);
  const Matrix<T> all = el::cdist(x, y, metric);
  const Matrix<T> own = el::cdist(x, x, metric);
  Vector<T> above(150 * 149 / 2);
  for (Index i = 0, next = 0; i < 150; next += 149 - i++) above.segment(next, 149 - i) = own.row(i).tail(149 - i);
  BOOST_CHECK(same(el::pdist(x, metric), above));

  const auto lazy = el::lazy_cdist(x, y, metric);
  BOOST_CHECK(same(lazy, all) && same(lazy.transpose(), all.transpose()) && same(lazy.row(3), all.row(3)));
  BOOST_CHECK(same(lazy.col(7), all.col(7)) && same(lazy.diagonal(), all.diagonal()));
  BOOST_CHECK(same(lazy.rowwise().minCoeff(), all.rowwise().minCoeff()));

  for (const Index count : {3, 30}) {
    const auto batch =
        el::cdist(el::GpuBatch<T>::from_stacked(x, count), el::GpuBatch<T>::from_stacked(y, count), metric);
    BOOST_CHECK(same(batch[2], all.block(2 * 150 / count, 2 * 90 / count, 150 / count, 90 / count)));
  }

  for (const std::size_t limit : {0, 60'000}) {
    in_context({0, nullptr, limit}, [&] {
      RowMatrix<T> streamed(150, 90);
      Vector<T> condensed(above.size());
      el::cdist_into(streamed, x, y, metric);
      el::pdist_into(condensed, x, metric);
      BOOST_CHECK(same(streamed, all) && same(condensed, above));
      BOOST_CHECK(ranks<T>(el::knn(x, y, 4, metric), all, 4, false));
      BOOST_CHECK(ranks<T>(el::knn_graph(x, 3, metric), own, 3, true));
    });
  }
  el::NeighborIndex<T> index(y.topRows(87), metric);
  index.add(y.bottomRows(3));
  BOOST_CHECK(ranks<T>(index.knn(x, 90), all, 90, false) && ranks<T>(index.knn(x, 5, -0.5), all, 5, false, T(-0.5)));
  BOOST_CHECK(all.minCoeff() < -0.5 && lists<T>(index.radius(x, -0.5), all, -0.5, false));
  BOOST_CHECK(lists<T>(el::radius_graph(x, 0.5, metric), own, 0.5, true));
}

TEST_CASE(functions_are_called_once_and_must_be_formulas) {
  int calls = 0;
  const Metric counted = Metric::custom([&](auto x, auto y) { return ++calls * x * y; });
  const Matrix<double> x = Matrix<double>::Ones(3, 2);
  BOOST_CHECK(same(el::cdist(x, x, counted), Matrix<double>::Constant(3, 3, 2)) && calls == 1);
  BOOST_CHECK_EQUAL(counted.name(), "custom");
  CHECK_ERROR(Metric::parse("custom"), ArgumentError, "no metric is called");

  const Eigen::ArrayXd five = Eigen::ArrayXd::LinSpaced(5, 1, 2);
  CHECK_ERROR(Metric::custom([](auto a, auto /*b*/) { return a * Eigen::ArrayXd::LinSpaced(a.size(), 1, 2).eval(); }),
              ArgumentError, "term", "scalars");
  CHECK_ERROR(Metric::custom([&](auto a, auto /*b*/) { return a * five; }), ArgumentError, "scalars");
  CHECK_ERROR(Metric::custom([](auto a, auto b) { return a / b.sum(); }), ArgumentError, "coefficient-wise");
  CHECK_ERROR(Metric::custom([](auto a, auto b) { return a * b(0); }), ArgumentError, "coefficient-wise");
  CHECK_ERROR(Metric::custom([](auto a, auto b) { return a - b.reverse(); }), ArgumentError, "coefficient-wise");
  CHECK_ERROR(Metric::custom([](auto a, auto b) { return (a - b).head(1); }), ArgumentError, "coefficient-wise");
  const auto product = [](auto a, auto b) { return a * b; };
  CHECK_ERROR(Metric::custom(product, [](auto sum) { return sum / sum.maxCoeff(); }), ArgumentError,
              "coefficient-wise");
  const auto doubled = [](auto a) { return a.sin() + a.cos(); };
  CHECK_ERROR(Metric::custom([&](auto a, auto b) { return doubled(doubled(doubled(doubled(a - b)))); }), ArgumentError,
              "more than 40 steps");
  const auto nested = [](auto a, auto b) {
    std::vector<decltype(a.abs())> terms{b.abs()};
    for (int k = 0; k < 7; ++k) terms.push_back((a > k).select(a, terms.back()));
    return terms.back();
  };
  CHECK_ERROR(Metric::custom(nested), ArgumentError, "nests too deeply");
}
