// Factorizations that are made once and used many times.
#pragma once

#include "eigenlift/detail/solvers/factorization.hpp"
#include "eigenlift/detail/solvers/reflectors.hpp"
#include "eigenlift/detail/solvers/triangular.hpp"

namespace eigenlift {

/// A = L Lᴴ, for a Hermitian positive definite A of which only the lower triangle is read.
template <class T>
class LLT : public detail::Factorization<LLT<T>, T, detail::Method::cholesky, Eigen::LLT<detail::HostMatrix<T>>> {
  using Base = typename LLT::Factorization;
  using Real = detail::RealOf<T>;

 public:
  using Base::Base;

  /// A⁻¹.
  GpuMatrix<T> inverse() const { return GpuMatrix<T>(detail::invert_factorized(this->factors_)); }
  /// log det A, which does not overflow where the determinant would.
  Real logDeterminant() const { return Real(detail::log_determinant_of(this->factors_)); }
  /// An estimate of 1 / (|A|₁ |A⁻¹|₁).
  Real rcond() const { return this->rcond_of(this->original()); }

  /// A triangular view of L.
  auto matrixL() const {
    return detail::Triangular<T, detail::Triangle::lower>(detail::packed_factors(this->factors_));
  }
  /// A triangular view of Lᴴ.
  auto matrixU() const { return matrixL().adjoint(); }

  /// L as a plain matrix, with zeros above its diagonal.
  GpuMatrix<T> matrixLLT() const { return matrixL(); }

  /// L Lᴴ.
  GpuMatrix<T> reconstructedMatrix() const { return matrixL() * matrixU(); }

  /// Factorizes A + sigma v vᴴ anew.
  template <class V>
  LLT& rankUpdate(const Eigen::MatrixBase<V>& v, const Real& sigma = 1) {
    const GpuVector<T> column = v;
    return this->compute(reconstructedMatrix() + T(sigma) * column * column.adjoint());
  }
};

/// A = Q R, for an m × n A, by Householder reflections with no pivoting. With k = min(m, n), Q is m × k and R is k × n.
///
/// `solve` gives the least-squares solution for a tall A, and as in Eigen uses only the first m columns of a wide one.
/// A zero on R's diagonal is reported by `info()` and stops `solve`, but Q and R stay valid.
template <class T>
class QR : public detail::Factorization<QR<T>, T, detail::Method::qr, Eigen::HouseholderQR<detail::HostMatrix<T>>> {
  using Base = typename QR::Factorization;
  using Real = detail::RealOf<T>;

 public:
  using Base::Base;

  /// The thin Q, as a plain matrix.
  GpuMatrix<T> matrixQ() const { return GpuMatrix<T>(detail::qr_orthogonal(this->factors_)); }
  /// R, as a plain matrix.
  GpuMatrix<T> matrixR() const { return GpuMatrix<T>(detail::qr_triangular(this->factors_)); }
  /// The m × m Q, to multiply by or to assign. It is not stored.
  detail::Reflectors<T> householderQ() const { return detail::Reflectors<T>(this->factors_); }
  /// R with the reflectors below it, as Eigen packs them.
  GpuMatrix<T> matrixQR() const { return GpuMatrix<T>(detail::packed_factors(this->factors_)); }
  /// The reflectors' scales.
  GpuVector<T> hCoeffs() const {
    if (this->rows() == 0 || this->cols() == 0) return {};
    if (!this->factors_.complete) throw NumericalError(this->factors_.failure.get());
    return GpuVector<T>(this->factors_.auxiliary).conjugate();
  }
  /// Q R.
  GpuMatrix<T> reconstructedMatrix() const { return matrixQ() * matrixR(); }

