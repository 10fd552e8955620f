// Square systems.
#include <array>

#include "test/linalg/oracle.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::MatrixXf;

namespace {

template <class T>
double solve_residual(const Exact& a, const Exact& x, const Exact& b) {
  return residual(times(a, x), b, norm(a) * norm(x) * precision<T>.epsilon);
}

template <class T>
double inverse_residual(const Exact& a, const Exact& inverse) {
  return solve_residual<T>(a, inverse, Exact::Identity(a.rows(), a.rows())) /
         static_cast<double>(std::max<Index>(a.rows(), 1));
}

/// What a solver that reads the lower triangle must not depend on.
template <class T>
Matrix<T> with_nan_above(Matrix<T> a) {
  for (Index j = 0; j < a.cols(); ++j) {
    a.col(j).head(j).setConstant(quiet_nan<T>);
    if constexpr (Eigen::NumTraits<T>::IsComplex) a(j, j).imag(quiet_nan<T>);
  }
  return a;
}

template <class T>
void check_solve(const Sample& sample, bool definite) {
  const Matrix<T> a = rounded<T>(sample.matrix);
  const Index n = a.rows();
  BOOST_TEST_CONTEXT(sample.kind << ", n = " << n) {
    for (const int orders : {0, 1, 2, 3}) {
      const Matrix<T> b = rounded<T>(times(exact(a), exact(gaussian<T>(n, orders % 3 == 0 ? 1 : 3, 1))));
      const Stored<T> matrix(definite ? with_nan_above(a) : a, orders % 2 == 1);
      const Stored<T> sides(b, orders / 2 == 1);
      const el::GpuMatrix<T> x = definite ? el::solve_spd(*matrix, *sides) : el::solve(*matrix, *sides);
      BOOST_TEST(solve_residual<T>(exact(a), exact(x), exact(b)) < solver_limit);
    }
  }
}

/// Wilkinson's matrix, whose last column doubles at each step of LU. It is well conditioned, with determinant 2ⁿ⁻¹.
template <class T>
Matrix<T> growth_matrix(Index n) {
  Matrix<T> a = Matrix<T>::Identity(n, n);
  for (Index j = 0; j < n; ++j) a.col(j).tail(n - 1 - j).setConstant(T(-1));
  a.col(n - 1).setOnes();
  return a;
}

}  // namespace

FIELD_TEST_CASE(solve_on_lapacks_matrices) {
  for (const Index n : small_sizes) {
    for (const Sample& sample : full_rank_samples(n, n, precision<T>)) {
      check_solve<T>(sample, false);
      const Matrix<T> a = rounded<T>(sample.matrix);
      BOOST_TEST(inverse_residual<T>(exact(a), exact(el::inverse(*Stored<T>(a, n % 2 == 1)))) < solver_limit);
    }
  }
  check_solve<T>({"blocked", exact(gaussian<T>(300, 300, 2))}, false);
}

FIELD_TEST_CASE(solve_spd_on_lapacks_matrices) {
  for (const Index n : {0, 1, 2, 3, 5, 10, 50, 80, 128}) {
    for (const Sample& sample : definite_samples(n, precision<T>)) check_solve<T>(sample, true);
  }
}

