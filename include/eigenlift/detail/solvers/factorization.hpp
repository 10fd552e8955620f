// What LLT, LU and QR share.
#pragma once

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/detail/solvers/conditioning.hpp"
#include "eigenlift/detail/solvers/host_form.hpp"

namespace eigenlift::detail {

/// A decomposition's `transpose()` or `adjoint()`, which only solves. It refers to the decomposition.
template <class Solver>
class Turned {
 public:
  Turned(const Solver& solver, bool conjugates) : solver_(solver), conjugates_(conjugates) {}

  Index rows() const { return solver_.cols(); }
  Index cols() const { return solver_.rows(); }

  template <class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    using Result = Solution<typename Solver::Scalar, B>;
    if (conjugates_) return solver_.solve_adjoint(Result(b));
    return Result(solver_.solve_adjoint(Result(Result(b).conjugate())).conjugate());
  }

 private:
  const Solver& solver_;
  bool conjugates_;
};

/// A wrong shape throws ShapeError at once. A numerical failure is reported by `info()`, and throws NumericalError
/// only if the factors are then used. Model is Eigen's class for the same method.
template <class Derived, class T, Method Kind, class Model>
class Factorization {
 public:
  using Scalar = T;
  using RealScalar = RealOf<T>;

  /// The factors of an empty matrix. Eigen's hints of a size are accepted.
  Factorization() : Factorization(GpuMatrix<T>()) {}
  explicit Factorization(Index /*rows*/, Index /*cols*/ = 0) : Factorization() {}

  template <class A>
  explicit Factorization(const Eigen::DenseBase<A>& a) : factors_(factorize(Kind, to_operand(a))) {
    static_assert(std::is_same_v<T, LinalgScalar<A>>, "eigenlift does not mix scalar types: convert with .cast<T>()");
  }

  template <class A>
  Derived& compute(const Eigen::DenseBase<A>& a) {
    return static_cast<Derived&>(*this) = Derived(a);
  }

  Index rows() const { return factors_.packed.rows(); }
  Index cols() const { return factors_.packed.cols(); }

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
    overwrite(b, solve(b));
  }

  /// For `solve` with Aᵀ or Aᴴ.
  auto transpose() const { return Turned(*this, false); }
  auto adjoint() const { return Turned(*this, true); }

  /// Eigen's own factors of the same matrix, as a host fallback.
  template <class Solver, IfHostForm<Solver, Model> = 0>
  operator Solver() const {
    return Solver(for_eigen(conversion, original()));
  }

  template <class B>
  B solve_adjoint(const B& b) const {
    return B(solve_factorized(factors_, to_operand(b), true));
  }

  /// A⁻¹ x or A⁻ᴴ x, for the estimates.
  GpuVector<T> apply_inverse(const GpuVector<T>& x, bool adjoint) const {
    return adjoint ? solve_adjoint(x) : solve(x);
  }

 protected:
  /// A matrix that has these factors, or that fails as this one did.
  GpuMatrix<T> original() const {
    if (factors_.complete) return static_cast<const Derived&>(*this).reconstructedMatrix();
    return Kind == Method::cholesky ? GpuMatrix<T>(-GpuMatrix<T>::Identity(rows(), cols())) : nans<T>(rows(), cols());
  }

  RealScalar rcond_of(const GpuMatrix<T>& a) const {
    return reciprocal_condition(a, [this](const GpuVector<T>& x, bool adjoint) { return apply_inverse(x, adjoint); });
  }

  Factors factors_;
};

}  // namespace eigenlift::detail
