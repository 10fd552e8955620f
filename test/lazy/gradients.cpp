// cdist_gradient against central differences of cdist in double, which the other suites hold to the oracle.
#include <cmath>

#include "test/support/matrices.hpp"

using namespace test;
using el::Metric;

namespace {

using M = Matrix<double>;

/// Moves one coordinate of all of one side's points at once, since each pair has only one of them.
std::pair<M, M> by_differences(const M& x, const M& y, const M& w, const Metric& metric) {
  constexpr double step = 1e-6;
  std::pair slopes{M(x.rows(), x.cols()), M(y.rows(), y.cols())};
  for (Index k = 0; k < x.cols(); ++k) {
    const auto moved = [&](M points, double by) { return points.col(k).array() += by, points; };
    const auto slope = [&](const M& after, const M& before) {
      return M((after - before).cwiseProduct(w) / (2 * step));
    };
    slopes.first.col(k) =
        slope(el::cdist(moved(x, step), y, metric), el::cdist(moved(x, -step), y, metric)).rowwise().sum();
    slopes.second.col(k) =
        slope(el::cdist(x, moved(y, step), metric), el::cdist(x, moved(y, -step), metric)).colwise().sum();
  }
  return slopes;
}

template <class T>
bool agrees(const el::Gradients<T>& seen, const std::pair<M, M>& expected, double tolerance) {
  const auto near = [&](const Matrix<T>& ours, const M& theirs) {
    return ours.rows() == theirs.rows() && (ours.template cast<double>() - theirs).norm() <= tolerance * theirs.norm();
  };
  return near(seen.dX, expected.first) && near(seen.dY, expected.second);
}

std::vector<Metric> built_in_metrics() {
  return {Metric::euclidean(),    Metric::sqeuclidean(), Metric::cityblock(),  Metric::chebyshev(),
          Metric::minkowski(1.5), Metric::minkowski(3),  Metric::minkowski(0), Metric::cosine()};
}

Metric root_of_logs() {
  return Metric::custom([](auto x, auto y) { return (x - y).abs().log1p(); }, [](auto sum) { return sum.sqrt(); });
}

/// Between them, these have every step that has a slope.
std::vector<Metric> custom_metrics() {
  return {
      root_of_logs(),
      Metric::custom([](auto x, auto y) { return (x * y).sin() + (x - 2 * y).cos() * (x / 4).tan().tanh(); }),
      Metric::custom([](auto x, auto y) { return (x / 9).asin() * (y / 9).acos() + (x * y).atan() - (y / 2).erf(); }),
      Metric::custom([](auto x, auto y) { return (1 + x.abs2()).pow(y) / (2 + y.square()).log() + x.atan2(y + 9); }),
      Metric::custom(
          [](auto x, auto y) { return x.sinh().min(y) + y.cosh().max(2 * x) + (x > 0).select(-y, x.exp()); }),
      Metric::custom([](auto x, auto y) { return (x + 9).log2() * (y + 9).log10() + (x + 9).rsqrt() * y.expm1(); },
                     [](auto sum) { return sum.cube() + sum.floor(); }),
      Metric::custom([](auto x, auto /*y*/) { return x.logistic(); })};
}

}  // namespace

REAL_TEST_CASE(gradients_match_differences) {
  const Matrix<T> x = gaussian<T>(23, 4, 1);
  const RowMatrix<T> y = gaussian<T>(31, 4, 2);
  const Matrix<T> w = gaussian<T>(23, 31, 3);
  for (const auto& metrics : {built_in_metrics(), custom_metrics()}) {
    for (const Metric& plain : metrics) {
      for (const Metric& metric : {plain, plain.weighted({0.5, 0, 2, 1})}) {
        const auto expected =
            by_differences(x.template cast<double>(), y.template cast<double>(), w.template cast<double>(), metric);
        BOOST_CHECK_MESSAGE(agrees(el::cdist_gradient(x, y, w, metric), expected, sizeof(T) == 4 ? 1e-5 : 1e-7),
                            metric.name() << ' ' << &plain - metrics.data());
      }
    }
  }
  BOOST_CHECK_EQUAL(el::stats().host_fallbacks, 0U);
}

REAL_TEST_CASE(gradients_in_a_box_point_to_the_nearest_image) {
  const Matrix<T> x = gaussian<T>(23, 3, 1) * 2;
  const Matrix<T> y = gaussian<T>(31, 3, 2) * 2;
  const Matrix<T> w = gaussian<T>(23, 31, 3);
  for (const Metric& plain : built_in_metrics()) {
    if (plain.name() == "cosine") continue;
    for (const Metric& weighted : {plain, plain.weighted({0.5, 0, 2})}) {
      const Metric metric = weighted.periodic({1.5, 2, infinity<double>});
      const auto expected =
          by_differences(x.template cast<double>(), y.template cast<double>(), w.template cast<double>(), metric);
      BOOST_CHECK_MESSAGE(agrees(el::cdist_gradient(x, y, w, metric), expected, sizeof(T) == 4 ? 1e-5 : 1e-7),
                          plain.name());
    }
  }
}

