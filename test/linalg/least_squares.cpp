// QR and lstsq.
#include <array>

#include "test/linalg/oracle.hpp"

using namespace test;
using Eigen::MatrixXf;

namespace {

constexpr std::array<Index, 2> shapes[] = {{0, 0}, {0, 3},  {3, 0},  {1, 1},   {2, 1},   {1, 3},
                                           {5, 5}, {10, 3}, {3, 10}, {50, 50}, {70, 55}, {50, 60}};

/// The gradient Aᴴ(B − A X), which is zero at a least-squares solution.
template <class T>
double gradient_residual(const Exact& a, const Exact& x, const Exact& b) {
  const long double scale = norm(adjoint(a)) * (norm(a) * norm(x) + norm(b)) * std::max(a.rows(), a.cols());
  return residual(times(adjoint(a), times(a, x)), times(adjoint(a), b), scale * precision<T>.epsilon);
}

/// Rows (1, t, 1 + t) for t = i mod 100.
template <class T>
Matrix<T> ramps(Index rows, Index cols) {
  Matrix<T> a(rows, cols);
  for (Index k = 0; k < a.size(); ++k) a(k) = static_cast<Real<T>>(k < rows ? 1 : k % rows % 100 + k / rows - 1);
  return a;
}

/// Fits 3 + 2 t.
template <class T>
void check_ramps(Index rows) {
  const Matrix<T> a = ramps<T>(rows, 3);
  const Matrix<T> b = T(3) * a.col(0) + T(2) * a.col(1);
  const long double scale = 100 * precision<T>.epsilon;  // The condition number is about 100.
  Index rank = 0;
  BOOST_TEST(residual(exact(el::lstsq(a.leftCols(2), b, {}, &rank)), Exact{{3}, {2}}, scale) < solver_limit);
  BOOST_TEST(rank == 2);
  BOOST_TEST(residual(3 * exact(el::lstsq(a, b, {}, &rank)), Exact{{4}, {1}, {5}}, 3 * scale) < solver_limit);
  BOOST_TEST(rank == 2);
}

}  // namespace

FIELD_TEST_CASE(qr_on_lapacks_matrices) {
  for (const auto& [m, n] : shapes) {
    bool by_rows = false;
    for (const Sample& sample : all_samples(m, n, precision<T>)) {
      BOOST_TEST_CONTEXT(sample.kind << ", " << m << " x " << n) {
        const Matrix<T> a = rounded<T>(sample.matrix);
        const el::QR<T> qr = el::qr(*Stored<T>(a, by_rows = !by_rows));
        const Exact q = exact(qr.matrixQ());
        const Exact r = exact(qr.matrixR());
        BOOST_CHECK(q.cols() == std::min(m, n) && r.isUpperTriangular(0));
        BOOST_TEST(residual(times(q, r), exact(a), norm(exact(a)) * m * precision<T>.epsilon) < solver_limit);
        BOOST_TEST(orthogonality(q, precision<T>) < solver_limit);
      }
    }
  }
}

FIELD_TEST_CASE(least_squares_on_lapacks_matrices) {
  for (const auto& [m, n] : shapes) {
    int orders = 0;
    for (const Sample& sample : all_samples(m, n, precision<T>)) {
      BOOST_TEST_CONTEXT(sample.kind << ", " << m << " x " << n) {
        const Matrix<T> a = rounded<T>(sample.matrix);
        const Matrix<T> b = gaussian<T>(m, 2, 1);
        ++orders;
        const Stored<T> matrix(a, orders % 2 == 1);
        const Stored<T> sides(b, orders / 2 % 2 == 1);
        BOOST_TEST(gradient_residual<T>(exact(a), exact(el::lstsq(*matrix, *sides)), exact(b)) < solver_limit);
        if (sample.kind == "condition 2" || sample.kind == "upper")
          BOOST_TEST(gradient_residual<T>(exact(a), exact(el::qr(*matrix).solve(*sides)), exact(b)) < solver_limit);
      }
    }
  }
}

