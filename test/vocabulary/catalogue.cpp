// A walk through Eigen's catalogue of decompositions, and their answers on bad matrices.
#include "test/vocabulary/lines.hpp"

using namespace test;
using Eigen::Lower;
using Eigen::MatrixXd;
using Eigen::Upper;
using Gpu = el::GpuMatrix<double>;

namespace {

constexpr unsigned thin = Eigen::ComputeThinU | Eigen::ComputeThinV;
constexpr unsigned full = Eigen::ComputeFullU | Eigen::ComputeFullV;

template <class Solver>
void show_ranks(Results& results, const Solver& f) {
  SHOW(f.rank(), f.dimensionOfKernel(), f.isInjective(), f.isSurjective(), f.isInvertible(), f.threshold());
}

/// Runs `text(results, a)` on a matrix of each family.
template <class Text>
void check_on(const MatrixXd& a, bool on_device, double tolerance, const Text& text) {
  el::reset_stats();
  check_both_with_fallbacks(tolerance, text, a);
  BOOST_TEST((el::stats().host_fallbacks == 0) == on_device);
}

MatrixXd of_rank(Index rows, Index cols, Index rank, unsigned seed) {
  return gaussian<double>(rows, rank, seed) * gaussian<double>(rank, cols, seed + 1);
}

}  // namespace

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Eigen 5 prefers an SVD's options as a template argument.

// clang-format off
TEST_CASE(without_pivots) {
  ON_DEVICE("Solvers", "inverse determinant", SHOW(a.inverse(), a.determinant(), Matrix3(tall.topRows(3)).inverse()));
  ON_DEVICE("Solvers", "LLT",
            Eigen::LLT<Matrix> f; f.compute(Matrix(a.transpose() * a)); SHOW(f.solve(u)); f = s.llt(); f.solveInPlace(v);
            SHOW(v, f.info() == Eigen::Success, f.matrixL(), f.matrixU(), f.reconstructedMatrix(), f.rcond(), s.llt().rcond());
            SHOW(f.rankUpdate(u, 2).solve(tall)); s.template triangularView<Eigen::StrictlyLower>().setZero();
            SHOW(Eigen::LLT<Matrix, Upper>(s).solve(b), s.template selfadjointView<Upper>().llt().solve(b)));
  ON_DEVICE("Solvers", "PartialPivLU",
            Eigen::PartialPivLU<Matrix> f(4); f.compute(a);
            SHOW(f.solve(tall), f.transpose().solve(b), f.adjoint().solve(b), f.inverse(), f.determinant(), f.rcond(),
                 f.matrixLU(), f.permutationP() * a, f.reconstructedMatrix(), a.lu().solve(b), a.partialPivLu().rcond()));
  ON_DEVICE("Solvers", "HouseholderQR",
            const Eigen::HouseholderQR<Matrix> f(tall); const Matrix q = f.householderQ(); const MatrixXd host = f.householderQ();
            b.applyOnTheLeft(f.householderQ().adjoint());
            SHOW(f.solve(b), f.transpose().solve(wide), q, host, b, f.householderQ() * Matrix::Identity(4, 3),
                 a * f.householderQ(), f.matrixQR(), f.hCoeffs(), a.householderQr().absDeterminant(),
                 a.householderQr().logAbsDeterminant()));
}