  /// @{
  /// These throw ShapeError unless A is square.
  T determinant() const { return detail::narrowed<T>(detail::determinant_of(this->factors_)); }
  Real absDeterminant() const { return Real(std::abs(detail::determinant_of(this->factors_))); }
  Real logAbsDeterminant() const { return Real(detail::log_determinant_of(this->factors_)); }
  T signDeterminant() const { return detail::narrowed<T>(detail::determinant_of(this->factors_, true)); }
  /// @}
};

/// P A = L U, for a square A, with partial pivoting. Where that is not stable, it holds A's QR factors instead, and the
/// members that show L, U or P are host fallbacks.
template <class T>
class LU : public detail::Factorization<LU<T>, T, detail::Method::lu, Eigen::PartialPivLU<detail::HostMatrix<T>>> {
  using Base = typename LU::Factorization;
  using Real = detail::RealOf<T>;

 public:
  using Base::Base;

  /// A⁻¹.
  GpuMatrix<T> inverse() const { return GpuMatrix<T>(detail::invert_factorized(this->factors_)); }

  /// 0 for a singular matrix.
  T determinant() const { return detail::narrowed<T>(detail::determinant_of(this->factors_)); }
  /// log |det A|, which does not overflow where the determinant would.
  Real logAbsDeterminant() const { return Real(detail::log_determinant_of(this->factors_)); }
  /// The same, under the name that LLT has for it.
  Real logDeterminant() const { return logAbsDeterminant(); }
  /// An estimate of 1 / (|A|₁ |A⁻¹|₁).
  Real rcond() const { return this->rcond_of(this->original()); }

  /// U, with L below its diagonal. L's own is all ones.
  GpuMatrix<T> matrixLU() const { return is_lu() ? packed() : GpuMatrix<T>(on_host("matrixLU()").matrixLU()); }
  /// P, on the host.
  const Eigen::PermutationMatrix<Eigen::Dynamic>& permutationP() const {
    return permutation_.get([&] { return is_lu() ? permutation() : on_host("permutationP()").permutationP(); });
  }

  /// P⁻¹ L U.
  GpuMatrix<T> reconstructedMatrix() const {
    if (!is_lu()) {
      return GpuMatrix<T>(detail::qr_orthogonal(this->factors_)) * GpuMatrix<T>(detail::qr_triangular(this->factors_));
    }
    const GpuMatrix<T> both = packed();
    const GpuMatrix<T> upper = both.template triangularView<Eigen::Upper>();
    return permutation().inverse() * (both.template triangularView<Eigen::UnitLower>() * upper);
  }

 private:
  bool is_lu() const { return this->factors_.method == detail::Method::lu; }
  GpuMatrix<T> packed() const { return GpuMatrix<T>(detail::packed_factors(this->factors_)); }
  auto on_host(const char* operation) const {
    return Eigen::PartialPivLU<detail::HostMatrix<T>>(detail::for_eigen(operation, reconstructedMatrix()));
  }

  Eigen::PermutationMatrix<Eigen::Dynamic> permutation() const {
    Eigen::Matrix<Eigen::Index, Eigen::Dynamic, 1> swaps(this->rows());
    if (swaps.size() > 0) detail::read_swaps(this->factors_, swaps.data());
    return Eigen::PermutationMatrix<Eigen::Dynamic>(Eigen::Transpositions<Eigen::Dynamic>(swaps.cast<int>()));
  }

  detail::Lazy<Eigen::PermutationMatrix<Eigen::Dynamic>> permutation_;
};

/// The Cholesky factorization of A. Throws ShapeError unless it is square.
template <class A>
auto llt(const Eigen::DenseBase<A>& a) {
  return LLT<detail::LinalgScalar<A>>(a);
}

/// The LU factorization of A. Throws ShapeError unless it is square.
template <class A>
auto lu(const Eigen::DenseBase<A>& a) {
  return LU<detail::LinalgScalar<A>>(a);
}

/// The QR factorization of A, of any shape.
template <class A>
auto qr(const Eigen::DenseBase<A>& a) {
  return QR<detail::LinalgScalar<A>>(a);
}

}  // namespace eigenlift