/// For A = U S Vᴴ the pseudoinverse is the adjoint of U S⁺ Vᴴ.
FIELD_TEST_CASE(lstsq_has_the_least_norm) {
  const auto dropped = precision<T>.epsilon;
  for (const auto& [m, n] : {std::array<Index, 2>{40, 4}, {4, 40}, {30, 30}, {20, 35}}) {
    for (const long double last : {0.25L, dropped}) {
      const Matrix<T> a = rounded<T>(with_singular_values(m, n, {2, 1, 0.5, last}, precision<T>.complex));
      const Exact inverse =
          adjoint(with_singular_values(m, n, {0.5, 1, 2, last == dropped ? 0 : 1 / last}, precision<T>.complex));
      const Matrix<T> b = gaussian<T>(m, 3, 2);
      const Exact expected = times(inverse, exact(b));
      BOOST_TEST(residual(exact(el::lstsq(a, b)), expected, 64 * norm(expected) * precision<T>.epsilon) < solver_limit);
    }
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

TEST_CASE(a_dependent_column) {
  const MatrixXf a{{1, 0, 1}, {0, 1, 1}, {1, 1, 2}, {2, -1, 1}};
  BOOST_CHECK(el::lstsq(a, a.col(2)).to_host().isApprox(MatrixXf{{1}, {1}, {2}} / 3));
}

FIELD_TEST_CASE(tall_least_squares) {
  for (const Index rows : {1023, 1024, 100'000, 140'001}) {
    BOOST_TEST_CONTEXT(rows << " rows") { check_ramps<T>(rows); }
  }
}

TEST_CASE(a_million_rows) { check_ramps<float>(1'000'000); }

GPU_TEST_CASE(more_rows_than_cusolver_takes) {
  constexpr Index rows = 9'000'000;
  check_ramps<float>(rows);
  check_ramps<double>(rows);
  using Complex = std::complex<double>;
  const Matrix<Complex> a = ramps<Complex>(rows, 2) * Matrix<Complex>{{{1, 1}, {0, 1}}, {{0, 0}, {2, -1}}};
  const Vector<Complex> x{{{3, 1}, {2, 0}}};
  const el::QR<Complex> qr(a);
  BOOST_CHECK(qr.solve(a * x).to_host().isApprox(x, 1e-9));
  BOOST_CHECK((qr.matrixQ().to_host() * qr.matrixR().to_host()).isApprox(a, 1e-10));
}

/// The solution of least norm lies in the span of the rows, so Aᴴ y is that of A x = A Aᴴ y.
FIELD_TEST_CASE(wide_least_squares) {
  const Matrix<T> a = ramps<T>(140'000, 3).adjoint();
  const Exact x = times(adjoint(exact(a)), Exact{{50, 0}, {-1, 1}, {0, 0}});
  const Matrix<T> b = rounded<T>(times(exact(a), x));
  Index rank = 0;
  BOOST_TEST(residual(exact(el::lstsq(a, b, {}, &rank)), x, 100 * norm(x) * precision<T>.epsilon) < solver_limit);
  BOOST_TEST(rank == 2);
}

/// Enough columns for single precision to stay single, and rows for a tree. The last column repeats the first.
REAL_TEST_CASE(a_tall_matrix_of_many_columns) {
  Matrix<T> a = gaussian<T>(el::backend() == el::Backend::cpu ? 6000 : 200'000, 70, 3);
  a.col(0).setConstant(T(0.1));
  a.col(69) = a.col(0);
  Index rank = 0;
  const Vector<T> x = el::lstsq(a, a.col(0), {}, &rank);
  BOOST_TEST(rank == 69);
  BOOST_CHECK(x.isApprox((Vector<T>::Unit(70, 0) + Vector<T>::Unit(70, 69)) / 2, 100 * precision<T>.epsilon));
}

FIELD_TEST_CASE(qr_and_lstsq_of_degenerate_matrices) {
  for (const Index n : swept_sizes()) {
    for (const Index m : {n, 3 * n}) {
      for (const Sample& sample : degenerate_samples(m, n, precision<T>)) {
        BOOST_TEST_CONTEXT(sample.kind << ", " << m << " x " << n) {
          const Matrix<T> a = rounded<T>(sample.matrix);
          const el::QR<T> qr(a);
          const Exact q = exact(qr.matrixQ());
          BOOST_TEST(residual(times(q, exact(qr.matrixR())), exact(a), norm(exact(a)) * m * precision<T>.epsilon) <
                     solver_limit);
          BOOST_TEST(orthogonality(q, precision<T>) < solver_limit);
          const Matrix<T> b = gaussian<T>(m, 1, 1);
          Index rank = 0;
          BOOST_TEST(gradient_residual<T>(exact(a), exact(el::lstsq(a, b, {}, &rank)), exact(b)) < solver_limit);
          if (sample.kind == "ones" || sample.kind == "tenths") BOOST_TEST(rank == 1);
        }
      }
    }
  }
}

TEST_CASE(the_caller_chooses_the_cutoff_and_learns_the_rank) {
  const MatrixXf a{{4, 0, 0}, {0, 0x1p-8F, 0}, {0, 0, 0x1p-30F}, {0, 0, 0}};
  const MatrixXf b = a.rowwise().sum();
  Index rank = -1;
  BOOST_CHECK(el::lstsq(a, b, {}, &rank).to_host().isApprox(MatrixXf{{1}, {1}, {0}}) && rank == 2);
  BOOST_CHECK(el::lstsq(a, b, 0, &rank).to_host().isApprox(MatrixXf{{1}, {1}, {1}}) && rank == 3);
  BOOST_CHECK(el::lstsq(a, b, 0.01, &rank).to_host().isApprox(MatrixXf{{1}, {0}, {0}}) && rank == 1);
  BOOST_CHECK(el::lstsq(a, MatrixXf(4, 0), {}, &rank).rows() == 3 && rank == 2);
  BOOST_CHECK(el::lstsq(a.transpose(), MatrixXf(3, 0), 0, &rank).rows() == 4 && rank == 3);
  BOOST_CHECK(same(el::lstsq(0 * a, b, 0, &rank), MatrixXf::Zero(3, 1)) && rank == 0);
  rank = -1;
  BOOST_CHECK(el::lstsq(MatrixXf(4, 0), b, {}, &rank).rows() == 0 && rank == 0);
  CHECK_ERROR(el::lstsq(a, b, -1), ArgumentError, "lstsq", "cutoff is -1");
  CHECK_ERROR(el::lstsq(a, b, quiet_nan<double>), ArgumentError, "cutoff");
}

TEST_CASE(columns_of_very_different_sizes) {
  const MatrixXf a{{1e10F, 1e-10F}, {2e10F, -1e-10F}, {3e10F, 2e-10F}};
  const Eigen::Vector2f x = el::qr(a).solve(Eigen::Vector3f(3, 1, 5));
  BOOST_CHECK(Eigen::Vector2f(x[0] * 1e10F, x[1] / 1e10F).isApprox(Eigen::Vector2f(60, 68) / 59));
  const MatrixXf wide{{0x1p80F, 0x1p-80F}};
  BOOST_CHECK(same(el::qr(MatrixXf(wide.row(0).asDiagonal())).solve(wide.transpose()), MatrixXf::Ones(2, 1)));
  BOOST_CHECK(same(el::lstsq(MatrixXf::Ones(1, 1), wide), wide));
}

TEST_CASE(least_squares_failures) {
  const MatrixXf ones = MatrixXf::Ones(3, 1);
  const el::QR<float> flat = el::GpuMatrix<float>(3, 2).householderQr();
  BOOST_CHECK(flat.info() == Eigen::NumericalIssue && el::qr(ones).info() == Eigen::Success);
  CHECK_ERROR(flat.solve(ones), NumericalError, "pivot 0");
  CHECK_ERROR(el::qr(quiet_nan<float> * ones).matrixQ(), NumericalError, "not finite");
  CHECK_ERROR(el::lstsq(quiet_nan<float> * ones, ones), NumericalError, "lstsq", "of A");
  CHECK_ERROR(el::lstsq(ones, quiet_nan<float> * ones), NumericalError, "lstsq", "of B");
  el::reset_stats();
  CHECK_ERROR(el::lstsq(ones, ones.transpose()), ShapeError, "3 x 1", "1 x 3");
  BOOST_CHECK(moved(0, 0));
}
