// Metrics with weights, variances or a covariance, given or estimated.
#include <array>
#include <cmath>

#include "test/distance/oracle.hpp"

using namespace test;
using el::Metric;

namespace {

template <class T>
void check_weighted(const Matrix<T>& x, const Matrix<T>& y, const std::vector<double>& weights) {
  for (const Metric& plain : all_metrics()) {
    if (plain.name() == "jensenshannon") continue;
    const Metric metric = plain.weighted(weights);
    BOOST_CHECK(keeps_promise<T>(el::cdist(x, y, metric), x, y, metric));
  }
}

/// Every fifth is zero, and the others are up to `reach` binades from 1.
std::vector<double> random_weights(Index d, int reach, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<double> weights(d);
  for (Index k = 0; k < d; ++k)
    weights[k] = k % 5 == 1 ? 0 : std::exp2(std::uniform_real_distribution<double>(-reach, reach)(random));
  return weights;
}

template <class T>
Matrix<T> scaled(Matrix<T> x, int exponent) {
  for (T& value : x.reshaped()) value = std::ldexp(value, exponent);
  return x;
}

template <class T>
Matrix<double> stacked(const Matrix<T>& x, const Matrix<T>& y) {
  Matrix<T> both(x.rows() + y.rows(), x.cols());
  both << x, y;
  return both.template cast<double>();
}

/// A VI that is not symmetric, and whose symmetric part is well conditioned.
Matrix<double> lopsided(Index d) {
  Matrix<double> VI = gaussian<double>(d, d, 3) / std::sqrt(d);
  VI.diagonal().array() += 4;
  return VI;
}

}  // namespace

