#include <algorithm>
#include <array>

#include "test/linalg/oracle.hpp"

using namespace test;
using Eigen::MatrixXf;

namespace {

template <class T>
double eigen_residual(const Exact& a, const Exact& values, const Exact& vectors) {
  return residual(times(a, vectors), times(vectors, diagonal(values)), a.rows() * norm(a) * precision<T>.epsilon);
}

template <class T>
void check_svd(const Matrix<T>& a, bool by_rows) {
  const auto [u, s, v] = el::svd(*Stored<T>(a, by_rows));
  const Vector<Real<T>> values = s;
  const long double scale = norm(exact(a)) * std::max(a.rows(), a.cols()) * precision<T>.epsilon;
  BOOST_CHECK(values.size() == std::min(a.rows(), a.cols()) && (values.array() >= 0).all());
  BOOST_CHECK(std::is_sorted(values.begin(), values.end(), std::greater<>()));
  BOOST_TEST(residual(times(times(exact(u), diagonal(exact(s))), adjoint(exact(v))), exact(a), scale) < svd_limit);
  BOOST_TEST(orthogonality(exact(u), precision<T>) < svd_limit);
  BOOST_TEST(orthogonality(exact(v), precision<T>) < svd_limit);
  BOOST_TEST(residual(exact(el::singular_values(a)), exact(s), scale * values.size()) < svd_limit);
}

}  // namespace

