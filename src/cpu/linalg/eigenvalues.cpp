#include "src/cpu/linalg/widened.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <limits>

#include "src/cpu/linalg/backend.hpp"
#include "src/cpu/linalg/balance.hpp"
#include "src/cpu/linalg/lapack.hpp"

namespace eigenlift::detail::cpu {
namespace {

using Complex = std::complex<double>;

/// The eigenvectors of an upper triangular matrix. Eigen's own back substitution overflows on a defective matrix,
/// so this one rescales as it goes.
Matrix<Complex> triangular_eigenvectors(const Matrix<Complex>& t) {
  const Index n = t.rows();
  constexpr double too_large = 1e100;
  const double least_gap = std::max(std::numeric_limits<double>::epsilon() * t.cwiseAbs().maxCoeff(), 1 / too_large);
  Matrix<Complex> vectors = Matrix<Complex>::Identity(n, n);
  parallel_for(n, threads_for(static_cast<double>(n * n * n)), [&](Index k, int /*worker*/) {
    auto x = vectors.col(k);
    x.head(k) = -t.col(k).head(k);
    for (Index i = k - 1; i >= 0; --i) {
      const Complex gap = t(i, i) - t(k, k);
      x(i) /= std::abs(gap) < least_gap ? least_gap : gap;
      if (std::abs(x(i)) > too_large) x *= 1 / too_large;
      x.head(i) -= x(i) * t.col(i).head(i);
    }
  });
  return vectors;
}

bool general_eigenpairs(const Matrix<Complex>& a, const Balance& balance, const View& values, const View& vectors) {
  const Eigen::ComplexSchur<Matrix<Complex>> schur(a, !vectors.empty());
  return schur.info() == Eigen::Success && narrow_into(schur.matrixT().diagonal() * balance.unit(), values) &&
         (vectors.empty() ||
          narrow_into(balance.restored(schur.matrixU() * triangular_eigenvectors(schur.matrixT())), vectors));
}

bool general_eigenpairs(const Matrix<double>& a, const Balance& balance, const View& values, const View& vectors) {
  const Eigen::EigenSolver<Matrix<double>> solver(a, !vectors.empty());
  if (solver.info() != Eigen::Success || !narrow_into(solver.eigenvalues() * balance.unit(), values)) return false;
  if (vectors.empty()) return true;
  // `eigenvectors()` would take a pair with a tiny imaginary part for two real values.
  const Matrix<double>& packed = solver.pseudoEigenvectors();
  Matrix<Complex> unpacked = packed.cast<Complex>();
  for (Index j = 0; j < a.cols(); ++j) {
    if (solver.eigenvalues()[j].imag() <= 0) continue;
    unpacked.col(j).imag() = packed.col(j + 1);
    unpacked.col(j + 1) = unpacked.col(j).conjugate();
  }
  return narrow_into(balance.restored(unpacked), vectors);
}

}  // namespace

int CpuLinalg::lapack_threads(Index size, Index shorter) const { return lapack::threads(size, shorter); }

bool CpuLinalg::eigh(Driver driver, const View& a, Index first, Index count, const View& values, bool vectors) {
  const bool has_lapack = lapack::serves(a);
  if (has_lapack && driver == Driver::fast) return lapack::eigh(a, first, count, values, vectors);
  return (has_lapack || driver == Driver::fast) && with_widened(a, [&](const auto& matrix) {
           const Eigen::SelfAdjointEigenSolver<std::decay_t<decltype(matrix)>> solver(
               matrix, vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
           return solver.info() == Eigen::Success &&
                  narrow_into(solver.eigenvalues().segment(first, count), values.block(0, 0, count, 1)) &&
                  (!vectors ||
                   narrow_into(solver.eigenvectors().middleCols(first, count), a.block(0, 0, a.rows, count)));
         });
}

bool CpuLinalg::eig(Driver driver, const View& a, const View& values, const View& vectors) {
  if (driver == Driver::fast && lapack::serves(a)) return lapack::eig(a, values, vectors);
  return with_widened(a, [&](auto matrix) {
    // Scaling can ruin the vectors of a nearly triangular matrix, so the careful driver goes without.
    const Balance balance(matrix, driver == Driver::fast);
    if (driver == Driver::fast && general_eigenpairs(matrix, balance, values, vectors)) return true;
    // The complex iteration converges on the few real matrices whose double shifts cycle.
    return general_eigenpairs(Matrix<Complex>(matrix.template cast<Complex>()), balance, values, vectors);
  });
}

}  // namespace eigenlift::detail::cpu