TEST_CASE(with_pivots) {
  ON_DEVICE("Solvers", "LDLT",
            Eigen::LDLT<Matrix> f(s); SHOW(f.solve(tall), f.isPositive(), f.isNegative(), f.rcond(), f.reconstructedMatrix());
            f = (-s).ldlt(); SHOW(f.solve(b), f.isPositive(), f.isNegative(), f.info() == Eigen::Success);
            SHOW(f.rankUpdate(u, -1).solve(b), s.template selfadjointView<Upper>().ldlt().solve(b)));
  ON_DEVICE("Solvers", "FullPivLU",
            Eigen::FullPivLU<Matrix> f(a); show_ranks(results, f);
            SHOW(f.solve(tall), f.transpose().solve(b), f.inverse(), f.determinant(), f.rcond(), Matrix(f.kernel()));
            show_ranks(results, f.compute(tall)); SHOW(tall.fullPivLu().solve(Matrix(tall * wide))));
  ON_DEVICE("Solvers", "ColPivHouseholderQR",
            Eigen::ColPivHouseholderQR<Matrix> f(tall); show_ranks(results, f); SHOW(f.solve(a), f.nonzeroPivots());
            f = a.colPivHouseholderQr(); SHOW(f.inverse(), f.absDeterminant(), f.logAbsDeterminant(), f.transpose().solve(b));
            SHOW(wide * wide.colPivHouseholderQr().solve(wide)));
  ON_DEVICE("Solvers", "FullPivHouseholderQR",
            const Eigen::FullPivHouseholderQR<Matrix> f(tall); show_ranks(results, f);
            SHOW(f.solve(b), a.fullPivHouseholderQr().inverse()));
  ON_DEVICE("Solvers", "CompleteOrthogonalDecomposition",
            const Eigen::CompleteOrthogonalDecomposition<Matrix> f(wide); show_ranks(results, f);
            SHOW(f.solve(wide), Matrix(f.pseudoInverse()), Matrix(tall.completeOrthogonalDecomposition().pseudoInverse())));
  ON_HOST("Solvers", "vectorD matrixR colsPermutation kernel image",
          const auto f = s.ldlt(); const auto g = tall.colPivHouseholderQr(); a.col(3) = a.col(0);
          SHOW(f.vectorD(), Matrix(f.matrixL()), g.matrixR(), tall * g.colsPermutation(), Matrix(g.householderQ()),
               Matrix(a.fullPivLu().kernel()), Matrix(a.fullPivLu().image(a))));
}

TEST_CASE(spectra) {
  ON_DEVICE("Spectra", "JacobiSVD",
            Eigen::JacobiSVD<Matrix> f(tall, thin); SHOW(f.singularValues(), f.matrixU().cwiseAbs(), f.solve(b), f.rank());
            f = wide.jacobiSvd(full); SHOW(f.matrixV().cwiseAbs(), f.solve(wide), f.transpose().solve(b)));
  ON_DEVICE("Spectra", "BDCSVD",
            Eigen::BDCSVD<Matrix> f; f.compute(tall, full); f.setThreshold(0.6);
            SHOW(f.matrixU().cwiseAbs(), f.rank(), f.solve(a), f.nonzeroSingularValues(), f.computeU(), a.bdcSvd().singularValues()));
  ON_DEVICE("Spectra", "SelfAdjointEigenSolver",
            Eigen::SelfAdjointEigenSolver<Matrix> f(s);
            SHOW(f.eigenvalues(), f.eigenvectors().cwiseAbs(), f.operatorSqrt(), f.operatorInverseSqrt());
            SHOW(f.compute(a, Eigen::EigenvaluesOnly).eigenvalues()); SHOW(f.computeFromTridiagonal(u, Vector(v.head(3))).eigenvalues()));
  ON_DEVICE("Spectra", "GeneralizedSelfAdjointEigenSolver",
            for (const int problem : {Eigen::Ax_lBx, Eigen::ABx_lx, Eigen::BAx_lx}) {
              const Eigen::GeneralizedSelfAdjointEigenSolver<Matrix> f(a, s, problem);
              SHOW(f.eigenvalues(), f.eigenvectors().cwiseAbs());
            });
  ON_DEVICE("Spectra", "EigenSolver",
            const Eigen::EigenSolver<Matrix> f(a);
            const auto vectors = f.eigenvectors();
            SHOW((a.template cast<std::complex<double>>().lazyProduct(vectors) - vectors * f.eigenvalues().asDiagonal()).norm() < 1e-12, f.eigenvalues().prod(),
                 vectors.colwise().norm()));
  ON_DEVICE("Spectra", "ComplexEigenSolver",
            using Complex = typename Types::template Of<std::complex<double>, Eigen::Dynamic, Eigen::Dynamic>;
            const Eigen::ComplexEigenSolver<Complex> f(Complex(gaussian<std::complex<double>>(4, 4, 1)));
            SHOW(f.eigenvalues(), f.eigenvectors().cwiseAbs(), Complex(gaussian<std::complex<double>>(9, 9, 2)).eigenvalues()));
  ON_DEVICE("Spectra", "eigenvalues operatorNorm",
            SHOW(a.eigenvalues().prod(), s.template selfadjointView<Upper>().eigenvalues(), tall.operatorNorm()));
  ON_HOST("Spectra", "pseudoEigenvectors",
          const Matrix large = gaussian<double>(200, 200, 1);  // LAPACK orders its values otherwise than Eigen.
          const Eigen::EigenSolver<Matrix> f(large);
          const Eigen::MatrixXd& vectors = f.pseudoEigenvectors();
          const Eigen::MatrixXd values = f.pseudoEigenvalueMatrix();
          SHOW((large * vectors).isApprox(vectors * values), values.diagonal().isApprox(f.eigenvalues().real()),
               vectors.fullPivLu().rank()));
  ON_HOST("Spectra", "Tridiagonalization HessenbergDecomposition RealSchur ComplexSchur",
          SHOW(Eigen::Tridiagonalization<Matrix>(s).diagonal(), Matrix(Eigen::HessenbergDecomposition<Matrix>(a).matrixH()),
               Eigen::RealSchur<Matrix>(a).matrixT(), Eigen::ComplexSchur<Matrix>(a).matrixT()));
}
// clang-format on

