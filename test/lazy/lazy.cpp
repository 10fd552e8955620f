// lazy_cdist against the stored distances, which the other suites hold to the oracle, reduced in long double.
#include <array>
#include <cmath>

#include "test/distance/oracle.hpp"
#include "test/syntax/both.hpp"
#include "test/tensor/hostile.hpp"

using namespace test;
using el::Metric;

namespace {

/// The sum of `term(i, j)` over each row of a matrix.
template <class T>
Vector<T> exact_sums(const Matrix<T>& d, const std::function<long double(long double, Index)>& term) {
  Vector<T> sums(d.rows());
  for (Index i = 0; i < d.rows(); ++i) {
    long double sum = 0;
    for (Index j = 0; j < d.cols(); ++j) sum += term(d(i, j), j);
    sums(i) = static_cast<T>(sum);
  }
  return sums;
}

template <class T>
boost::test_tools::assertion_result each_near(const Vector<T>& seen, const Vector<T>& exact) {
  boost::test_tools::assertion_result result(false);
  if (seen.size() != exact.size()) return result;
  for (Index i = 0; i < seen.size(); ++i) {
    if (seen(i) == exact(i) || (std::isnan(seen(i)) && std::isnan(exact(i)))) continue;
    if (std::abs(seen(i) - exact(i)) <= promised<T> * std::abs(exact(i))) continue;
    result.message() << "entry " << i << " is " << seen(i) << ", not " << exact(i);
    return result;
  }
  return true;
}

/// The reductions that kernel methods use. `exact` says that the distances must have the stored bits.
template <class T>
void check_consumers(const Matrix<T>& x, const Matrix<T>& y, const Metric& metric, bool exact = true) {
  const Matrix<T> d = el::cdist(x, y, metric.direct());
  const auto lazy = el::lazy_cdist(x, y, metric);
  const Vector<T> w = gaussian<T>(y.rows(), 1, 7).cwiseAbs();
  const T width = std::isnormal(d(1, 7)) ? d(1, 7) : 1;
  BOOST_TEST_CONTEXT(metric.name() << ", " << x.rows() << " x " << y.rows() << ", d = " << x.cols()) {
    BOOST_CHECK(each_near<T>(lazy.rowwise().sum(), exact_sums(d, [](long double v, Index) { return v; })));
    BOOST_CHECK(each_near<T>(lazy.colwise().sum().transpose(),
                             exact_sums<T>(d.transpose(), [](long double v, Index) { return v; })));
    // An exponential magnifies a distance's error by its argument, so that is bounded.
    const auto bounded = lazy.array().min(2 * width);
    const auto bound = [&](long double v) { return std::min<long double>(v, 2 * width); };
    BOOST_CHECK(each_near<T>((-bounded / width).exp().matrix() * w, exact_sums(d, [&](long double v, Index j) {
                               return std::exp(-bound(v) / width) * w(j);
                             })));
    const Vector<T> terms =
        exact_sums(d, [&](long double v, Index j) { return std::exp(3 - bound(v) / width + w(j)); });
    BOOST_CHECK(
        each_near<T>(el::logsumexp_rows((3 - bounded / width).rowwise() + w.transpose().array()), terms.array().log()));
    const T furthest = d.array().isFinite().select(d, 0).maxCoeff() + 1;
    const auto gaussian_term = [&](long double v, Index j) { return 3 * std::exp(1 - v / furthest) * w(j); };
    if (std::isnormal(1 / furthest / 2))
      BOOST_CHECK(each_near<T>(3 * (1 - lazy.array() / furthest).exp().matrix() * w, exact_sums(d, gaussian_term)));
    const el::GpuMatrix<T> stored = d;
    BOOST_CHECK(each_near<T>(lazy.rowwise().minCoeff(), stored.rowwise().minCoeff()));
    if (exact) BOOST_CHECK(same(el::argmin_rows(lazy), el::argmin_rows(stored)));
  }
}

}  // namespace