TEST_CASE(pairs_with_no_derivative_contribute_nothing) {
  const M x = gaussian<double>(12, 3, 1);
  const M w = gaussian<double>(12, 12, 2);
  M apart = w;
  apart.diagonal().setZero();
  std::vector<Metric> metrics = built_in_metrics();
  metrics.insert(metrics.end(), {root_of_logs(), Metric::minkowski(0.5)});
  for (const Metric& metric : metrics)
    BOOST_CHECK_MESSAGE(agrees(el::cdist_gradient(x, x, w, metric), by_differences(x, x, apart, metric), 1e-6),
                        metric.name());

  const M one = M::Ones(1, 1);
  const auto nothing = [](const el::Gradients<double>& g) { return M(g.dX).isZero(0) && M(g.dY).isZero(0); };
  BOOST_CHECK(nothing(el::cdist_gradient(M{{1, 2, 0}}, M{{3, 0, 1}}, one, Metric::chebyshev())));
  BOOST_CHECK(nothing(el::cdist_gradient(M{{0, 0, 0}}, M{{3, 0, 1}}, one, Metric::cosine())));
  for (const Metric& metric : {Metric::euclidean(), Metric::chebyshev(), Metric::cosine(), root_of_logs()})
    BOOST_CHECK(el::cdist_gradient(M{{quiet_nan<double>, 1}}, M{{3, 0}}, one, metric).dY.array().isNaN().all());
}

TEST_CASE(a_slope_outlasts_a_step_that_overflows) {
  const Matrix<float> x{{0}};
  const Matrix<float> y{{100}};
  const Matrix<float> one{{1}};
  const auto square = [](auto a, auto b) { return (a - b).square(); };
  for (const Metric& metric : {Metric::custom([&](auto a, auto b) { return square(a, b) + (a - b).logistic(); }),
                               Metric::custom([&](auto a, auto b) { return square(a, b) + (b - a).exp().tanh(); }),
                               Metric::custom(square, [](auto sum) { return (-sum.exp()).exp() + sum; })})
    BOOST_TEST(el::cdist_gradient(x, y, one, metric).dX.value() == -200);
}

TEST_CASE(a_weight_of_zero_drops_its_coordinate) {
  M x = gaussian<double>(5, 3, 1);
  const M y = gaussian<double>(4, 3, 2);
  const M w = gaussian<double>(5, 4, 3);
  for (const Metric& plain : {Metric::euclidean(), Metric::cosine()}) {
    const Metric metric = plain.weighted({1, 0, 2});
    x.col(1).setZero();
    const auto expected = by_differences(x, y, w, metric);
    x.col(1).setConstant(quiet_nan<double>);
    BOOST_CHECK_MESSAGE(agrees(el::cdist_gradient(x, y, w, metric), expected, 1e-7), metric.name());
  }
}

TEST_CASE(points_far_from_the_origin_lose_nothing) {
  const Matrix<float> x = gaussian<float>(40, 3, 1).array() + 10'000;
  const Matrix<float> y = gaussian<float>(50, 3, 2).array() + 10'000;
  const Matrix<float> w = gaussian<float>(40, 50, 3);
  for (const Metric& metric : {Metric::sqeuclidean(), Metric::euclidean(), Metric::minkowski(3), Metric::cosine()}) {
    const auto wide = el::cdist_gradient(x.cast<double>(), y.cast<double>(), w.cast<double>(), metric);
    BOOST_CHECK_MESSAGE(agrees(el::cdist_gradient(x, y, w, metric), {wide.dX, wide.dY}, 1e-5), metric.name());
  }
}

TEST_CASE(a_gaussian_sum_has_its_gradients_within_a_limit) {
  const M x = gaussian<double>(600, 3, 1);
  const M y = gaussian<double>(500, 3, 2);
  const M w = -M(el::cdist(x, y, Metric::sqeuclidean())).array().exp().inverse();
  const auto expected = by_differences(x, y, w, Metric::sqeuclidean());
  in_context({0, nullptr, 600'000}, [&] {
    const auto lazy = -(-el::lazy_cdist(x, y, Metric::sqeuclidean()).array()).exp();
    BOOST_CHECK(agrees(el::cdist_gradient(x, y, lazy, Metric::sqeuclidean()), expected, 1e-7));
  });
}

TEST_CASE(bad_arguments_of_gradients_throw_before_any_work) {
  const M x = M::Ones(4, 3);
  const M w = M::Ones(4, 4);
  CHECK_ERROR(el::cdist_gradient(x, x, x), ShapeError, "W is 4 x 3", "distances are 4 x 4");
  CHECK_ERROR(el::cdist_gradient(x, w, w), ShapeError, "3 columns");
  CHECK_ERROR(el::cdist_gradient(x, x, w, Metric::canberra()), ArgumentError, "not canberra");
  BOOST_CHECK(moved(0, 0));
  CHECK_ERROR(el::cdist_gradient(x, x, w, Metric::custom([](auto a, auto b) { return a.lgamma() * b; })), ArgumentError,
              "lgamma");
  BOOST_CHECK(same(el::cdist_gradient(x, M(0, 3), M(4, 0)).dX, M::Zero(4, 3)));
}