FIELD_TEST_CASE(factor_objects_are_reusable) {
  for (const Index n : {0, 1, 5, 70}) {
    const Matrix<T> a = rounded<T>(definite_samples(n, precision<T>)[3].matrix);
    const el::GpuMatrix<T> g = a;
    const Vector<T> b = gaussian<T>(n, 1, 3);
    const el::LLT<T> llt = el::llt(with_nan_above(a));
    const el::LU<T> lu = g.partialPivLu();
    BOOST_CHECK(llt.info() == Eigen::Success && lu.info() == Eigen::Success);
    el::GpuVector<T> by_halves = llt.matrixL().solve(b);
    llt.matrixL().adjoint().solveInPlace(by_halves);
    for (const el::GpuVector<T>& x : {llt.solve(b), lu.solve(b), g.llt().solve(b), by_halves})
      BOOST_TEST(solve_residual<T>(exact(a), exact(x), exact(b)) < solver_limit);
    for (const Exact& inverse : {exact(llt.inverse()), exact(lu.inverse()), exact(g.inverse())})
      BOOST_TEST(inverse_residual<T>(exact(a), inverse) < solver_limit);

    const Matrix<T> l = llt.matrixL();
    BOOST_CHECK(l.isLowerTriangular(0) && same(llt.matrixU(), l.adjoint()));
    BOOST_TEST(residual(exact(llt.matrixL() * llt.matrixU()), exact(a), n * precision<T>.epsilon) < solver_limit);
    BOOST_TEST(solve_residual<T>(exact(l.conjugate()), exact(llt.matrixU().transpose().solve(b)), exact(b)) <
               solver_limit);

    // The eigenvalues fall from 1 to 1/2 in equal ratios.
    const long double log_determinant = n < 2 ? 0 : -std::log(2.0L) * n / 2;
    const long double tolerance = solver_limit * n * precision<T>.epsilon;
    BOOST_TEST(std::abs(llt.logDeterminant() - log_determinant) <= tolerance);
    BOOST_TEST(std::abs(Exact::Scalar(lu.determinant()) / std::exp(log_determinant) - 1.0L) <= tolerance);
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

FIELD_TEST_CASE(batches_solve_member_by_member) {
  for (const auto& [count, n] : {std::array<Index, 2>{7, 1}, {40, 5}, {3, 50}, {2, 130}, {2, 270}}) {
    std::vector<Matrix<T>> general;
    std::vector<Matrix<T>> definite;
    std::vector<Matrix<T>> lower;
    for (unsigned k = 0; k < count; ++k) {
      general.push_back(gaussian<T>(n, n, k));
      definite.push_back(general.back() + general.back().adjoint());
      definite.back().diagonal().array() += T(Real<T>(4 * n + 8));
      lower.push_back(with_nan_above(definite.back()));
    }
    const auto b = el::GpuBatch<T>::from_stacked(gaussian<T>(count * n, 2, 4), count);
    const el::GpuBatch<T> by_lu = el::solve(el::GpuBatch<T>(general), b);
    const el::GpuBatch<T> by_cholesky = el::solve_spd(el::GpuBatch<T>(lower), b);
    const el::GpuBatch<T> one_a = el::solve_spd(el::GpuBatch<T>::from_stacked(lower[0], 1), b);
    const el::GpuBatch<T> one_b = el::solve(el::GpuBatch<T>(general), b[0].col(1));
    for (unsigned k = 0; k < count; ++k) {
      BOOST_TEST(solve_residual<T>(exact(general[k]), exact(by_lu[k]), exact(b[k])) < solver_limit);
      BOOST_TEST(solve_residual<T>(exact(definite[k]), exact(by_cholesky[k]), exact(b[k])) < solver_limit);
      BOOST_TEST(solve_residual<T>(exact(definite[0]), exact(one_a[k]), exact(b[k])) < solver_limit);
      BOOST_TEST(solve_residual<T>(exact(general[k]), exact(one_b[k]), exact(b[0].col(1))) < solver_limit);
    }
  }
}

FIELD_TEST_CASE(batches_at_the_limits_of_the_range) {
  const std::vector<Sample> samples = definite_samples(10, precision<T>);
  std::vector<Matrix<T>> members;
  members.reserve(samples.size());
  for (const Sample& sample : samples) members.push_back(rounded<T>(sample.matrix));
  const el::GpuBatch<T> a(members);
  for (const el::GpuBatch<T>& x : {el::solve(a, a), el::solve_spd(a, a)}) {
    for (Index k = 0; k < a.size(); ++k)
      BOOST_TEST(solve_residual<T>(exact(a[k]), exact(x[k]), exact(a[k])) < solver_limit);
  }
}

FIELD_TEST_CASE(growth_in_lu_is_survived) {
  for (const Index n : {20, 61, 100, 140}) {  // The last overflows a float.
    BOOST_TEST_CONTEXT("n = " << n) {
      Matrix<T> a = growth_matrix<T>(n);
      check_solve<T>({"growth", exact(a)}, false);
      const T factor = gaussian<T>(1, 1, 1)(0);
      a.col(0) *= factor;
      a *= Real<T>(0.5);
      const Matrix<T> b = gaussian<T>(n, 2, 1);
      const el::LU<T> lu(a);
      BOOST_TEST(solve_residual<T>(exact(a), exact(lu.solve(b)), exact(b)) < solver_limit);
      BOOST_TEST(inverse_residual<T>(exact(a), exact(el::inverse(a))) < solver_limit);
      BOOST_TEST(std::abs(lu.determinant() / factor - Real<T>(0.5)) < solver_limit * n * precision<T>.epsilon);

      const std::vector<Matrix<T>> members{gaussian<T>(n, n, 2), a, gaussian<T>(n, n, 3), growth_matrix<T>(n)};
      const auto sides = el::GpuBatch<T>::from_stacked(gaussian<T>(4 * n, 2, 4), 4);
      const el::GpuBatch<T> each = el::solve(el::GpuBatch<T>(members), sides);
      const el::GpuBatch<T> one_a = el::solve(a, sides);
      const el::GpuBatch<T> one_b = el::solve(el::GpuBatch<T>(members), b);
      for (unsigned k = 0; k < 4; ++k) {
        BOOST_TEST(solve_residual<T>(exact(members[k]), exact(each[k]), exact(sides[k])) < solver_limit);
        BOOST_TEST(solve_residual<T>(exact(a), exact(one_a[k]), exact(sides[k])) < solver_limit);
        BOOST_TEST(solve_residual<T>(exact(members[k]), exact(one_b[k]), exact(b)) < solver_limit);
      }
    }
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

/// Two columns grow alike, until their difference is rounded away and the last pivot is exactly zero.
TEST_CASE(growth_does_not_make_a_matrix_singular) {
  constexpr Index n = 70;
  MatrixXd a = growth_matrix<double>(n);
  a.col(n - 2).setOnes();
  a(n - 1, n - 2) = 2;
  const MatrixXd b = gaussian<double>(n, 1, 1);
  BOOST_TEST(solve_residual<double>(exact(a), exact(el::solve(a, b)), exact(b)) < solver_limit);
  BOOST_TEST(std::abs(el::lu(a).determinant() / std::ldexp(-1.0, n - 2) - 1) < 1e-12);
  const MatrixXd ones = MatrixXd::Ones(n, n);
  CHECK_ERROR(el::solve(el::GpuBatch<double>(std::vector{a, ones}), b), NumericalError, "member 1", "pivot 1");
}

TEST_CASE(a_pivot_that_overflows_does_not_stop_a_solution) {
  const MatrixXf a{{3e38F, 3e38F}, {-3e38F, 3e38F}};
  BOOST_CHECK(el::solve(a, MatrixXf{{3e38F}, {0}}).to_host().isApprox(MatrixXf{{0.5F}, {0.5F}}));
}

/// At a size at which the libraries would use tensor cores, if NVIDIA_TF32_OVERRIDE could make them.
GPU_TEST_CASE(solvers_keep_single_precision) {
  for (const auto& [count, n] : {std::array<Index, 2>{1, 2048}, {16, 256}}) {
    MatrixXf a = gaussian<float>(n, n, 1);
    a = (a + a.transpose() + 5 * std::sqrt(n) * MatrixXf::Identity(n, n)).eval();  // Its condition is below 4.
    const MatrixXf x = gaussian<float>(n, 64, 2);
    const MatrixXf b = (a.cast<double>() * x.cast<double>()).cast<float>();
    const auto batch = el::GpuBatch<float>::from_stacked(a.replicate(count, 1), count);
    const auto error = [&](const MatrixXf& found) { return (found - x).norm() / x.norm(); };
    BOOST_TEST(error(el::solve(batch, b)[count - 1]) < 5e-6);
    BOOST_TEST(error(el::solve_spd(batch, b)[count - 1]) < 5e-6);
    BOOST_TEST(error(el::lstsq(a, b)) < 5e-6);
    BOOST_TEST(error(el::lu(a).solve(b)) < 5e-6);
    const el::QR<float> qr(a);
    BOOST_TEST(error(qr.matrixR().triangularView<Eigen::Upper>().solve(qr.matrixQ().transpose() * b)) < 5e-6);
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

TEST_CASE(batches_past_a_grids_limit) {
  constexpr Index count = 70'000;
  MatrixXd stacked = MatrixXd{{4, 0}, {0, 16}}.replicate(count, 1);
  const MatrixXd b{{4}, {32}};
  const MatrixXd expected = MatrixXd{{1}, {2}}.replicate(count, 1);
  BOOST_CHECK(same(el::solve(el::GpuBatch<double>::from_stacked(stacked, count), b).stacked(), expected));
  BOOST_CHECK(same(el::solve_spd(el::GpuBatch<double>::from_stacked(stacked, count), b).stacked(), expected));
  stacked(2 * 69'000 + 1, 1) = 0;
  const auto singular = el::GpuBatch<double>::from_stacked(stacked, count);
  CHECK_ERROR(el::solve(singular, b), NumericalError, "member 69000", "pivot 1");
  CHECK_ERROR(el::solve_spd(singular, b), NumericalError, "member 69000", "pivot 1");
}

TEST_CASE(known_solutions_and_determinants) {
  const MatrixXf a{{4, quiet_nan<float>}, {2, 5}};
  BOOST_CHECK(same(el::solve_spd(a, MatrixXf{{6}, {7}}), MatrixXf::Ones(2, 1)));
  BOOST_CHECK(same(el::solve_spd(RowMatrix<float>(a), MatrixXf{{6}, {7}}), MatrixXf::Ones(2, 1)));
  BOOST_TEST(el::lu(MatrixXf{{1, 2}, {2, 4}}).determinant() == 0);
  BOOST_TEST(el::GpuMatrix<float>(MatrixXf{{0, 2}, {3, 0}}).determinant() == -6);
  const Eigen::VectorXf wide{{0x1p100F, 0x1p100F, 0x1p-100F, 0x1p-100F}};
  BOOST_TEST(el::lu(MatrixXf(wide.asDiagonal())).determinant() == 1);
  BOOST_CHECK(same(el::solve(MatrixXf(wide.asDiagonal()), wide), MatrixXf::Ones(4, 1)));
}

TEST_CASE(failures_name_their_cause) {
  const MatrixXf ones = MatrixXf::Ones(2, 1);
  const MatrixXf spoilt{{4, 0}, {0, quiet_nan<float>}};
  const MatrixXf singular{{1, 2}, {2, 4}};
  const MatrixXf identity = MatrixXf::Identity(2, 2);
  CHECK_ERROR(el::solve_spd(spoilt, ones), NumericalError, "solve_spd", "(1, 1) of A", "not finite");
  CHECK_ERROR(el::inverse(spoilt), NumericalError, "inverse", "not finite");
  CHECK_ERROR(el::solve(identity, infinity<float> * ones), NumericalError, "(0, 0) of B");
  CHECK_ERROR(el::solve_spd(MatrixXf{{1, 0}, {2, 1}}, ones), NumericalError, "positive definite", "pivot 1");
  CHECK_ERROR(el::solve(singular, ones), NumericalError, "singular", "pivot 1");
  CHECK_ERROR(el::inverse(singular), NumericalError, "inverse", "pivot 1");
  CHECK_ERROR(el::solve(1e-30F * identity, 1e30F * ones), NumericalError, "overflows");
  CHECK_ERROR(el::solve(el::GpuBatch<float>(std::vector<MatrixXf>{identity, 1e-30F * identity}), 1e30F * ones),
              NumericalError, "member 1", "overflows");
  CHECK_ERROR(el::solve(el::GpuBatch<float>(std::vector{identity, spoilt}), ones), NumericalError, "member 1",
              "not finite");

  const el::LLT<float> llt = el::llt(-identity);
  const el::LU<float> lu = el::lu(spoilt);
  BOOST_CHECK(llt.info() == Eigen::NumericalIssue && lu.info() == Eigen::NumericalIssue);
  BOOST_CHECK(el::llt(MatrixXf{{1e-30F, 0, 0}, {0, 1, 0}, {1e30F, 0, 1}}).info() == Eigen::NumericalIssue);
  CHECK_ERROR(llt.solve(ones), NumericalError, "pivot 0");
  CHECK_ERROR(llt.matrixL(), NumericalError, "pivot 0");
  CHECK_ERROR(llt.logDeterminant(), NumericalError, "pivot 0");
  CHECK_ERROR(lu.determinant(), NumericalError, "not finite");
  CHECK_ERROR(el::lu(singular).inverse(), NumericalError, "singular");

  el::reset_stats();
  CHECK_ERROR(el::solve(ones, ones), ShapeError, "2 x 1", "square");
  CHECK_ERROR(el::solve_spd(identity, ones.transpose()), ShapeError, "2 x 2", "1 x 2");
  CHECK_ERROR(el::llt(ones), ShapeError, "square");
  CHECK_ERROR(lu.solve(ones.transpose()), ShapeError, "1 x 2");
  BOOST_CHECK(moved(0, 0));
}

TEST_CASE(a_solver_holds_one_working_copy_and_leaves_its_input) {
  const RowMatrix<double> a = gaussian<double>(600, 600, 5) + 100 * MatrixXd::Identity(600, 600);
  const MatrixXd b = MatrixXd::Ones(600, 1);
  const MatrixXd x = el::solve_spd(a, b);
  BOOST_TEST(el::stats().peak_bytes < 1.5 * 600 * 600 * sizeof(double));
  BOOST_CHECK(moved(2, 1));
  const el::GpuMatrix<double> g = a;
  BOOST_CHECK(same(el::solve_spd(g, b), x) && same(g, a));
}

FIELD_TEST_CASE(factors_work_on_the_other_back_end) {
  const Matrix<T> a = gaussian<T>(40, 40, 6);
  const Matrix<T> b = gaussian<T>(40, 2, 7);
  el::Context cpu(el::Backend::cpu);
  el::Context tested(el::backend());
  for (const auto& [maker, user] : {std::pair(&cpu, &tested), std::pair(&tested, &cpu)}) {
    const el::ScopedContext making(*maker);
    const el::LU<T> lu(a);
    const el::QR<T> qr(a);
    const el::ScopedContext using_them(*user);
    BOOST_TEST(solve_residual<T>(exact(a), exact(lu.solve(b)), exact(b)) < solver_limit);
    BOOST_TEST(solve_residual<T>(exact(a), exact(qr.solve(b)), exact(b)) < solver_limit);
  }
}
