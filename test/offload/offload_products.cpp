// Offloaded products and triangular solves, against long double.
#include "test/offload/offloaded.hpp"

using namespace test;
using Eigen::Lower;
using Eigen::Upper;

namespace {

constexpr Index m = 23;
constexpr Index k = 17;
constexpr Index n = 29;

/// Checks that `assign(c)` is one offloaded operation which turns `start` into `expected`.
template <class T, class Assign>
void check_result(const char* text, const Matrix<T>& start, const Exact& expected, const Assign& assign) {
  BOOST_TEST_CONTEXT(text) {
    Own<T> c = start;
    always([&] { assign(c); });
    BOOST_CHECK_EQUAL(el::stats().downloads, 1U);
    BOOST_CHECK_LE(scaled_error<T>(exact(c), expected, norm(expected)), product_limit);
  }
}
#define CHECK_RESULT(start, statement, expected) \
  check_result<T>(#statement, start, expected, [&](Own<T>& c) { statement; })

/// One triangle of a matrix, with `outside` elsewhere.
template <class T>
Matrix<T> triangle_of(Matrix<T> a, int mode, T outside = T(0)) {
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      if ((mode & Lower) != 0 ? i < j : i > j) a(i, j) = outside;
      if (i == j && (mode & (Eigen::UnitDiag | Eigen::ZeroDiag)) != 0)
        a(i, j) = outside != T(0) ? outside : (mode & Eigen::UnitDiag) != 0 ? T(1) : T(0);
    }
  }
  return a;
}

}  // namespace

FIELD_TEST_CASE(general_products_take_blocks_maps_and_both_orders) {
  const Matrix<T> start = gaussian<T>(m, n, 1);
  const Own<T> a = gaussian<T>(m, k, 2);
  const Other<T> b = gaussian<T>(k, n, 3);
  const Exact ab = times(exact(a), exact(b));
  const T s = gaussian<T>(1, 1, 4)(0);
  Own<T> around = Own<T>::Constant(m + 2, k + 3, quiet_nan<T>);
  around.block(1, 2, m, k) = a;
  const Stored<T> strided(b, true);

  CHECK_RESULT(Matrix<T>(), c = a * b, ab);
  CHECK_RESULT(start, c.noalias() += s * around.block(1, 2, m, k) * *strided,
               exact(start) + std::complex<long double>(s) * ab);
  CHECK_RESULT(start, c.transpose().noalias() -= b.adjoint() * a.transpose(),
               exact(start) - times(exact(a), exact(b).conjugate()));
  CHECK_RESULT(start, c = ((a + a) * b).cwiseProduct(start), 2 * ab.cwiseProduct(exact(start)));
  CHECK_RESULT(a, c = c.adjoint() * c, times(adjoint(exact(a)), exact(a)));
  BOOST_CHECK(moved(1, 1));  // The two factors are one upload.

  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  Exact every_other = exact(gaussian<T>(2 * m, n, 5));
  for (Index i = 0; i < m; ++i) every_other.row(2 * i) = ab.row(i);
  const auto rows_of = [](Own<T>& c) {
    return Eigen::Map<Matrix<T>, 0, Strides>(c.data(), m, n, Strides(c.colStride(), 2 * c.rowStride()));
  };
  CHECK_RESULT(gaussian<T>(2 * m, n, 5), rows_of(c).noalias() = a * b, every_other);
}

FIELD_TEST_CASE(structured_products_read_and_write_one_triangle) {
  const T nan = quiet_nan<T>;
  const Matrix<T> a = gaussian<T>(m, k, 1);
  const Own<T> b = gaussian<T>(k, n, 2);
  const Other<T> lower = triangle_of(a, Lower, nan);
  const Own<T> unit = triangle_of<T>(b, Eigen::UnitUpper, nan);
  CHECK_RESULT(a, c = lower.template triangularView<Lower>() * b, times(exact(triangle_of(a, Lower)), exact(b)));
  CHECK_RESULT(a, c = a * unit.template triangularView<Eigen::UnitUpper>(),
               times(exact(a), exact(triangle_of<T>(b, Eigen::UnitUpper))));
  CHECK_RESULT(a, c = -(lower.template triangularView<Eigen::StrictlyLower>() * b),
               -times(exact(triangle_of(a, Eigen::StrictlyLower)), exact(b)));

  const Matrix<T> square = gaussian<T>(k, k, 3);
  const Matrix<T> hermitian = square + square.adjoint();
  const Own<T> upper = triangle_of(hermitian, Upper, nan);
  CHECK_RESULT(a, c = upper.template selfadjointView<Upper>() * b, times(exact(hermitian), exact(b)));
  CHECK_RESULT(a, c = a * upper.template selfadjointView<Upper>(), times(exact(a), exact(hermitian)));

  const Exact gram = times(exact(b), adjoint(exact(b)));
  const Exact inside = exact(triangle_of<T>(Matrix<T>::Ones(k, k), Lower));
  CHECK_RESULT(square, c.template selfadjointView<Lower>().rankUpdate(b, -2),
               exact(square) - 2 * gram.cwiseProduct(inside));
  CHECK_RESULT(square, c.template triangularView<Upper>() += b * b.adjoint(),
               exact(square) + gram.cwiseProduct(inside.transpose()));
}

FIELD_TEST_CASE(triangular_solves_leave_a_small_residual) {
  const Matrix<T> a = gaussian<T>(m, m, 1) / Real<T>(m) + Matrix<T>::Identity(m, m) * Real<T>(2);
  const Other<T> lower = triangle_of<T>(a, Lower, quiet_nan<T>);
  const Own<T> unit = triangle_of<T>(a, Eigen::UnitLower, quiet_nan<T>);
  const Exact l = exact(triangle_of(a, Lower));
  const Exact u = adjoint(exact(triangle_of(a, Eigen::UnitLower)));
  const Exact x = exact(gaussian<T>(m, n, 2));
  const Matrix<T> left = rounded<T>(times(l, x));
  CHECK_RESULT(left, lower.template triangularView<Lower>().solveInPlace(c), x);
  CHECK_RESULT(rounded<T>(times(adjoint(x), u)),
               unit.adjoint().template triangularView<Eigen::UnitUpper>().template solveInPlace<Eigen::OnTheRight>(c),
               adjoint(x));
}

TEST_CASE(products_that_blas_would_get_wrong_keep_eigens_answer) {
  using M = Matrix<double>;
  M a = gaussian<double>(40, 40, 1);
  M b = gaussian<double>(40, 40, 2);
  const auto check = [](const std::function<M()>& text) {
    const M ours = always(text);
    BOOST_CHECK_EQUAL(el::stats().downloads, 0U);
    BOOST_CHECK(same(ours, text()));
  };
  check([&] { return M((2 * a).triangularView<Eigen::UnitLower>() * b); });
  b(39, 3) = infinity<double>;
  check([&] { return M(a.triangularView<Lower>() * b); });
  check([&] { return M(0 * a * b); });
  check([&] { return M(a.triangularView<Lower>().solve(b)); });
  a(5, 5) = 0;
  check([&] { return M(a.triangularView<Upper>().solve(a)); });
  check([&] { return M(a.leftCols(0) * b.topRows(0)); });
}
