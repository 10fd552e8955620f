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