TEST_CASE(a_ref_is_decomposed_in_place) {
  const Scene<EigenTypes> host;
  Scene<OurTypes> ours;
  const Eigen::PartialPivLU<Eigen::Ref<Gpu>> lu(ours.a);
  BOOST_CHECK(ours.a.isApprox(host.a.lu().matrixLU()) && (host.a * lu.solve(ours.b)).isApprox(host.b));
  Eigen::LLT<Eigen::Ref<Gpu>> llt(ours.s);
  BOOST_CHECK(ours.s.isApprox(host.s.llt().matrixLLT()));
  CHECK_ERROR(llt.compute(Gpu::Identity(2, 2)), ShapeError, "2 x 2", "4 x 4");
}

TEST_CASE(they_convert_to_eigens_own) {
  const Scene<EigenTypes> host;
  const Scene<OurTypes> ours;
  const auto agree = [&](const auto& f, const auto& g) { return MatrixXd(f.solve(host.b)).isApprox(g.solve(host.b)); };
  const Eigen::LLT<MatrixXd> llt = ours.s.llt();
  const Eigen::LDLT<MatrixXd> ldlt = ours.s.ldlt();
  const Eigen::PartialPivLU<MatrixXd> lu = ours.a.lu();
  const Eigen::HouseholderQR<MatrixXd> qr = Eigen::HouseholderQR<Gpu>(ours.tall);
  const Eigen::ColPivHouseholderQR<MatrixXd> pivoted = ours.tall.colPivHouseholderQr().setThreshold(0.25);
  const Eigen::JacobiSVD<MatrixXd> svd = ours.tall.jacobiSvd(thin);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> spectrum = Eigen::SelfAdjointEigenSolver<Gpu>(ours.s);
  BOOST_CHECK(agree(llt, host.s.llt()) && agree(ldlt, llt) && agree(lu, host.a.lu()));
  BOOST_CHECK(agree(qr, host.tall.householderQr()) && agree(pivoted, qr) && agree(svd, qr) &&
              pivoted.threshold() == 0.25);
  BOOST_TEST(spectrum.eigenvalues().sum() == host.s.trace(), boost::test_tools::tolerance(1e-12));
  const Eigen::LLT<MatrixXd> failed = (-ours.s).llt();
  BOOST_TEST(failed.info() == Eigen::NumericalIssue);
}

