// Formulas that a GPU compiles, against the interpreter and long double.
#include <random>

#include "test/distance/ranks.hpp"
#include "test/lazy/both_ways.hpp"

using namespace test;
using el::Metric;

namespace {

/// One step of a random formula. Each keeps values within [−2, 2], and none amplifies an error.
template <class X>
X stepped(unsigned choice, const X& a, const X& distances, const X& by_row, const X& by_column) {
  if (choice == 0) return (a + by_row) / 2;
  if (choice == 1) return a * by_column / 3;
  if (choice == 2) return (1 - a).sin() / 2;
  if (choice == 3) return (by_row < by_column).select(-a, a.abs().min(1));
  return choice == 4 ? X(((-distances).exp() - a) / 2) : X(a / (1 + distances.sqrt()));
}

}  // namespace

REAL_TEST_CASE(random_formulas_sum_and_multiply_as_in_long_double) {
  using Expression = decltype(el::GpuMatrix<T>().array().abs());
  struct Job {
    Index n, m, d, columns;
    Metric metric;
  };
  std::mt19937 random(1);
  for (const auto& [n, m, d, columns, metric] :
       {Job{1030, 531, 3, 18, Metric::euclidean()}, Job{515, 1, 9, 2, Metric::cityblock()},
        Job{70, 1301, 16, 67, Metric::cosine()}, Job{600, 130, 2, 5, Metric::sqeuclidean().weighted({1, 2})}}) {
    BOOST_TEST_INFO_SCOPE(metric.name());
    const Matrix<T> x = gaussian<T>(n, d, 1);
    const Matrix<T> y = gaussian<T>(m, d, 2);
    const Matrix<T> u = gaussian<T>(n, 1, 3).array().tanh();
    const Matrix<T> v = gaussian<T>(1, m, 4).array().tanh();
    const Matrix<T> b = gaussian<T>(m, columns, 5);
    const auto wide = [](const Matrix<T>& a) { return LongArray(a.template cast<long double>()); };
    const std::array<LongArray, 3> exact_leaves{wide(el::cdist(x, y, metric.direct())), wide(u.replicate(1, m)),
                                                wide(v.replicate(n, 1))};
    const std::array<Expression, 3> leaves{el::lazy_cdist(x, y, metric).array(),
                                           el::GpuMatrix<T>(u).replicate(1, m).array(),
                                           el::GpuMatrix<T>(v).replicate(n, 1).array()};
    std::vector<Expression> lazy{leaves[0].tanh()};
    LongArray exact = exact_leaves[0].tanh();
    for (int step = 0; step < 5; ++step) {
      auto choice = static_cast<unsigned>(random() % 6);
      if (choice == 3 && step != 1) choice = 4;  // Each use of `a` repeats its steps.
      lazy.push_back(stepped(choice, lazy.back(), leaves[0], leaves[1], leaves[2]));
      exact = stepped(choice, exact, exact_leaves[0], exact_leaves[1], exact_leaves[2]);
    }
    const auto check = [&, rows = n, cols = m] {
      BOOST_CHECK(is_near<T>(lazy.back().rowwise().sum(), exact.rowwise().sum(), LongArray::Constant(rows, 1, cols)));
      BOOST_CHECK(is_near<T>(lazy.back().matrix() * b, exact.matrix() * wide(b).matrix(),
                             wide(b).abs().colwise().sum().replicate(rows, 1)));
    };
    m > 1 ? both_ways(check) : check();
  }
}

