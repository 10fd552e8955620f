// Long formulas and thin products that are never stored, and each row's least entries.
#include <cmath>
#include <optional>
#include <random>

#include "test/distance/ranks.hpp"

using namespace test;
using el::Metric;

namespace {

using M = Matrix<double>;
using Expression = decltype(el::GpuMatrix<double>().array().abs());

/// One step of a random formula on two earlier results. Each keeps values within [−2, 2], and none amplifies an error.
template <class X>
X combined(unsigned choice, const X& a, const X& b) {
  if (choice == 0) return (a + b) / 2;
  if (choice == 1) return (a * b) / 4;
  if (choice == 2) return (a - b).sin() / 2 + 0.3;
  return choice == 3 ? X(a.min(b).cos()) : X((a.abs() / -2).exp());
}

}  // namespace

TEST_CASE(random_formulas_of_any_length_stay_lazy) {
  const M x = gaussian<double>(300, 3, 1);
  const M y = gaussian<double>(260, 3, 2);
  const std::array metrics{Metric::euclidean(), Metric::cityblock()};
  using Exact = Eigen::Array<long double, Eigen::Dynamic, Eigen::Dynamic>;
  for (const int length : {12, 40, 200}) {
    std::vector<Exact> exact;
    exact.reserve(metrics.size() + length);
    for (const Metric& metric : metrics)
      exact.emplace_back(M(el::cdist(x, y, metric)).cast<long double>().array().tanh());
    in_context({0, nullptr, 500'000}, [&] {  // Less than one matrix of distances.
      std::mt19937 random(static_cast<unsigned>(length));
      std::vector<Expression> lazy;
      lazy.reserve(metrics.size() + length);
      for (const Metric& metric : metrics) lazy.push_back(el::lazy_cdist(x, y, metric).array().tanh());
      for (int step = 0; step < length; ++step) {
        // Written out as a tree, such a formula would double in length every few steps.
        const std::size_t last = lazy.size() - 1;
        const std::size_t other = last - random() % std::min<std::size_t>(lazy.size(), 4);
        const auto choice = static_cast<unsigned>(random() % 5);
        lazy.push_back(combined(choice, lazy[last], lazy[other]));
        exact.push_back(combined(choice, exact[last], exact[other]));
      }
      BOOST_CHECK(M(lazy.back().rowwise().sum()).isApprox(exact.back().rowwise().sum().matrix().cast<double>(), 1e-12));
      BOOST_CHECK(M(lazy.back().transpose().topRows(9))
                      .isApprox(exact.back().transpose().topRows(9).matrix().cast<double>(), 1e-12));
    });
  }
}

TEST_CASE(a_formula_that_reuses_its_steps_is_written_in_place) {
  const M x = gaussian<double>(30, 3, 1);
  const auto squares = el::lazy_cdist(x, x, Metric::sqeuclidean()).array() + 1;
  std::vector<Expression> roots{squares};
  for (int step = 0; step < 100; ++step) roots.push_back((roots.back() + squares / roots.back()) / 2);
  el::GpuMatrix<double> sum = M::Ones(30, 30);
  sum.array() += roots.back();
  BOOST_CHECK(M(sum).isApprox(M((M(el::cdist(x, x)).array().square() + 1).sqrt() + 1)));
}

TEST_CASE(a_loop_may_extend_a_formula_without_end) {
  const M x = gaussian<double>(9, 3, 1);
  const auto d = el::lazy_cdist(x, x).array();
  std::optional<Expression> chain = d;
  std::optional<Expression> shared = d;
  for (int step = 0; step < 20'000; ++step) {
    chain.emplace(*chain / 2 + d);
    shared.emplace((*shared + *shared) / 4 + d);
  }
  const double expected = 2 * el::cdist(x, x).sum();
  BOOST_TEST(std::abs(chain->sum() / expected - 1) < 1e-12);
  BOOST_TEST(std::abs(shared->sum() / expected - 1) < 1e-12);
}