REAL_TEST_CASE(weights_in_every_tiling) {
  for (const auto& [n, m, d] : {std::array<Index, 3>{9, 7, 1}, {20, 33, 300}, {17'000, 2, 7}, {1537, 1535, 23}})
    check_weighted(sparse_noise<T>(n, d, 1), sparse_noise<T>(m, d, 2), random_weights(d, 3, 3));
}

REAL_TEST_CASE(weights_and_points_at_every_scale) {
  const int most = std::numeric_limits<T>::max_exponent;
  for (const int exponent : {-most - 5, -most / 2, -most / 4, 0, most / 2, most - 3}) {
    const Matrix<T> x = scaled(sparse_noise<T>(6, 11, 4), exponent);
    for (const int shift : {-900, -120, 0, 90, 900}) {
      std::vector<double> weights = random_weights(11, 30, 5);
      for (double& weight : weights) weight = std::ldexp(weight, shift);
      check_weighted(x, x, weights);
    }
  }
}

REAL_TEST_CASE(weights_keep_near_points_apart_and_drop_what_is_not_finite) {
  Matrix<T> x = gaussian<T>(10, 40, 6).array() + 1000;
  check_weighted(x, x, random_weights(40, 3, 7));
  x(0, 1) = x(1, 2) = quiet_nan<T>;
  x(2, 6) = x(3, 7) = x(4, 7) = infinity<T>;
  x.row(5).setZero();
  check_weighted(x, x, random_weights(40, 3, 7));
  check_weighted(x, x, std::vector<double>(40, 0));
}

TEST_CASE(tables_come_from_any_vector) {
  const Eigen::MatrixXf x = gaussian<float>(5, 3, 8);
  const Eigen::Vector3f w(1, 0, 2.5F);
  const Eigen::VectorXf expected = el::pdist(x, Metric::cityblock().weighted({1, 0, 2.5}));
  for (const Metric& metric : {Metric::cityblock().weighted(w), Metric::cityblock().weighted(w.transpose().array() * 1),
                               Metric::cityblock().weighted(el::GpuVector<float>(w)),
                               Metric::cityblock().weighted(std::vector<float>{1, 0, 2.5F})})
    BOOST_CHECK(same(el::pdist(x, metric), expected));
}

REAL_TEST_CASE(a_given_form_resolves_near_duplicates_at_every_scale) {
  const int most = std::numeric_limits<T>::max_exponent;
  for (const Index d : {1, 5, 70}) {
    const Matrix<double> VI = lopsided(d);
    const Vector<double> V = VI.diagonal().cwiseInverse();
    const Form full{VI.cast<long double>()};
    const Form diagonal{Matrix<double>(VI.diagonal().asDiagonal()).cast<long double>()};
    Matrix<T> x = gaussian<T>(12, d, 9);
    x.topRows(4).array() += 1 / (16 * std::numeric_limits<T>::epsilon());
    x.row(5) = x.row(6) = x.row(7) = x.row(4);
    x(5, 0) = std::nextafter(x(4, 0), T(9));
    x(6, d - 1) = 0;
    x(7, d - 1) = T(1e-25);
    for (const int exponent : {-most + 4, -most / 2, 0, most / 2}) {
      const Matrix<T> y = scaled(x, exponent);
      BOOST_CHECK(keeps_promise<T>(el::cdist(y, y, Metric::mahalanobis(VI)), y, y, Metric::mahalanobis(), full));
      BOOST_CHECK(keeps_promise<T>(el::cdist(y, y, Metric::seuclidean(V)), y, y, Metric::seuclidean(), diagonal));
    }
  }
}

REAL_TEST_CASE(a_given_form_may_be_singular_or_badly_scaled) {
  const Matrix<T> x = gaussian<T>(9, 6, 10);
  const Matrix<T> half = gaussian<T>(6, 2, 11);
  const Matrix<T> VI = half.lazyProduct(half.transpose());
  BOOST_CHECK(keeps_promise<T>(el::cdist(x, x, Metric::mahalanobis(VI)), x, x, Metric::mahalanobis(),
                               {VI.template cast<long double>(), 1000}));
  const Matrix<double> uneven{{1e20, 0.5}, {0.5, 1e-20}};
  const Matrix<T> y{{0, 0}, {0, 3}, {T(1e-20), 1}};
  BOOST_CHECK(keeps_promise<T>(el::cdist(y, y, Metric::mahalanobis(uneven)), y, y, Metric::mahalanobis(),
                               {uneven.cast<long double>()}));
}

REAL_TEST_CASE(each_function_estimates_from_its_own_points) {
  const int most = std::numeric_limits<T>::max_exponent;
  for (const int exponent : {-most + 4, 0, most - 20}) {
    const Matrix<T> x = scaled<T>(gaussian<T>(700, 7, 12).array() + 10'000, exponent);
    const Matrix<T> y = scaled<T>(2 * gaussian<T>(45, 7, 13).array() + 10'001, exponent);
    for (const bool diagonal : {true, false}) {
      const Metric metric = diagonal ? Metric::seuclidean() : Metric::mahalanobis();
      BOOST_CHECK(keeps_promise<T>(el::cdist(x, y, metric), x, y, metric, estimated_form(stacked(x, y), diagonal)));
      BOOST_CHECK(keeps_promise<T>(el::cdist(y, y, metric), y, y, metric, estimated_form(stacked(y, y), diagonal)));
      const Form of_y = estimated_form(y.template cast<double>(), diagonal);
      BOOST_CHECK(keeps_promise<T>(el::squareform(el::pdist(y, metric)), y, y, metric, of_y));
      const el::Neighbors<T> nearest = el::knn(x.row(0), y, 1, metric);
      const Index found = nearest.indices.to_host()(0, 0);
      BOOST_CHECK(keeps_promise<T>(nearest.distances, x.row(0), y.row(found), metric, of_y));
    }
  }
}

REAL_TEST_CASE(members_of_a_batch_are_prepared_and_estimated_alone) {
  const Matrix<T> x = positive_noise<T>(60, 5, 14);
  const auto batch = el::GpuBatch<T>::from_stacked(x, 3);
  for (const Metric& metric : each_kernel(5)) {
    const el::GpuBatch<T> within = el::cdist(batch, batch, metric.direct());
    const el::GpuBatch<T> against = el::cdist(x.topRows(7), batch, metric.direct());
    for (Index k = 0; k < 3; ++k) {
      BOOST_CHECK_MESSAGE(same(within[k], el::cdist(batch[k], batch[k], metric.direct())) &&
                              same(against[k], el::cdist(x.topRows(7), batch[k], metric.direct())),
                          metric.name());
    }
  }
}

REAL_TEST_CASE(a_non_finite_point_spoils_an_estimate_but_not_a_given_form) {
  Matrix<T> x = gaussian<T>(9, 3, 15);
  x(4, 1) = quiet_nan<T>;
  for (const Metric& metric : {Metric::seuclidean(), Metric::mahalanobis().undefined_as(1)})
    BOOST_CHECK(el::pdist(x, metric).to_host().array().isNaN().all());
  const Matrix<double> VI = lopsided(3);
  BOOST_CHECK(keeps_promise<T>(el::cdist(x, x, Metric::mahalanobis(VI)), x, x, Metric::mahalanobis(),
                               {VI.cast<long double>()}));
}