REAL_TEST_CASE(several_distances_meet_in_one_formula) {
  const Matrix<T> x = gaussian<T>(1100, 5, 1);
  const Matrix<T> y = gaussian<T>(701, 5, 2);
  const Matrix<T> b = gaussian<T>(701, 1, 3);
  const auto formula = [&](const auto& distances) {
    const auto r = distances(x.leftCols(3), y.leftCols(3), Metric::euclidean());
    const auto others = distances(x.rightCols(2), y.rightCols(2), Metric::cityblock());
    const auto squares = distances(x, y, Metric::sqeuclidean());
    using Result = std::conditional_t<std::is_same_v<decltype(r), const LongArray>, LongArray, decltype(r.abs())>;
    return Result((1 + r + r.square() / 3) * (-r).exp() + (-squares / 7 - others).exp() + 1 / (1 + squares) +
                  (2 + others).rsqrt());
  };
  const LongArray exact = formula([](const Matrix<T>& from, const Matrix<T>& to, const Metric& metric) {
    return LongArray(Matrix<T>(el::cdist(from, to, metric.direct())).template cast<long double>());
  });
  const auto lazy = formula([](const Matrix<T>& from, const Matrix<T>& to, const Metric& metric) {
    return el::lazy_cdist(from, to, metric).array();
  });
  both_ways([&] {
    BOOST_CHECK(is_near<T>(lazy.colwise().sum(), exact.colwise().sum(), exact.colwise().sum()));
    const LongArray terms = exact.rowwise() * b.col(0).transpose().array().template cast<long double>();
    BOOST_CHECK(is_near<T>(lazy.matrix() * b, terms.rowwise().sum(), terms.abs().rowwise().sum()));
  });
}

TEST_CASE(distances_of_the_same_points_share_their_room) {
  const el::GpuMatrix<float> x = gaussian<float>(600, 32, 1).array().round();
  const auto lazy = [&](const Metric& metric) { return el::lazy_cdist(x, x, metric).array(); };
  const auto product = lazy(Metric::cityblock()) * lazy(Metric::chebyshev());  // Every sum is exact.
  const Matrix<float> stored = product;
  both_ways([&] { BOOST_CHECK(same(product.rowwise().sum(), stored.rowwise().sum())); });
}

REAL_TEST_CASE(extremes_and_log_sums_are_those_of_the_stored_form) {
  const Matrix<T> x = gaussian<T>(1030, 2, 1).array().round();  // Many tie.
  const Metric metric = Metric::euclidean().direct();
  const auto lazy = (el::lazy_cdist(x, x.topRows(333), metric).array() / 3).exp().cos();
  const el::GpuMatrix<T> stored = lazy;
  const LongArray sums = Matrix<T>(stored).template cast<long double>().array().exp().rowwise().sum().log();
  both_ways([&] {
    BOOST_CHECK(same(el::argmin_rows(lazy), el::argmin_rows(stored)));
    BOOST_CHECK(same(lazy.colwise().maxCoeff(), stored.colwise().maxCoeff()));
    BOOST_CHECK(is_near<T>(el::logsumexp_rows(lazy), sums, sums));
    std::array<Index, 4> places{};
    BOOST_CHECK_EQUAL(lazy.minCoeff(&places[0], &places[1]), stored.minCoeff(&places[2], &places[3]));
    BOOST_CHECK(places[0] == places[2] && places[1] == places[3]);
  });
}

REAL_TEST_CASE(gradients_sum_differences_at_any_offset_and_scale) {
  const T huge = std::sqrt(std::numeric_limits<T>::max()) * 4;
  for (const auto& [d, scale] : {std::pair<Index, T>{3, 1}, {16, 1}, {2, huge}, {1, std::numeric_limits<T>::min()}}) {
    const Matrix<T> z = gaussian<T>(1030, 2, 3);
    const Matrix<T> x = (gaussian<T>(1030, d, 1).array() + 1000) * scale;
    const Matrix<T> y = x.topRows(67);
    const auto weights = (-el::lazy_cdist(z, z.topRows(67)).array()).exp();
    const LongArray w = Matrix<T>(weights).template cast<long double>();
    for (const bool squares : {false, true}) {
      if (squares && scale < 1) continue;  // The terms would be subnormal.
      LongArray dx = LongArray::Zero(1030, d);
      LongArray dy = LongArray::Zero(67, d);
      for (Index e = 0; e < w.size(); ++e) {
        const Index i = e % x.rows();
        const Index j = e / x.rows();
        const auto u = [&](Index k) { return static_cast<long double>(x(i, k)) - y(j, k); };
        long double square = 0;
        for (Index k = 0; k < d; ++k) square += u(k) * u(k);
        const long double factor = w(e) * (squares ? 2 : square == 0 ? 0 : 1 / std::sqrt(square));
        for (Index k = 0; k < d; ++k) {
          dx(i, k) += factor * u(k);
          dy(j, k) -= factor * u(k);
        }
      }
      const long double size = squares ? 100.0L * scale : 100;
      both_ways([&] {
        const auto seen = el::cdist_gradient(x, y, weights, squares ? Metric::sqeuclidean() : Metric::euclidean());
        const auto& [seen_x, seen_y] = seen;
        BOOST_CHECK(is_near<T>(seen_x, dx, dx.abs() + size) && is_near<T>(seen_y, dy, dy.abs() + size));
      });
    }
  }
}

