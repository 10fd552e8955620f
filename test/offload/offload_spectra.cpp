// Offloaded eigenvalues and singular values: LAPACK's residuals, through Eigen's own members.
#include "test/offload/offloaded.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Eigen 5 prefers the SVD's options as a template argument.

using namespace test;

namespace {

constexpr Index sizes[] = {1, 2, 5, 50};
constexpr unsigned thin = Eigen::ComputeThinU | Eigen::ComputeThinV;

template <class T, class Solver>
void check_svd(const Solver& svd, const Exact& a) {
  BOOST_REQUIRE(svd.info() == Eigen::Success);
  const auto& values = svd.singularValues();
  BOOST_CHECK(std::is_sorted(values.begin(), values.end(), std::greater<>()));
  BOOST_CHECK_EQUAL(svd.nonzeroSingularValues(), (values.array() > 0).count());
  const Exact u = exact(svd.matrixU());
  const Exact v = exact(svd.matrixV());
  BOOST_CHECK_LE(std::max(orthogonality(u, precision<T>), orthogonality(v, precision<T>)), svd_limit);
  const Exact product =
      times(times(u.leftCols(values.size()), diagonal(exact(values))), adjoint(v.leftCols(values.size())));
  BOOST_CHECK_LE(scaled_error<T>(product, a, norm(a)), svd_limit);
}

}  // namespace

FIELD_TEST_CASE(self_adjoint_solver_reads_the_lower_triangle) {
  Eigen::SelfAdjointEigenSolver<Own<T>> solver;
  for (const Index n : sizes) {
    for (const auto& samples : {definite_samples(n, precision<T>), degenerate_samples(n, n, precision<T>)}) {
      for (const Sample& sample : samples) {
        BOOST_TEST_INFO_SCOPE(sample.kind << ", n = " << n);
        Other<T> a = rounded<T>(sample.matrix);
        const Exact whole = exact(a);
        a.template triangularView<Eigen::StrictlyUpper>().setConstant(quiet_nan<T>);
        always([&] { solver.compute(a); });
        BOOST_CHECK(solver.info() == Eigen::Success && el::stats().downloads >= 2);
        const Exact values = exact(solver.eigenvalues());
        const Exact v = exact(solver.eigenvectors());
        BOOST_CHECK(std::is_sorted(solver.eigenvalues().begin(), solver.eigenvalues().end()));
        BOOST_CHECK_LE(orthogonality(v, precision<T>), hermitian_eigen_limit);
        BOOST_CHECK_LE(scaled_error<T>(times(whole, v), times(v, diagonal(values)), norm(whole)),
                       hermitian_eigen_limit);
        always([&] { solver.compute(a, Eigen::EigenvaluesOnly); });
        BOOST_CHECK_LE(scaled_error<T>(exact(solver.eigenvalues()), values, norm(values)), hermitian_eigen_limit);
      }
    }
  }
}

REAL_TEST_CASE(general_solver_packs_conjugate_pairs) {
  Eigen::EigenSolver<Own<T>> solver;
  for (const Index n : sizes) {
    for (const Sample& sample : all_samples(n, n, precision<T>)) {
      BOOST_TEST_INFO_SCOPE(sample.kind << ", n = " << n);
      const Own<T> a = rounded<T>(sample.matrix);
      always([&] { solver.compute(a); });
      BOOST_CHECK(solver.info() == Eigen::Success && el::stats().downloads >= 2);
      const Exact v = exact(solver.eigenvectors());
      const Exact scaled = times(v, diagonal(exact(solver.eigenvalues())));
      BOOST_CHECK_LE(scaled_error<T>(times(exact(a), v), scaled, norm(exact(a)) * norm(v)), general_eigen_limit);
      const Exact p = exact(solver.pseudoEigenvectors());
      const Exact turned = times(p, exact(solver.pseudoEigenvalueMatrix()));
      BOOST_CHECK_LE(scaled_error<T>(times(exact(a), p), turned, norm(exact(a)) * norm(p)), general_eigen_limit);
    }
  }
  const Own<T> a = gaussian<T>(40, 40, 1);
  BOOST_CHECK_LE(std::abs(always([&] { return a.eigenvalues(); }).sum() - a.trace()), 1e-3);
  BOOST_CHECK(moved(1, 1));
  BOOST_CHECK(always([&] { return solver.setMaxIterations(1).compute(a).info(); }) == Eigen::NoConvergence);
}

