// What counts coefficients one after another does so in the storage order that Eigen's same expression has.
#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "test/syntax/both.hpp"

using namespace test;
using Complex = std::complex<double>;

namespace {

const Matrix<double> host = gaussian<double>(3, 3, 9);

/// Coefficient 1 is (1, 0) or (0, 1).
template <class... X>
void show_second(Results& results, int line, const X&... x) {
  (results.add(line, int{X::IsRowMajor}), ...);
  (results.add(line, x.eval()(1)), ...);
}
#define SHOW_SECOND(...) show_second(results, __LINE__, __VA_ARGS__)

}  // namespace

TEST_CASE(a_transpose_counts_along_its_rows) {
  el::GpuMatrix<double> a{{1, 2, 3}, {4, 5, 6}};
  const auto t = a.transpose();
  const Index second = Matrix<double>::IsRowMajor ? 3 : 1;
  BOOST_CHECK(t(second) == 4 && t.coeff(second) == 4 && t.array()(second) == 4 && t.eval()(second) == 4);
  CHECK_ERROR(t(6), ShapeError, "3 x 2");
  CHECK_ERROR(t(-1), ShapeError, "3 x 2");
  CHECK_ERROR(t.leftCols(0)(0), ShapeError, "3 x 0");
  static_assert(std::is_same_v<decltype(t.to_host()), Matrix<double>>);
}

TEST_CASE(views_and_steps_keep_eigens_order) {
  const auto text = [](Results& results, const auto& a, const auto& z) {
    const auto t = a.transpose();
    const auto x = a.array();
    const auto y = t.array();
    SHOW_SECOND(a, t, t.transpose(), a.adjoint(), z.adjoint(), z.adjoint().adjoint(), y, y.matrix(), t.topRows(2));
    SHOW_SECOND(t.template block<2, 2>(1, 0), t + a, a + t, host + t, host.transpose() + a, t - host, 2 * t, -t);
    SHOW_SECOND(y.abs(), 1 / y, t.cwiseInverse(), t.cwiseMax(a), t.template cast<float>(), z.transpose().imag());
    SHOW_SECOND(y > x, x > y, y<x, 0 < y, host.array() >= y, host.transpose().array()> x, t.conjugate());
    SHOW_SECOND((x > 0).select(y, y), (x > 0).select(y, x), (y > 0).select(x, y), (x > 0).select(1, y));
    SHOW_SECOND(a.row(0).replicate(2, 1), t.col(0).replicate(1, 2), t.replicate(2, 2), a.row(0).colwise().replicate(2));
    SHOW_SECOND(t.rowwise() + a.row(0), a.rowwise() + a.row(0), t.colwise() - a.col(0));
    SHOW(t(1), t(5), (t + t)(1), t.bottomRows(2)(2), t.reshaped(), t.template reshaped<Eigen::AutoOrder>());
    for (const double coefficient : t.template reshaped<Eigen::AutoOrder>()) SHOW(coefficient);
  };
  check_both_with_fallbacks(0, text, gaussian<double>(3, 3, 1), gaussian<Complex>(3, 3, 2));
}

TEST_CASE(products_and_solutions_keep_eigens_order) {
  const auto text = [](Results& results, auto a, const auto& z) {
    a.diagonal().array() += 9;
    const auto t = a.transpose();
    const auto d = a.col(0);
    SHOW_SECOND(t * t, a * t, a * a * t, t * (a * a), 2 * (a * a) * t, (a * a).transpose(), (a * a * t).transpose());
    SHOW_SECOND((z * z).adjoint(), d.asDiagonal() * t, t * d.asDiagonal(), (d.asDiagonal() * a).transpose());
    SHOW_SECOND(t.template triangularView<Eigen::Lower>() * a,
                t.template triangularView<Eigen::Lower>().toDenseMatrix());
    SHOW_SECOND(t.inverse(), a.llt().solve(t), t.partialPivLu().solve(a), a.llt().matrixU().toDenseMatrix());
    SHOW(a.template triangularView<Eigen::Lower>().solve(t).eval()(1),
         a.template triangularView<Eigen::Lower>().template solve<Eigen::OnTheRight>(a).eval()(1));
  };
  check_both_with_fallbacks(1e-13, text, gaussian<double>(3, 3, 1), gaussian<Complex>(3, 3, 2));
}

TEST_CASE(equal_extremes_are_found_in_eigens_order) {
  const auto text = [](Results& results, const auto& a) {
    Index i = 0;
    Index j = 0;
    a.maxCoeff(&i, &j);
    SHOW(i, j);
    a.transpose().maxCoeff(&i, &j);
    SHOW(i, j);
    (-a.transpose()).minCoeff(&i, &j);
    SHOW(i, j);
    a.row(0).maxCoeff(&i, &j);
    SHOW(i, j);
  };
  check_both(0, text, Matrix<double>{{0, 0, 7}, {7, 0, 0}});
}

TEST_CASE(resize_keeps_as_many_coefficients_in_order) {
  const auto text = [](Results& results, auto a) {
    const auto copy = a;
    auto t = a.transpose().eval();
    a.resize(3, 2);
    t.resize(2, 3);
    SHOW(a, t, copy);
    a.resize(1, 6);
    a *= 2;
    a.resize(6, 1);
    SHOW(a, copy);
  };
  check_both(0, text, Matrix<double>{{1, 2, 3}, {4, 5, 6}});

  el::GpuMatrix<double> g = gaussian<double>(40, 30, 3);
  if (!Matrix<double>::IsRowMajor) BOOST_CHECK(needs_at_most(0, [&] { g.resize(20, 60); }));
  const auto earlier = 2 * g.col(0);
  const Vector<double> expected = earlier;
  g.resize(60, 20);
  g.setOnes();
  BOOST_CHECK(same(earlier, expected));
  CHECK_ERROR(g.resize(-60, -20), ShapeError, "-60 x -20");
  CHECK_ERROR(el::GpuVector<double>(6).resize(3, 2), ShapeError, "3 x 2", "n x 1");
  g.resize(2, 2);
  BOOST_CHECK(same(g, Matrix<double>::Zero(2, 2)));
}
