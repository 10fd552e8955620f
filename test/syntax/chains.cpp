// Seeded random chains, and reductions at the shapes where their geometry changes.
#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "test/syntax/both.hpp"

using namespace test;

namespace {

template <class T>
using Array = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic>;

/// Grows a tree of steps that keep their values near 1. Value is Eigen's array, or our expression.
template <class Value, class Stored>
Value random_chain(std::mt19937& random, int size, const Stored& a, const Stored& turned) {
  using T = typename Stored::Scalar;
  if (size <= 1) {
    const auto choice = random() % 4;
    if (choice == 0) return Value(turned.transpose().array());
    if (choice == 1) return Value(a.col(0).replicate(1, a.cols()).array());
    if (choice == 2) return Value(Stored::Identity(a.rows(), a.cols()).array());
    return Value(a.array());
  }
  const auto choice = random() % 8;
  const int share = choice < 3 ? size - 1 : 1 + static_cast<int>(random() % static_cast<unsigned>(size - 1));
  const auto x = random_chain<Value>(random, share, a, turned);
  if (choice == 0) return Value(T(0.5) - x);
  if (choice == 1) return Value((-x.abs()).exp());
  if (choice == 2) return Value(x.template cast<double>().sin().template cast<T>());
  const auto y = random_chain<Value>(random, size - share, a, turned);
  if (choice == 3) return Value((x - y) / T(2));
  if (choice == 4) return Value(x / (y.square() + 1));
  if (choice == 5) return Value(x.max(y));
  if (choice == 6) return Value(x.tanh() * y);
  return Value((a.array() > 0).select(x, y));
}

constexpr std::array<std::array<Index, 2>, 10> shapes{{{1, 1},
                                                       {1, 700},
                                                       {5000, 1},
                                                       {3, 20'001},
                                                       {20'001, 3},
                                                       {17, 33},
                                                       {255, 257},
                                                       {70, 4100},
                                                       {17'000, 40},
                                                       {300'001, 1}}};

}  // namespace

REAL_TEST_CASE(random_chains_agree_with_eigens) {
  using Expression = decltype(-el::GpuMatrix<T>().array());
  for (unsigned seed = 0; seed < 40; ++seed) {
    const auto text = [seed](Results& results, const auto& a, const auto& turned) {
      using Value = std::conditional_t<std::is_same_v<decltype(a), const Matrix<T>&>, Array<T>, Expression>;
      std::mt19937 random(seed);
      const auto chain = random_chain<Value>(random, seed % 8 == 5 ? 200 : 2 + static_cast<int>(seed), a, turned);
      SHOW((chain + 2).eval(), chain.row(a.rows() / 2) + 2, chain.maxCoeff() + 2);
    };
    const auto [rows, cols] = shapes[seed % 7];
    check_both(100 * std::numeric_limits<T>::epsilon(), text, gaussian<T>(rows, cols, seed),
               gaussian<T>(cols, rows, seed + 100));
  }
}

REAL_TEST_CASE(reductions_are_exact_on_whole_numbers_at_any_shape) {
  for (const auto [rows, cols] : shapes) {
    const Matrix<T> padded = (3 * gaussian<T>(rows + 1, cols, 3)).array().round();
    Vector<T> row_sums = Vector<T>::Zero(rows);
    Vector<T> col_sums = Vector<T>::Zero(cols);
    Vector<Index> least = Vector<Index>::Zero(rows);
    Vector<Index> most = Vector<Index>::Zero(cols);
    std::array<Index, 2> top{0, 0};
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) {
        row_sums(i) += padded(i, j);
        col_sums(j) += padded(i, j);
        if (padded(i, j) < padded(i, least(i))) least(i) = j;
        if (padded(i, j) > padded(most(j), j)) most(j) = i;
        if (padded(i, j) > padded(top[0], top[1])) top = {i, j};
      }
    }
    const el::GpuMatrix<T> stored = padded;
    const el::GpuMatrix<T> turned = stored.topRows(rows).transpose();
    for (const auto& a : std::array<decltype(stored.topRows(rows)), 2>{stored.topRows(rows), turned.transpose()}) {
      BOOST_TEST_CONTEXT(rows << " x " << cols) {
        BOOST_CHECK(same(a.rowwise().sum(), row_sums) && same(a.colwise().sum().transpose(), col_sums));
        BOOST_CHECK(same(el::argmin_rows(a), least) && same(el::argmax_rows(a.transpose()), most));
        std::array<Index, 2> found{};
        BOOST_CHECK(a.sum() == row_sums.sum() && a.maxCoeff(&found[0], &found[1]) == padded(top[0], top[1]) &&
                    found == top);
      }
    }
  }
}

REAL_TEST_CASE(sums_keep_their_accuracy_and_their_bits) {
  constexpr Index n = 1 << 23;
  const T tenth = T(0.1);
  const el::GpuMatrix<T> a = el::GpuMatrix<T>::Constant(n, 2, tenth);
  const el::GpuMatrix<T> turned = a.transpose();
  BOOST_TEST(a.sum() == 2 * n * tenth);
  BOOST_CHECK(same(a.colwise().mean(), Matrix<T>::Constant(1, 2, tenth)) &&
              same(turned.rowwise().mean(), Matrix<T>::Constant(2, 1, tenth)));

  const el::GpuMatrix<T> noise = gaussian<T>(1000, 900, 4);
  BOOST_TEST(noise.sum() == noise.sum());
  BOOST_CHECK(same(noise.rowwise().norm(), noise.rowwise().norm()));
}

REAL_TEST_CASE(exp_and_log_hold_over_the_whole_range) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> points{0, -T(0), 1, infinity<T>, -infinity<T>, quiet_nan<T>, Limits::max(), Limits::denorm_min()};
  for (int k = -4000; k <= 4000; ++k) {
    const T fraction = static_cast<T>(k) / 3700;
    points.insert(points.end(), {fraction * std::log(Limits::max()), std::pow(Limits::max(), fraction), 1 + fraction});
  }
  const el::GpuVector<T> x = Eigen::Map<Vector<T>>(points.data(), static_cast<Index>(points.size()));
  const Vector<T> exponentials = x.array().exp();
  const Vector<T> logarithms = x.array().log();
  const auto close = [](T seen, long double exact) {
    return seen == T(exact) || (std::isnan(seen) && std::isnan(exact)) ||
           std::abs(seen - exact) <= 2 * (Limits::epsilon() * std::abs(exact) + Limits::denorm_min());
  };
  for (Index k = 0; k < x.size(); ++k) {
    const long double point = points[static_cast<std::size_t>(k)];
    BOOST_REQUIRE_MESSAGE(close(exponentials(k), std::exp(point)) && close(logarithms(k), std::log(point)),
                          "at " << point);
  }
}

REAL_TEST_CASE(logsumexp_is_stable) {
  for (const auto [rows, cols] : shapes) {
    const Matrix<T> a = gaussian<T>(rows, cols, 5).array() * 3 + 5000;
    const Vector<T> seen = el::logsumexp_rows(a);
    for (Index i = 0; i < rows; i += 1 + rows / 50) {
      long double sum = 0;
      for (Index j = 0; j < cols; ++j) sum += std::exp(a(i, j) - 5000.0L);
      BOOST_REQUIRE(std::abs(seen(i) - 5000 - std::log(sum)) < 5000 * std::numeric_limits<T>::epsilon());
    }
  }
  const T inf = infinity<T>;
  const Matrix<T> edges{{-inf, -inf}, {-inf, -9000}, {inf, 9000}, {quiet_nan<T>, 1}};
  BOOST_CHECK(same(el::logsumexp_rows(edges), Vector<T>{{-inf, -9000, inf, quiet_nan<T>}}));
  BOOST_CHECK(same(el::logsumexp_rows(Matrix<T>(1, 0)), Matrix<T>{{-inf}}));
  BOOST_CHECK(same(el::argmin_rows(edges), Vector<Index>{{0, 0, 1, 1}}));
  const el::GpuMatrix<T> g = edges;
  BOOST_CHECK(std::isnan(g.minCoeff()) && g.row(3).template maxCoeff<Eigen::PropagateNumbers>() == 1);
}

TEST_CASE(rows_are_gathered_and_summed_by_index) {
  for (const auto [rows, groups, cols] : {std::array<Index, 3>{0, 2, 3},
                                          {1, 1, 3},
                                          {50, 70, 9},
                                          {30'000, 3, 3},
                                          {30'000, 3, 10},
                                          {30'000, 5000, 5},
                                          {30'000, 20'000, 21}}) {
    const Matrix<float> a = (9 * gaussian<float>(rows, cols, 6)).array().round();
    std::mt19937 random(7);
    Eigen::VectorXi indices(rows);
    Matrix<float> sums = Matrix<float>::Zero(groups, cols);
    for (Index i = 0; i < rows; ++i) {
      indices(i) = static_cast<int>(std::min(random() % groups, random() % groups));
      for (Index j = 0; j < cols; ++j) sums(indices(i), j) += a(i, j);
    }
    Matrix<float> gathered(rows, cols);
    for (Index k = 0; k < gathered.size(); ++k) gathered(k) = sums(indices(k % rows), k / rows);
    const el::GpuMatrix<float> seen = el::scatter_add_rows(a, indices, groups);
    BOOST_CHECK(same(seen, sums) && same(el::gather_rows(seen, indices), gathered));
    BOOST_CHECK(same(el::scatter_add_rows(a.cast<double>(), indices, groups), sums.cast<double>()));
    const std::complex<float> turn(1, -2);
    BOOST_CHECK(same(el::scatter_add_rows(turn * a, indices, groups), turn * sums));
    BOOST_CHECK(same(el::gather_rows(seen.cast<Index>(), indices), gathered.cast<Index>()));
  }
}

/// The limit has room for the result and for the sums of one column, but not of several.
CPU_TEST_CASE(sums_by_index_make_do_with_little_memory) {
  constexpr Index groups = 100'000;
  const Matrix<float> a = gaussian<float>(3, 4, 1);
  in_context({0, nullptr, 3'000'000},
             [&] { BOOST_CHECK(same(el::scatter_add_rows(a, Eigen::Vector3i(0, 1, 2), groups).topRows(3), a)); });
}