FIELD_TEST_CASE(svds_give_thin_and_full_factors) {
  Eigen::BDCSVD<Own<T>> svd;
  for (const auto& [m, n] : {std::pair<Index, Index>{1, 1}, {5, 2}, {3, 10}, {50, 33}}) {
    for (const Sample& sample : all_samples(m, n, precision<T>)) {
      BOOST_TEST_INFO_SCOPE(sample.kind << ", " << m << " x " << n);
      const Own<T> a = rounded<T>(sample.matrix);
      for (const unsigned options : {thin, unsigned{Eigen::ComputeFullU | Eigen::ComputeFullV}}) {
        always([&] { svd.compute(a, options); });
        BOOST_CHECK_GE(el::stats().downloads, 3U);
        BOOST_CHECK(svd.matrixU().cols() == (options == thin ? std::min(m, n) : m));
        BOOST_CHECK(svd.matrixV().cols() == (options == thin ? std::min(m, n) : n));
        check_svd<T>(svd, exact(a));
      }
    }
  }
  const Own<T> a = gaussian<T>(40, 20, 1) * gaussian<T>(20, 30, 2);
  const auto jacobi = always([&] { return Eigen::JacobiSVD<Own<T>>(a, thin); });
  BOOST_CHECK(moved(1, 3));
  check_svd<T>(jacobi, exact(a));
  BOOST_CHECK_EQUAL(jacobi.rank(), 20);
  always([&] { svd.compute(a, Eigen::ComputeThinV); });
  BOOST_CHECK_EQUAL(el::stats().downloads, 2U);
  // A GPU may try several drivers on a singular matrix, and uploads it for each.
  if (el::backend() != el::Backend::cuda) BOOST_CHECK(moved(1, 2));
  BOOST_CHECK(svd.singularValues().isApprox(jacobi.singularValues()));
}

TEST_CASE(a_solver_goes_back_and_forth_between_eigen_and_offload) {
  using M = Matrix<double>;
  const M a = gaussian<double>(60, 40, 1);
  Eigen::BDCSVD<M> divided;
  Eigen::JacobiSVD<M> jacobi;
  for (const Mode mode : {Mode::always, Mode::off, Mode::always, Mode::off}) {
    const InMode scope(mode);
    check_svd<double>(divided.compute(a, thin), exact(a));
    check_svd<double>(jacobi.compute(a, thin), exact(a));
    BOOST_CHECK_EQUAL(el::stats().uploads, mode == Mode::always ? 2U : 0U);
  }
  const M b = a.col(0);
  BOOST_CHECK(always([&] { return M(divided.compute(a).solve(b)); }).isApprox(M::Identity(40, 1)));

  const M u = divided.matrixU();
  always([&] { divided.compute(divided.matrixU()); });
  check_svd<double>(divided, exact(u));

  const M k = a.transpose() * a;
  const M mass = k + M::Identity(40, 40);
  const auto modes = always([&] { return Eigen::GeneralizedSelfAdjointEigenSolver<M>(k, mass); });
  BOOST_CHECK_EQUAL(el::stats().downloads, 6U);
  BOOST_CHECK((k * modes.eigenvectors()).isApprox(mass * modes.eigenvectors() * modes.eigenvalues().asDiagonal()));
}

TEST_CASE(jacobi_keeps_the_small_values_of_a_graded_matrix) {
  using M = Matrix<double>;
  M a = gaussian<double>(12, 12, 1);
  for (Index j = 0; j < 12; ++j) a.col(j) *= std::pow(10.0, static_cast<double>(j - 12));
  const auto values = [&] { return Vector<double>(Eigen::JacobiSVD<M>(a).singularValues()); };
  BOOST_CHECK(same(always(values), values()));
}

TEST_CASE(matrices_that_are_not_finite_get_eigens_info) {
  using M = Matrix<double>;
  for (const double bad : {quiet_nan<double>, infinity<double>}) {
    M a = gaussian<double>(20, 20, 1);
    a(7, 2) = bad;
    const auto infos = [&] {
      return std::array{Eigen::SelfAdjointEigenSolver<M>(a).info(), Eigen::EigenSolver<M>(a).info(),
                        Eigen::BDCSVD<M>(a, thin).info(), Eigen::JacobiSVD<M>(a, thin).info()};
    };
    BOOST_CHECK(always(infos) == infos());
  }
}
