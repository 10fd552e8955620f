// Eigenvalues and singular values. Each function throws NumericalError for non-finite input or no convergence.
#pragma once

#include <algorithm>
#include <complex>
#include <utility>

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/gpu_batch.hpp"

namespace eigenlift {

/// Eigenvalues, and in the columns of `vectors` their right eigenvectors, of unit length.
template <class ValueScalar, class VectorScalar>
struct Eigenpairs {
  GpuVector<ValueScalar> values;    ///< One for each pair.
  GpuMatrix<VectorScalar> vectors;  ///< Column j belongs to value j.
};

/// A = U diag(S) Vᴴ. For an m × n A and k = min(m, n), U is m × k and V is n × k.
template <class T>
struct SVD {
  GpuMatrix<T> U;                  ///< The left singular vectors.
  GpuVector<detail::RealOf<T>> S;  ///< The singular values, descending.
  GpuMatrix<T> V;                  ///< The right singular vectors.
};

/// Those of each member of a batch.
template <class T>
struct BatchEigenpairs {
  GpuBatch<detail::RealOf<T>> values;  ///< Columns, ascending.
  GpuBatch<T> vectors;                 ///< Column j of a member belongs to its value j.
};

/// That of each member of a batch.
template <class T>
struct BatchSVD {
  GpuBatch<T> U;                  ///< The left singular vectors.
  GpuBatch<detail::RealOf<T>> S;  ///< Columns of singular values, descending.
  GpuBatch<T> V;                  ///< The right singular vectors.
};

/// The `count` eigenpairs from number `first`, in ascending order, of the Hermitian matrix with A's lower triangle.
/// Throws ShapeError unless A is square, and ArgumentError unless it has those eigenvalues.
template <class A>
auto eigh(const Eigen::DenseBase<A>& a, Eigen::Index first, Eigen::Index count) {
  using T = detail::LinalgScalar<A>;
  using Real = detail::RealOf<T>;
  detail::Spectrum result = detail::hermitian_spectrum(detail::to_operand(a), first, count, true);
  return Eigenpairs<Real, T>{GpuVector<Real>(std::move(result.values)), GpuMatrix<T>(std::move(result.right))};
}

/// All of them.
template <class A>
auto eigh(const Eigen::DenseBase<A>& a) {
  return eigenlift::eigh(a, 0, a.rows());
}

/// Those of each member of a batch. An error names the member.
template <class T>
BatchEigenpairs<detail::LinalgScalar<GpuBatch<T>>> eigh(const GpuBatch<T>& batch) {
  detail::Spectrum result = detail::hermitian_spectra(batch.operand());
  return {{std::move(result.values), batch.size(), batch.rows()},
          {std::move(result.right), batch.size(), batch.rows()}};
}

/// The values of `eigh` alone.
template <class A>
auto eigvalsh(const Eigen::DenseBase<A>& a, Eigen::Index first, Eigen::Index count) {
  using Real = detail::RealOf<detail::LinalgScalar<A>>;
  return GpuVector<Real>(detail::hermitian_spectrum(detail::to_operand(a), first, count, false).values);
}
/// All of those.
template <class A>
auto eigvalsh(const Eigen::DenseBase<A>& a) {
  return eigenlift::eigvalsh(a, 0, a.rows());
}

/// The complex eigenpairs of a real or complex matrix, in no particular order. Throws ShapeError unless it is square.
template <class A>
auto eig(const Eigen::DenseBase<A>& a) {
  using Complex = std::complex<detail::RealOf<detail::LinalgScalar<A>>>;
  detail::Spectrum result = detail::general_spectrum(detail::to_operand(a), true);
  return Eigenpairs<Complex, Complex>{GpuVector<Complex>(std::move(result.values)),
                                      GpuMatrix<Complex>(std::move(result.right))};
}

/// The values of `eig` alone.
template <class A>
auto eigvals(const Eigen::DenseBase<A>& a) {
  using Complex = std::complex<detail::RealOf<detail::LinalgScalar<A>>>;
  return GpuVector<Complex>(detail::general_spectrum(detail::to_operand(a), false).values);
}

/// The thin singular value decomposition of a matrix of any shape. S descends.
template <class A>
auto svd(const Eigen::DenseBase<A>& a) {
  using T = detail::LinalgScalar<A>;
  detail::Spectrum result = detail::singular_spectrum(detail::to_operand(a), true);
  return SVD<T>{GpuMatrix<T>(std::move(result.left)), GpuVector<detail::RealOf<T>>(std::move(result.values)),
                GpuMatrix<T>(std::move(result.right))};
}

/// That of each member of a batch. An error names the member.
template <class T>
BatchSVD<detail::LinalgScalar<GpuBatch<T>>> svd(const GpuBatch<T>& batch) {
  detail::Spectrum result = detail::singular_spectra(batch.operand());
  return {{std::move(result.left), batch.size(), batch.rows()},
          {std::move(result.values), batch.size(), (std::min)(batch.rows(), batch.cols())},
          {std::move(result.right), batch.size(), batch.cols()}};
}

/// The S of `svd` alone.
template <class A>
auto singular_values(const Eigen::DenseBase<A>& a) {
  using Real = detail::RealOf<detail::LinalgScalar<A>>;
  return GpuVector<Real>(detail::singular_spectrum(detail::to_operand(a), false).values);
}

}  // namespace eigenlift
