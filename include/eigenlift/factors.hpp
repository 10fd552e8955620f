// Factorizations that are made once and used many times.
#pragma once

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/detail/triangular.hpp"
#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift {
namespace detail {

/// What the factor objects share. A wrong shape throws ShapeError at once. A numerical failure is reported by
/// `info()`, and throws NumericalError only if the factors are then used.
template <class T, Method Kind>
class Factorization {
 public:
  using Scalar = T;

  /// The factors of an empty matrix, to be assigned to.
  Factorization() : Factorization(GpuMatrix<T>()) {}

  template <class A>
  explicit Factorization(const Eigen::DenseBase<A>& a) : factors_(factorize(Kind, to_operand(a))) {
    static_assert(std::is_same_v<T, LinalgScalar<A>>, "eigenlift does not mix scalar types: convert with .cast<T>()");
  }

  Eigen::Index rows() const { return factors_.packed.rows(); }
  Eigen::Index cols() const { return factors_.packed.cols(); }

  /// Eigen::Success, or Eigen::NumericalIssue for non-finite input or a bad pivot.
  Eigen::ComputationInfo info() const { return factors_.failure ? Eigen::NumericalIssue : Eigen::Success; }

  /// X with A X = B.
  template <class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    return Solution<T, B>(solve_factorized(factors_, to_operand(b)));
  }

  /// B = A⁻¹ B.
  template <class B>
  void solveInPlace(B&& b) const {
    b = solve(b);
  }

 protected:
  Factors factors_;
};

}  // namespace detail

/// A = L Lᴴ, for a Hermitian positive definite A of which only the lower triangle is read.
template <class T>
class LLT : public detail::Factorization<T, detail::Method::cholesky> {
 public:
  using detail::Factorization<T, detail::Method::cholesky>::Factorization;

  /// A⁻¹.
  GpuMatrix<T> inverse() const { return GpuMatrix<T>(detail::invert_factorized(this->factors_)); }
  /// log det A, which does not overflow where the determinant would.
  detail::RealOf<T> logDeterminant() const {
    return detail::RealOf<T>(detail::cholesky_log_determinant(this->factors_));
  }

  /// A triangular view of L.
  auto matrixL() const {
    return detail::Triangular<T, detail::Triangle::lower>(detail::cholesky_factor(this->factors_));
  }
  /// A triangular view of Lᴴ.
  auto matrixU() const { return matrixL().adjoint(); }

  /// L as a plain matrix, with zeros above its diagonal.
  GpuMatrix<T> matrixLLT() const { return matrixL(); }

  /// L Lᴴ.
  GpuMatrix<T> reconstructedMatrix() const { return matrixL() * matrixU(); }
};

/// P A = L U, for a square A, with partial pivoting. Where that is not stable, it holds A's QR factors instead.
template <class T>
class LU : public detail::Factorization<T, detail::Method::lu> {
 public:
  using detail::Factorization<T, detail::Method::lu>::Factorization;

  /// A⁻¹.
  GpuMatrix<T> inverse() const { return GpuMatrix<T>(detail::invert_factorized(this->factors_)); }

  /// 0 for a singular matrix.
  T determinant() const { return detail::narrowed<T>(detail::lu_determinant(this->factors_)); }
};

/// A = Q R, for an m × n A, by Householder reflections with no pivoting. With k = min(m, n), Q is m × k and R is k × n.
///
/// `solve` gives the least-squares solution for a tall A, and as in Eigen uses only the first m columns of a wide one.
/// A zero on R's diagonal is reported by `info()` and stops `solve`, but Q and R stay valid.
template <class T>
class QR : public detail::Factorization<T, detail::Method::qr> {
 public:
  using detail::Factorization<T, detail::Method::qr>::Factorization;

  /// The thin Q, as a plain matrix.
  GpuMatrix<T> matrixQ() const { return GpuMatrix<T>(detail::qr_orthogonal(this->factors_)); }
  /// R, as a plain matrix.
  GpuMatrix<T> matrixR() const { return GpuMatrix<T>(detail::qr_triangular(this->factors_)); }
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