TEST_CASE(a_deficient_matrix_gets_eigens_answers) {
  const auto text = [](Results& results, const auto& a) {
    using M = std::decay_t<decltype(a)>;
    const M b = gaussian<double>(a.rows(), 2, 9);
    show_ranks(results, Eigen::FullPivLU<M>(a));
    show_ranks(results, Eigen::ColPivHouseholderQR<M>(a));
    show_ranks(results, Eigen::FullPivHouseholderQR<M>(a));
    show_ranks(results, Eigen::CompleteOrthogonalDecomposition<M>(a));
    SHOW(a.completeOrthogonalDecomposition().solve(b), a.bdcSvd().setThreshold(1e-10).rank());
  };
  for (unsigned seed = 0; seed < 12; ++seed) {
    const Index rows = 3 + 7 * (seed % 4);
    const Index cols = 2 + 9 * (seed % 3);
    check_on(of_rank(rows, cols, std::min(rows, cols) - 1, seed), false, 1e-9, text);
    check_on(gaussian<double>(rows, cols, seed), true, 1e-9, text);
  }
  check_on(MatrixXd::Zero(3, 2), false, 0, text);
  check_on(MatrixXd::Constant(300, 2, 0.3), false, 1e-9, text);
}

TEST_CASE(a_threshold_gives_eigens_rank) {
  const MatrixXd turn = gaussian<double>(20, 20, 1).householderQr().householderQ();
  for (const double least : {1e-2, 1e-5, 1e-7, 1e-12}) {
    MatrixXd a = turn;
    a.col(19) *= least;
    check_on(a * turn, least == 1e-2, 0, [](Results& results, const auto& x) {
      using M = std::decay_t<decltype(x)>;
      SHOW(Eigen::FullPivLU<M>(x).setThreshold(1e-6).rank(),
           Eigen::ColPivHouseholderQR<M>(x).setThreshold(1e-6).rank());
    });
  }
}

TEST_CASE(an_indefinite_or_singular_matrix_throws_nothing) {
  const auto text = [](Results& results, const auto& a) {
    using M = std::decay_t<decltype(a)>;
    const M b = MatrixXd::Ones(a.rows(), 1);
    const Eigen::LLT<M> llt(a);
    const Eigen::LDLT<M> ldlt(a);
    const Eigen::PartialPivLU<M> lu(a);
    SHOW(int{llt.info()}, llt.solve(b), int{ldlt.info()}, ldlt.isPositive(), ldlt.isNegative(), ldlt.solve(b));
    SHOW(lu.solve(b), lu.determinant(), M(lu.inverse()).allFinite());
  };
  for (const MatrixXd& a :
       {MatrixXd{{1, 2}, {2, 1}}, MatrixXd{{0, 1}, {1, 0}}, MatrixXd{{1, 1}, {1, 1}}, MatrixXd{{0, 0}, {0, 0}}})
    check_on(a, false, 1e-14, text);
}

TEST_CASE(nan_throws_nothing) {
  Gpu a = Scene<OurTypes>().s;
  const Gpu b = MatrixXd{{1, 1}, {1, quiet_nan<double>}, {1, 1}, {1, 1}};
  for (const Gpu& x : {Gpu(Eigen::LLT<Gpu>(a).solve(b)), Gpu(a.ldlt().solve(b)), Gpu(a.colPivHouseholderQr().solve(b))})
    BOOST_CHECK((a * x.col(0)).isApprox(b.col(0)) && x.col(1).hasNaN());
  a.col(1).setConstant(quiet_nan<double>);
  BOOST_CHECK(Eigen::PartialPivLU<Gpu>(a).solve(b.col(0)).hasNaN() && a.ldlt().solve(b.col(0)).hasNaN());
  BOOST_CHECK(Gpu(Eigen::HouseholderQR<Gpu>(a).householderQ()).hasNaN());
  BOOST_TEST(a.bdcSvd(thin).info() == Eigen::InvalidInput);
  BOOST_TEST(Eigen::SelfAdjointEigenSolver<Gpu>(a).info() == Eigen::NoConvergence);
  BOOST_TEST(Eigen::EigenSolver<Gpu>(a).eigenvalues().hasNaN());
}