FIELD_TEST_CASE(eigh_on_lapacks_matrices) {
  for (const Index n : small_sizes) {
    std::vector<Sample> samples = definite_samples(n, precision<T>);
    for (const Sample& sample : all_samples(n, n, precision<T>))
      samples.push_back({sample.kind + " made Hermitian", sample.matrix + adjoint(sample.matrix)});
    bool by_rows = false;
    for (const Sample& sample : samples) {
      BOOST_TEST_CONTEXT(sample.kind << ", n = " << n) {
        const Matrix<T> a = rounded<T>(sample.matrix);
        Matrix<T> lower = a;
        for (Index j = 0; j < n; ++j) lower.col(j).head(j).setConstant(quiet_nan<T>);
        const Stored<T> stored(lower, by_rows = !by_rows);
        const auto [values, vectors] = el::eigh(*stored);
        const Vector<Real<T>> all = values;
        BOOST_CHECK(all.size() == n && std::is_sorted(all.begin(), all.end()));
        BOOST_TEST(eigen_residual<T>(exact(a), exact(values), exact(vectors)) < hermitian_eigen_limit);
        BOOST_TEST(orthogonality(exact(vectors), precision<T>) < hermitian_eigen_limit);

        const long double scale = n * n * norm(exact(a)) * precision<T>.epsilon;
        const auto range = el::eigh(*stored, n / 3, n / 2);
        const Exact chosen = exact(all.segment(n / 3, n / 2));
        BOOST_TEST(residual(exact(range.values), chosen, scale) < hermitian_eigen_limit);
        BOOST_TEST(eigen_residual<T>(exact(a), chosen, exact(range.vectors)) < hermitian_eigen_limit);
        BOOST_TEST(orthogonality(exact(range.vectors), precision<T>) < hermitian_eigen_limit);
        BOOST_TEST(residual(exact(el::eigvalsh(*stored)), exact(all), scale) < hermitian_eigen_limit);
        BOOST_TEST(residual(exact(el::eigvalsh(*stored, n / 3, n / 2)), chosen, scale) < hermitian_eigen_limit);
      }
    }
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

FIELD_TEST_CASE(eig_on_lapacks_matrices) {
  el::eigvals(Matrix<T>::Ones(1, 1));
  const bool toolkit_lacks_it = el::stats().host_fallbacks > 0;
  for (const Index n : small_sizes) {
    std::vector<Sample> samples = all_samples(n, n, precision<T>);
    Exact cycle = Exact::Zero(n, n);
    for (Index j = 0; j < n; ++j) cycle((j + 1) % n, j) = 1;
    samples.push_back({"cycle", cycle});
    bool by_rows = false;
    for (const Sample& sample : samples) {
      BOOST_TEST_CONTEXT(sample.kind << ", n = " << n) {
        const Matrix<T> a = rounded<T>(sample.matrix);
        const Stored<T> stored(a, by_rows = !by_rows);
        const auto [values, vectors] = el::eig(*stored);
        const Exact right = exact(RowMatrix<std::complex<Real<T>>>(vectors));
        BOOST_TEST(eigen_residual<T>(exact(a), exact(values), right) < general_eigen_limit);
        for (Index j = 0; j < n; ++j)
          BOOST_TEST(std::abs(right.col(j).norm() - 1) < general_eigen_limit * precision<T>.epsilon);
        // Eigenvalues can be ill-conditioned, but their sum and that of their squares are not.
        const Exact alone = exact(el::eigvals(*stored));
        const long double size = norm(exact(a));
        const long double tolerance = general_eigen_limit * n * n * precision<T>.epsilon;
        BOOST_TEST(std::abs(alone.sum() - exact(a).trace()) <= tolerance * size);
        BOOST_TEST(std::abs(alone.cwiseProduct(alone).sum() - times(exact(a), exact(a)).trace()) <=
                   tolerance * size * size);
      }
    }
  }
  BOOST_CHECK(toolkit_lacks_it || el::stats().host_fallbacks == 0);
}

FIELD_TEST_CASE(svd_on_lapacks_matrices) {
  for (const auto& [m, n] : {std::array<Index, 2>{0, 0},
                             {0, 3},
                             {1, 1},
                             {2, 2},
                             {3, 1},
                             {1, 5},
                             {5, 3},
                             {10, 10},
                             {10, 50},
                             {50, 50},
                             {90, 40},
                             {104, 110}}) {
    bool by_rows = false;
    for (const Sample& sample : all_samples(m, n, precision<T>)) {
      BOOST_TEST_CONTEXT(sample.kind << ", " << m << " x " << n) {
        check_svd<T>(rounded<T>(sample.matrix), by_rows = !by_rows);
      }
    }
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

/// Seeded: sizes at which the blocked algorithms take over, and matrices of small integers with repeated values.
FIELD_TEST_CASE(random_matrices) {
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < 3; ++trial) {
    const Index n = 100 + static_cast<Index>(random() % 60);
    Matrix<T> a = gaussian<T>(n, n, trial);
    if (trial > 0) a = a.unaryExpr([](T x) { return T(std::real(x) > 2 ? 1.0F : 0.0F); });
    check_svd<T>(a.leftCols(n - trial * 20), false);
    const auto general = el::eig(a);
    BOOST_TEST(eigen_residual<T>(exact(a), exact(general.values), exact(general.vectors)) < general_eigen_limit);
    const Matrix<T> h = a + a.adjoint();
    const auto hermitian = el::eigh(h);
    BOOST_TEST(eigen_residual<T>(exact(h), exact(hermitian.values), exact(hermitian.vectors)) < hermitian_eigen_limit);
  }
}

/// Seeded: each entry at its own scale, so that squares and products underflow.
FIELD_TEST_CASE(graded_matrices) {
  std::mt19937 random(2);
  for (unsigned trial = 0; trial < 150; ++trial) {
    Matrix<T> a = gaussian<T>(2 + trial % 5, 2 + trial % 5, trial);
    const auto reach = static_cast<unsigned>(std::numeric_limits<Real<T>>::max_exponent * 3 / 4);
    for (Index k = 1; k < a.size(); ++k) a(k) *= std::ldexp(Real<T>(1), -static_cast<int>(random() % reach));
    check_svd<T>(a, false);
    const auto general = el::eig(a);
    BOOST_TEST(eigen_residual<T>(exact(a), exact(general.values), exact(general.vectors)) < general_eigen_limit);
  }
}

FIELD_TEST_CASE(degenerate_matrices) {
  for (const Index n : swept_sizes()) {
    for (const Sample& sample : degenerate_samples(n, n, precision<T>)) {
      BOOST_TEST_CONTEXT(sample.kind << ", n = " << n) {
        const Matrix<T> a = rounded<T>(sample.matrix);
        const auto [values, vectors] = el::eigh(a);
        BOOST_TEST(eigen_residual<T>(exact(a), exact(values), exact(vectors)) < hermitian_eigen_limit);
        BOOST_TEST(orthogonality(exact(vectors), precision<T>) < hermitian_eigen_limit);
        BOOST_TEST(orthogonality(exact(el::eigh(a, 0, n / 2).vectors), precision<T>) < hermitian_eigen_limit);
        const Exact lowest = exact(values).topRows(n / 2);
        BOOST_TEST(residual(exact(el::eigvalsh(a, 0, n / 2)), lowest, n * n * norm(exact(a)) * precision<T>.epsilon) <
                   hermitian_eigen_limit);
        check_svd<T>(a, false);
        check_svd<T>(a.leftCols(n / 2), false);
      }
    }
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

GPU_TEST_CASE(large_matrices_of_ones) {
  for (const Index n : {256, 500, 1000}) {
    const Eigen::MatrixXd ones = Eigen::MatrixXd::Ones(n, n);
    const Eigen::VectorXd x = gaussian<double>(n, 1, 1).normalized();
    const auto [values, vectors] = el::eigh(ones);
    const auto [u, s, v] = el::svd(ones);
    const double tolerance = 4 * static_cast<double>(n) * std::numeric_limits<double>::epsilon();
    for (const Eigen::MatrixXd& q : {vectors.to_host(), u.to_host(), v.to_host()})
      BOOST_TEST((q.transpose() * (q * x) - x).norm() < tolerance);
    BOOST_TEST((values.to_host() / n - Eigen::VectorXd::Unit(n, n - 1)).norm() < tolerance);
    BOOST_TEST((s.to_host() / n - Eigen::VectorXd::Unit(n, 0)).norm() < tolerance);
  }
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

/// At a size at which the libraries would use tensor cores, if NVIDIA_TF32_OVERRIDE could make them.
GPU_TEST_CASE(spectra_keep_single_precision) {
  const MatrixXf a = gaussian<float>(512, 512, 1);
  const MatrixXf h = a + a.transpose();
  const Eigen::VectorXd x = gaussian<double>(512, 1, 2);
  const auto error = [&](const MatrixXf& whole, const MatrixXf& left, const Eigen::VectorXf& values,
                         const MatrixXf& right) {
    const Eigen::VectorXd image = whole.cast<double>() * x;
    const Eigen::VectorXd scaled = values.cast<double>().cwiseProduct(right.cast<double>().transpose() * x);
    return (left.cast<double>() * scaled - image).norm() / image.norm();
  };
  const auto [values, vectors] = el::eigh(h);
  const auto [u, s, v] = el::svd(a);
  BOOST_TEST(error(h, vectors, values, vectors) < 2e-5);
  BOOST_TEST(error(a, u, s, v) < 2e-5);
  BOOST_TEST(el::stats().host_fallbacks == 0U);
  const Eigen::VectorXcf general = el::eigvals(h);
  Eigen::VectorXf sorted = general.real();
  std::sort(sorted.begin(), sorted.end());
  BOOST_CHECK(sorted.isApprox(values.to_host(), 2e-5F));
}

/// D T D⁻¹ has the eigenvalues of the second-difference matrix T, for any diagonal D.
FIELD_TEST_CASE(badly_scaled_matrices_are_balanced) {
  const long double root = std::sqrt(2.0L);
  for (const Real<T> ratio :
       {Real<T>(1e8), Real<T>(1e-8), std::pow(std::numeric_limits<Real<T>>::max(), Real<T>(0.6))}) {
    const Matrix<T> a = Matrix<Real<T>>{{2, -1 / ratio, 0}, {-ratio, 2, -1 / ratio}, {0, -ratio, 2}};
    const auto pairs = el::eig(a);
    BOOST_TEST(eigen_residual<T>(exact(a), exact(pairs.values), exact(pairs.vectors)) < general_eigen_limit);
    for (const Exact& values : {exact(el::eigvals(a)), exact(pairs.values)}) {
      for (const long double expected : {2 - root, 2.0L, 2 + root})
        BOOST_TEST((values.array() - expected).abs().minCoeff() < 4 * general_eigen_limit * precision<T>.epsilon);
    }
  }
}

CPU_TEST_CASE(eigens_solvers_serve_where_there_is_no_lapack) {
  paths().no_lapack = true;
  eigh_on_lapacks_matrices<float>();
  eig_on_lapacks_matrices<double>();
  svd_on_lapacks_matrices<std::complex<float>>();
  degenerate_matrices<double>();
  graded_matrices<std::complex<double>>();
}

CPU_TEST_CASE(a_complex_matrix_may_end_where_its_pages_do) {
  for (const Index cols : {130, 131}) {
    const Matrix<std::complex<double>> a = gaussian<std::complex<double>>(512, cols, 1);
    BOOST_TEST(std::abs(el::singular_values(a).norm() / a.norm() - 1) < 1e-12);
  }
}

/// A rounding in a Jordan block of this size would move its eigenvalue by a tenth.
TEST_CASE(a_permuted_triangle_keeps_its_eigenvalues) {
  constexpr Index n = 16;
  Eigen::MatrixXd a = 3 * Eigen::MatrixXd::Identity(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = j + 1; i < n; ++i) a(i * 5 % n, j * 5 % n) = 1;
  }
  BOOST_CHECK(same(el::eigvals(a), Eigen::VectorXcd::Constant(n, 3)));
}

TEST_CASE(rotations_have_imaginary_eigenvalues) {
  for (const MatrixXf& a : {MatrixXf{{0, -1}, {1, 0}}, MatrixXf{{1, -1e-6F}, {1e-6F, 1}}}) {
    const auto [values, vectors] = el::eig(a);
    const Eigen::VectorXcf host = values;
    BOOST_CHECK(host[0] == std::conj(host[1]) && std::abs(std::abs(host[0].imag()) / a(1, 0) - 1) < 1e-6);
    BOOST_TEST(eigen_residual<float>(exact(a), exact(values), exact(vectors)) < general_eigen_limit);
  }
}

TEST_CASE(spectral_failures) {
  const MatrixXf spoilt{{1, 0}, {infinity<float>, 1}};
  CHECK_ERROR(el::eigh(spoilt), NumericalError, "eigh", "(1, 0)");
  CHECK_ERROR(el::eigvals(spoilt), NumericalError, "eigvals", "(1, 0)");
  CHECK_ERROR(el::svd(spoilt), NumericalError, "svd", "(1, 0)");
  CHECK_ERROR(el::singular_values(spoilt.row(1)), NumericalError, "not finite");
  CHECK_ERROR(el::eigvalsh(MatrixXf::Constant(2, 2, 3e38F)), NumericalError, "overflows");
  el::reset_stats();
  CHECK_ERROR(el::eigh(spoilt.col(0)), ShapeError, "2 x 1", "square");
  CHECK_ERROR(el::eig(spoilt.row(0)), ShapeError, "1 x 2", "square");
  CHECK_ERROR(el::eigh(spoilt, 1, 2), ArgumentError, "2 eigenvalues from number 1");
  CHECK_ERROR(el::eigh(spoilt, -1, 1), ArgumentError, "number -1");
  BOOST_CHECK(moved(0, 0));
}