REAL_TEST_CASE(every_metric_is_consumed) {
  const Matrix<T> x = positive_noise<T>(70, 5, 1);
  const Matrix<T> y = positive_noise<T>(131, 5, 2);
  const Matrix<T> many = positive_noise<T>(1200, 5, 3);
  for (const Metric& metric : each_kernel(5)) {
    BOOST_CHECK(same(el::lazy_cdist(x, y, metric), el::cdist(x, y, metric)));
    BOOST_CHECK(same(el::lazy_cdist(x, y, metric).diagonal(2), el::cdist(x, y, metric).diagonal(2)));
    check_consumers(x, y, metric);
    const Vector<T> furthest = el::cdist(x, many, metric).rowwise().maxCoeff();
    in_context({0, nullptr, 50'000 * sizeof(T)},
               [&] { BOOST_CHECK(same(el::lazy_cdist(x, many, metric).rowwise().maxCoeff(), furthest)); });
  }
}

REAL_TEST_CASE(shapes_and_hostile_points) {
  unsigned seed = 0;
  for (const auto& [n, m, d] :
       {std::array<Index, 3>{2, 3000, 2}, {3000, 9, 1}, {1100, 77, 8}, {129, 1100, 16}, {200, 65, 32}})
    check_consumers(gaussian<T>(n, d, 1), gaussian<T>(m, d, 2), Metric::sqeuclidean());
  for (const Hostile kind : hostile_kinds) {
    const Matrix<T> x = hostile<T>(kind, 1030, 3, seed);
    check_consumers<T>(x, x.topRows(70), ++seed % 3 == 0 ? Metric::cosine() : Metric::euclidean());
  }
}

/// One text on stored distances and on lazy ones: with all the memory, and with room for a twentieth of them.
REAL_TEST_CASE(expressions_stay_lazy) {
  const el::GpuMatrix<T> x = (4 * gaussian<T>(900, 3, 3)).array().round();
  const el::GpuMatrix<T> y = x.topRows(700);
  const el::GpuMatrix<T> b = gaussian<T>(700, 6, 4);
  const Vector<Index> rows{{899, 0, 5, 5}};
  const el::GpuVector<Index> groups = (x.col(0).array() > 0).template cast<Index>();
  const auto text = [&](Results& results, const auto& d) {
    const auto a = d.array();
    const auto k = (-a / 50).exp().matrix();
    const auto square = k.topRows(700);
    Index i = 0;
    Index j = 0;
    SHOW(d.sum(), k.mean(), d.maxCoeff(&i, &j), d.transpose().norm(), (a < 9).count(), d.allFinite(), k.trace());
    SHOW(i, j, el::asum(k), el::norm(k), el::dot(k, d), el::argmax_rows(d.transpose()));
    SHOW(((1 + a.sqrt()) * (-a.sqrt()).exp()).rowwise().sum(), (a > 20).select(a, 1 / (a + 1)).colwise().mean());
    SHOW((d.colwise() - d.col(3)).rowwise().minCoeff(), (square - square.transpose()).cwiseAbs().sum());
    SHOW(el::logsumexp_rows((b.col(1).transpose().replicate(900, 1) - d) / 7),
         (k.rowwise() - b.col(0).transpose()).sum());
    SHOW(((b.col(1).transpose().replicate(900, 1) - d).array() / 9 + 2).exp().rowwise().sum(),
         el::logsumexp_rows(0.5 * (d.rowwise() - b.col(2).transpose())));
    SHOW(d.template cast<double>().colwise().sum(), d.block(5, 3, 30, 40).transpose(), d.row(4), d.diagonal(-1));
    SHOW(k * b.col(0), k * b.leftCols(3), -2 * k * b, x.transpose() * k, el::matmul(k, b), k.row(1) * b);
    SHOW(k.topRows(3) * square.leftCols(20), b.col(2).asDiagonal() * square * b.col(3));
    SHOW(el::gather_rows(k, rows), el::gather_rows(d.leftCols(9), groups), el::scatter_add_rows(k, groups, 2));
    el::GpuMatrix<T> c = x;
    c -= k * y;
    c.col(0) += d.col(1);
    SHOW(c);
  };
  Results expected;
  text(expected, el::cdist(x, y, Metric::sqeuclidean()));
  for (const std::size_t limit : {std::size_t{0}, 80'000 * sizeof(T)}) {
    Results seen;
    in_context({0, nullptr, limit, true}, [&] { text(seen, el::lazy_cdist(x, y, Metric::sqeuclidean())); });
    seen.check_against(expected, promised<T>);
  }
}

REAL_TEST_CASE(assigning_stores_them) {
  el::GpuMatrix<T> x = gaussian<T>(1500, 2, 5);
  const auto lazy = el::lazy_cdist(x, x, Metric::seuclidean());
  const el::GpuMatrix<T> d = el::cdist(x, x, Metric::seuclidean());
  x.setZero();
  el::GpuMatrix<T> k(1500, 1500);
  BOOST_CHECK(needs_at_most(1 << 16, [&] { k = (-lazy.array()).exp() * lazy.array(); }));
  BOOST_CHECK(same(k, (-d.array()).exp() * d.array()));
  k = d;
  k.transpose() -= lazy;
  BOOST_CHECK(k.norm() == 0 && same(lazy + lazy.transpose(), 2 * d));
  in_context({}, [&] { BOOST_CHECK(same(lazy.row(7), d.row(7))); });
  BOOST_CHECK(same(el::lazy_cdist(Matrix<T>(0, 2), x).colwise().sum(), Matrix<T>::Zero(1, 1500)));
  BOOST_CHECK(same(el::lazy_cdist(Matrix<T>(99, 0), Matrix<T>(99, 0)).rowwise().sum(), Vector<T>::Zero(99)));
}

TEST_CASE(a_million_terms_keep_their_accuracy) {
  constexpr Index m = 1'000'000;
  const Index n = el::backend() == el::Backend::cuda ? 100 : 3;
  const auto tenths = el::lazy_cdist(Matrix<float>::Zero(n, 1), Matrix<float>::Constant(m, 1, 0.1F));
  const Vector<float> exact = Vector<float>::Constant(n, 100'000);
  BOOST_CHECK(each_near<float>(tenths.rowwise().sum(), exact));
  for (const Index columns : {2, 5})
    BOOST_CHECK(each_near<float>((tenths * el::GpuMatrix<float>::Ones(m, columns)).eval().col(1), exact));

  const auto noise = el::lazy_cdist(gaussian<float>(300, 3, 6), gaussian<float>(9000, 3, 7));
  BOOST_CHECK(noise.sum() == noise.sum() && same(noise.rowwise().norm(), noise.rowwise().norm()));
}

TEST_CASE(what_cannot_be_stored_is_refused_at_once) {
  const el::GpuMatrix<float> x = Vector<float>::LinSpaced(1'000'000, 0, 999'999);
  const auto d = el::lazy_cdist(x, x);
  el::GpuMatrix<float> kept = x;
  Matrix<float> host = Matrix<float>::Ones(2, 2);
  el::reset_stats();
  CHECK_ERROR(kept = d.array().exp(), OutOfMemory, "1000000 x 1000000");
  CHECK_ERROR(host = d, OutOfMemory, "1000000 x 1000000");
  CHECK_ERROR(d.to_host(), OutOfMemory, "1000000 x 1000000");
  CHECK_ERROR(d.prod(), OutOfMemory, "1000000 x 1000000");
  BOOST_CHECK(kept.rows() == x.rows() && host.size() == 4 && el::stats().downloads == 0);

  BOOST_CHECK(d.block(10, 0, 2, 2).redux(std::multiplies<float>()) == 10 * 11 * 9 * 10 && d(999'999, 1) == 999'998);
  BOOST_TEST(el::stats().bytes_downloaded == 5 * sizeof(float));
  const auto few = el::lazy_cdist(x.topRows(9), x.topRows(9));
  el::reset_stats();
  BOOST_CHECK(few(0, 8) == 8 && few(3, 1) == 2 && moved(0, 1, 1));

  CHECK_ERROR(el::lazy_cdist(x, x.transpose()), ShapeError, "lazy_cdist", "1 columns");
  CHECK_ERROR(el::lazy_cdist(host, host, Metric::seuclidean()), NumericalError, "lazy_cdist", "zero variance");
  CHECK_ERROR(d * host, ShapeError, "1000000 x 1000000", "2 x 2");
}

TEST_CASE(memory_grows_with_the_points) {
  const Index n = el::backend() == el::Backend::cuda ? 60'000 : 6000;
  const el::GpuMatrix<float> x = gaussian<float>(n, 2, 8);
  for (const Metric& metric : {Metric::euclidean(), Metric::canberra()})
    BOOST_CHECK(needs_at_most(1200 * n, [&] { el::argmax_rows(el::lazy_cdist(x, x, metric)); }));
}

GPU_TEST_CASE(tensor_cores_feed_reductions) {
  if (!card_has(Tier::split_half)) return;
  const std::array metrics{Metric::euclidean(), Metric::sqeuclidean(), Metric::correlation()};
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    const Matrix<float> x = hostile<float>(kind, 333, 37 + 9 * seed, seed);
    const Metric& metric = metrics[seed++ % metrics.size()];
    for (const int way : {0, 1, 2, 3}) {
      BOOST_TEST_CONTEXT("data of kind " << static_cast<int>(kind) << ", way " << way) {
        const auto outcome = outcome_of({true, way % 2 == 1, Tier::split_half, way >= 2},
                                        [&] { check_consumers<float>(x.topRows(150), x, metric, false); });
        BOOST_CHECK(outcome && outcome->split == (way >= 2));
        if (card_has(Tier::full_double))
          with_paths({true, way % 2 == 1, Tier::full_double, way >= 2},
                     [&] { check_consumers<float>(x.topRows(150), x, metric, false); });
      }
    }
  }

  // Several bands of x, and several blocks of the grid to each point of y, with nothing forced.
  const el::GpuMatrix<float> x = gaussian<float>(50'001, 100, 9);
  for (const Index n : {1000, 50'001}) {
    const auto lazy = el::lazy_cdist(x.topRows(n), x);
    const Vector<float> direct = el::lazy_cdist(x.topRows(n), x, Metric::euclidean().direct()).rowwise().sum();
    BOOST_CHECK(outcome_of({}, [&] { BOOST_CHECK(each_near<float>(lazy.rowwise().sum(), direct)); }).has_value());
    BOOST_CHECK(same(el::argmin_rows(lazy), Vector<Index>::LinSpaced(n, 0, n - 1)) && lazy.minCoeff() == 0);
    BOOST_TEST(std::abs(lazy.sum() / direct.cast<double>().sum() - 1) < 1e-6);
    BOOST_CHECK(same(lazy.rowwise().sum(), lazy.rowwise().sum()));
  }
}