REAL_TEST_CASE(counts_within_a_radius_are_those_of_the_stored_distances) {
  for (const Index d : {1, 2, 3, 4, 5, 130}) {
    // Many pairs lie at each radius.
    Matrix<T> x = (gaussian<T>(301, d, 1) * 2).array().round();
    const Matrix<T> y = (gaussian<T>(263, d, 2) * 2).array().round();
    x.col(0).head(4) << quiet_nan<T>, infinity<T>, std::numeric_limits<T>::max() / 2, std::numeric_limits<T>::min();
    for (const Metric& metric : {Metric::euclidean(), Metric::sqeuclidean(), Metric::chebyshev(), Metric::cosine()}) {
      const Matrix<T> all = el::cdist(x, y, metric.direct());
      const auto lazy = el::lazy_cdist(x, y, metric.direct()).array();
      for (const T radius : {T(0), all(7, 7), all(9, 20), std::numeric_limits<T>::max()}) {
        BOOST_TEST_INFO_SCOPE(metric.name() << ", d = " << d << ", radius " << radius);
        BOOST_CHECK(same((lazy < radius).rowwise().count(), (all.array() < radius).rowwise().count()));
        BOOST_CHECK(same((lazy <= radius).colwise().count(), (all.array() <= radius).colwise().count()));
        BOOST_CHECK_EQUAL((lazy > radius).count(), (all.array() > radius).count());
        BOOST_CHECK_EQUAL((lazy <= radius).count(), (all.array() <= radius).count());
      }
    }
  }
}

TEST_CASE(thin_products_are_never_stored) {
  constexpr Index n = 2100;
  const M x = gaussian<double>(n, 3, 1);
  const Vector<double> v = gaussian<double>(n, 1, 2);
  const M outer = v * v.transpose();
  const M gram = x * x.transpose();
  const M kernel = (-M(el::cdist(x, x)).array()).exp();
  in_context({0, nullptr, 4 << 20}, [&] {
    const el::GpuMatrix<double> points = x;
    const el::GpuVector<double> w = v;
    const auto k = (-el::lazy_cdist(points, points).array()).exp();
    BOOST_TEST(std::abs((k * (w * w.transpose()).array()).sum() / kernel.cwiseProduct(outer).sum() - 1) < 1e-10);
    BOOST_TEST(std::abs((k * (v * v.transpose()).array()).sum() / kernel.cwiseProduct(outer).sum() - 1) < 1e-10);
    const auto product = points * points.transpose();
    BOOST_CHECK(M(product.array().square().matrix() * w).isApprox(gram.cwiseAbs2() * v));
    BOOST_CHECK(M((2 * product).rowwise().maxCoeff()).isApprox(2 * gram.rowwise().maxCoeff()));
    BOOST_CHECK(M(product * w).isApprox(gram * v));
    BOOST_CHECK(M((product.array() * 1e-50).square().rowwise().sum()).isApprox(1e-100 * gram.rowwise().squaredNorm()));
    BOOST_CHECK(M((product.array() * k).matrix().diagonal()).isApprox(gram.diagonal()));
  });
  // With a destination, the product is computed there.
  in_context({0, nullptr, 8 * n * n + (1 << 20)}, [&] {
    const el::GpuMatrix<double> points = x;
    el::GpuMatrix<double> stored = (-2 * points * points.transpose()).array().abs();
    stored.array() -= (points * points.transpose()).array().abs();
    BOOST_CHECK(M(stored).isApprox(gram.cwiseAbs()));
  });
}

REAL_TEST_CASE(smallest_rows_are_ordered_as_neighbors_are) {
  for (const auto [n, m, k] : {std::array<Index, 3>{1, 1, 1}, {300, 7, 7}, {2, 20'000, 5}, {40, 900, 300}, {0, 4, 2}}) {
    Matrix<T> a = (gaussian<T>(n, m, 1) * 20).array().round();
    for (Index e = 0; e < a.size(); e += 7) a(e) = e % 3 == 0 ? quiet_nan<T> : e % 3 == 1 ? infinity<T> : -infinity<T>;
    BOOST_CHECK(ranks<T>(el::smallest_rows(a, k), a, k, false));
  }
  const Matrix<T> x = gaussian<T>(400, 3, 1);
  const Vector<T> bias = gaussian<T>(400, 1, 2);
  const Matrix<T> all =
      -Matrix<T>(el::cdist(x, x, Metric::cityblock().direct())).transpose() + bias.transpose().replicate(400, 1);
  in_context({0, nullptr, 200'000}, [&] {
    const auto lazy = (-el::lazy_cdist(x, x, Metric::cityblock().direct())).rowwise() + bias.transpose();
    BOOST_CHECK(ranks<T>(el::smallest_rows(lazy, 6), all, 6, false));
  });
  CHECK_ERROR(el::smallest_rows(x, 4), ArgumentError, "k is 4", "columns, 3");
  CHECK_ERROR(el::smallest_rows(x, 0), ArgumentError, "k is 0");
}