TEST_CASE(a_graded_matrix_keeps_its_small_singular_values) {
  const Eigen::VectorXd scales{{1e-15, 1, 1e-10, 1e-5}};
  const MatrixXd graded = gaussian<double>(4, 4, 1) * scales.asDiagonal();
  const auto text = [](Results& results, const auto& a) { SHOW(a.jacobiSvd().singularValues().array().log()); };
  check_on(graded, false, 1e-13, text);
  // Scaling costs a definite matrix nothing.
  check_on(scales.asDiagonal() * Scene<EigenTypes>().s * scales.asDiagonal(), true, 1e-12,
           [](Results& results, const auto& a) {
             SHOW(a.ldlt().solve(std::decay_t<decltype(a)>(a.diagonal().cwiseSqrt())).array().abs().log());
           });
}

TEST_CASE(bad_arguments_throw_and_change_nothing) {
  const Scene<OurTypes> scene;
  Eigen::LDLT<Gpu> f;
  CHECK_ERROR(f.solve(scene.u), ArgumentError, "solve", "not computed");
  f.compute(scene.s);
  CHECK_ERROR(f.compute(scene.tall), ShapeError, "square", "4 x 3");
  CHECK_ERROR(f.solve(scene.u.head(3)), ShapeError, "3 x 1");
  BOOST_CHECK((scene.s * f.solve(scene.u)).isApprox(scene.u));
  CHECK_ERROR(scene.tall.fullPivLu().inverse(), ShapeError, "square", "4 x 3");
  CHECK_ERROR(scene.tall.householderQr().absDeterminant(), ShapeError, "4 x 3");
  CHECK_ERROR(scene.tall.householderQr().householderQ() * scene.tall.transpose(), ShapeError, "householderQ");
  CHECK_ERROR(scene.a.bdcSvd().matrixU(), ArgumentError, "matrixU");
  CHECK_ERROR(Eigen::SelfAdjointEigenSolver<Gpu>(scene.s, Eigen::EigenvaluesOnly).eigenvectors(), ArgumentError,
              "eigenvectors");
  CHECK_ERROR(Eigen::EigenSolver<Gpu>(scene.tall), ShapeError, "4 x 3");
  in_strict_context([&] { CHECK_ERROR(Gpu(2 * scene.s).ldlt().vectorD(), HostFallback, "vectorD()", "4 x 4"); });
}

TEST_CASE(complex_factors_solve_with_their_adjoints) {
  using T = std::complex<float>;
  using M = el::GpuMatrix<T>;
  const M a = gaussian<T>(40, 40, 1);
  const M tall = gaussian<T>(40, 7, 2);
  const auto close = [](const M& x, const M& y) { return x.isApprox(y, 1e-3F); };
  in_strict_context([&] {
    const el::LU<T> lu(a);
    BOOST_CHECK(close(a.adjoint() * lu.adjoint().solve(tall), tall) &&
                close(a.transpose() * lu.transpose().solve(tall), tall));
    BOOST_CHECK(close(lu.reconstructedMatrix(), a));
    BOOST_TEST(el::lu(T(1e20F) * a).logDeterminant() == std::log(std::abs(lu.determinant())) + 40 * std::log(1e20F),
               boost::test_tools::tolerance(1e-5F));
    BOOST_TEST(std::abs(el::qr(T(1e20F) * a).signDeterminant() - lu.determinant() / std::abs(lu.determinant())) <
               1e-3F);
    const el::QR<T> qr(T(1e25F) * tall);
    const auto q = qr.householderQ();
    BOOST_CHECK(close(T(1e-25F) * (q * M(qr.matrixQR().triangularView<Upper>())), tall));
    BOOST_CHECK(close(q.transpose() * a, M(q).transpose() * a) && close(a * q.adjoint(), a * M(q).adjoint()));
    BOOST_CHECK(close(tall.adjoint() * (T(1e25F) * qr.adjoint().solve(a.topRows(7))), a.topRows(7)));
    const auto svd = tall.bdcSvd(full);
    BOOST_CHECK(close(svd.matrixU().adjoint() * svd.matrixU(), M::Identity(40, 40)) &&
                close(svd.solve(tall), M::Identity(7, 7)));
  });
}

#pragma GCC diagnostic pop