REAL_TEST_CASE(a_custom_metric_has_the_same_bits_either_way) {
  const Metric cityblock = Metric::custom([](auto a, auto b) { return (a - b).abs(); });
  const Matrix<T> many = gaussian<T>(1530, 300, 1);
  const Matrix<T> built_in = el::cdist(many, many, Metric::cityblock().direct());
  both_ways([&] { BOOST_CHECK(same(el::cdist(many, many, cityblock), built_in)); });

  const Metric lopsided = Metric::custom([](auto a, auto b) { return a * b + (a - b / 3).abs().log1p(); },
                                         [](auto sum) { return sum * 3 - 1; })
                              .weighted({2, 0.3, 0, 1, 5});
  const Matrix<T> x = many.topLeftCorner(90, 5);
  const Matrix<T> all = el::cdist(x, x, lopsided);
  both_ways([&] {
    BOOST_CHECK(same(el::cdist(x, x.topRows(7), lopsided), all.leftCols(7)));
    BOOST_CHECK(same(el::pdist(x, lopsided).head(89), all.row(0).tail(89).transpose()));
    BOOST_CHECK(ranks<T>(el::knn_graph(x, 3, lopsided), all, 3, true));
  });
}

REAL_TEST_CASE(a_stored_chain_has_the_same_bits_either_way) {
  const el::GpuMatrix<T> a = gaussian<T>(1300, 4, 1);
  const auto x = a.array();
  const auto chain = ((x * 3 + x.square() / 7).abs().sqrt().colwise() - x.col(1)).exp().tanh().min(x);
  const Matrix<T> expected = chain;
  both_ways([&] {
    el::GpuMatrix<T> target = el::GpuMatrix<T>::Zero(1400, 4);
    target.bottomRows(1300) += chain.matrix();
    BOOST_CHECK(same(target.bottomRows(1300), expected) && target.topRows(100).isZero(0));
    BOOST_CHECK(same(chain < T(0.5), expected.array() < T(0.5)));
  });
}

REAL_TEST_CASE(compiled_steps_round_as_stored_ones_do) {
  Matrix<T> x = gaussian<T>(300, 3, 1);
  x.row(1) *= std::sqrt(std::numeric_limits<T>::max()) * 4;  // Its squares overflow.
  const Matrix<T> all = el::cdist(x, x, Metric::euclidean().direct());
  const el::GpuMatrix<T> thrice = all * T(3.1);
  const auto lazy = el::lazy_cdist(x, x, Metric::euclidean().direct()).array();
  both_ways([&] {
    BOOST_CHECK(same((lazy * T(3.1) - thrice.array()).abs().colwise().sum(), Matrix<T>::Zero(1, 300)));
    BOOST_CHECK(same((lazy <= all(0, 2)).rowwise().count(), (all.array() <= all(0, 2)).rowwise().count()));
    const auto whole = lazy.min(9).template cast<Index>().template cast<T>().matrix();
    const Matrix<T> expected = all.array().min(9).floor().matrix() + Matrix<T>::Identity(300, 300);
    BOOST_CHECK(
        same((whole + Matrix<T>::Identity(300, 300)) * Matrix<T>::Ones(300, 6), expected * Matrix<T>::Ones(300, 6)));
  });
}

TEST_CASE(an_infinity_spoils_only_its_own_row_of_a_product) {
  const Matrix<float> x = gaussian<float>(100, 3, 1);
  const Matrix<float> y = x.topRows(37);  // The last of them ends a strip that is not full.
  both_ways([&] {
    const Matrix<float> product = el::lazy_cdist(x, y).array().inverse().matrix() * Matrix<float>::Ones(37, 5);
    BOOST_CHECK((product.topRows(37).array() == infinity<float>).all() && product.bottomRows(63).allFinite());
  });
}
