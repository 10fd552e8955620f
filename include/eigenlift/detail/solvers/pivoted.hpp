// Eigen's pivoting decompositions of a device matrix. Pivots matter only near a singular matrix, so one that is clearly
// definite, or clearly of full rank, is solved on the device without them. Any other, and every member that shows the
// pivots, is left to Eigen's own code.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "eigenlift/factors.hpp"

namespace eigenlift::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define EIGENLIFT_ON_HOST(name) \
  decltype(auto) name() const { return this->host(#name "()").name(); }
// NOLINTEND(bugprone-macro-parentheses)

/// Derived provides `configure(solver)` and `whole(matrix)`, for making Eigen's form.
template <class Derived, class T, class Host>
class Pivoted {
 public:
  using Scalar = T;
  using RealScalar = RealOf<T>;

  Index rows() const { return matrix_ ? matrix_->rows() : 0; }
  Index cols() const { return matrix_ ? matrix_->cols() : 0; }
  auto transpose() const { return Turned(self(), false); }
  auto adjoint() const { return Turned(self(), true); }

  template <class Solver, IfHostForm<Solver, Host> = 0>
  operator Solver() const {
    return solved<Solver>(conversion);
  }

 protected:
  const GpuMatrix<T>& matrix(const char* member) const { return computed(matrix_, member); }
  const Host& host(const char* member) const {
    return host_.get([&] { return solved<Host>(member); });
  }

  /// A small matrix on the host takes Eigen less time than it takes us to learn whether it is clear.
  static bool is_worth_trying(const GpuMatrix<T>& a) { return a.size() > 0 && !is_small_on_host(place_of(a)); }

  /// `attempt` if the matrix is `clear` and the other numbers are finite, and otherwise Eigen's answer.
  template <class Result, class Try, class OnHost>
  Result either(const char* member, bool clear, const Try& attempt, const OnHost& on_host) const {
    try {
      if (clear) return Result(attempt());
    } catch (const NumericalError&) {  // NOLINT(bugprone-empty-catch)
    }
    return Result(on_host(host(member)));
  }

  template <class B>
  void check_sides(const B& b, Index rows_needed) const {
    matrix("solve()");
    if (b.rows() != rows_needed)
      throw_bad_shape("solve", b.rows(), b.cols(), "as many rows in B as there are equations");
  }

  std::optional<GpuMatrix<T>> matrix_;
  Lazy<Host> host_;

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <class Solver>
  Solver solved(const char* member) const {
    Solver solver;
    self().configure(solver);
    solver.compute(for_eigen(member, self().whole(matrix(member))));
    return solver;
  }
};

template <class T, int UpLo>
class PivotedLDLT : public Pivoted<PivotedLDLT<T, UpLo>, T, Eigen::LDLT<HostMatrix<T>, UpLo>> {
  using Real = RealOf<T>;
  friend typename PivotedLDLT::Pivoted;

 public:
  PivotedLDLT() = default;
  explicit PivotedLDLT(Index /*size*/) {}
  template <class A>
  explicit PivotedLDLT(const Eigen::EigenBase<A>& a) {
    compute(a);
  }

  template <class A>
  PivotedLDLT& compute(const Eigen::EigenBase<A>& given) {
    if (given.rows() != given.cols()) throw_bad_shape("ldlt", given.rows(), given.cols(), "a square matrix");
    GpuMatrix<T> a = kept<T>(given);
    definite_ = this->is_worth_trying(a) ? factorized(a) : std::nullopt;
    this->matrix_ = std::move(a);
    this->host_.reset();
    return *this;
  }
  void setZero() { *this = PivotedLDLT(); }

  /// Factorizes A + sigma v vᴴ anew.
  template <class V>
  PivotedLDLT& rankUpdate(const Eigen::MatrixBase<V>& v, const Real& sigma = 1) {
    const GpuVector<T> column = v;
    const auto term = T(sigma) * column * column.adjoint();
    return this->matrix_ ? compute(*this->matrix_ + term) : compute(term);
  }

  Eigen::ComputationInfo info() const { return definite_ ? Eigen::Success : this->host("info()").info(); }
  bool isPositive() const { return definite_ ? definite_->sign > 0 : this->host("isPositive()").isPositive(); }
  bool isNegative() const { return definite_ ? definite_->sign < 0 : this->host("isNegative()").isNegative(); }
  GpuMatrix<T> reconstructedMatrix() const { return whole(this->matrix("reconstructedMatrix()")); }
  Real rcond() const {
    if (!definite_) return this->host("rcond()").rcond();
    return reciprocal_condition(reconstructedMatrix(),
                                [&](const GpuVector<T>& x, bool) { return definite_->factors.solve(x); });
  }

  template <class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    using Result = Solution<T, B>;
    this->check_sides(b, this->rows());
    return this->template either<Result>(
        "ldlt().solve()", definite_.has_value(), [&] { return definite_->solve(b); },
        [&](const auto& host) { return solved_by(host, b); });
  }
  template <class B>
  bool solveInPlace(B&& b) const {
    overwrite(b, solve(b));
    return true;
  }
  template <class B>
  B solve_adjoint(const B& b) const {
    return solve(b);
  }

  EIGENLIFT_ON_HOST(matrixL)
  EIGENLIFT_ON_HOST(matrixU)
  EIGENLIFT_ON_HOST(matrixLDLT)
  EIGENLIFT_ON_HOST(vectorD)
  EIGENLIFT_ON_HOST(transpositionsP)

 private:
  struct Definite {
    template <class B>
    auto solve(const Eigen::DenseBase<B>& b) const {
      auto x = factors.solve(b);
      if (sign < 0) x = -x;
      return x;
    }
    int sign;
    LLT<T> factors;  ///< Of the matrix times its sign.
  };

  static std::optional<Definite> factorized(const GpuMatrix<T>& a) {
    const Handle<T, Dynamic, Dynamic, Eigen::MatrixXpr> lower(UpLo == Eigen::Lower ? place_of(a)
                                                                                   : place_of(a.adjoint()));
    const int sign = std::real(a.topLeftCorner(1, 1).value()) < 0 ? -1 : 1;
    const LLT<T> factors = sign > 0 ? LLT<T>(lower) : LLT<T>(-lower);
    if (factors.info() != Eigen::Success) return std::nullopt;
    // Scaling to a unit diagonal changes neither method's roundings, so it is that matrix which must be clear.
    const GpuVector<T> scales = a.diagonal().real().cwiseAbs().cwiseSqrt().template cast<T>();
    const Real least = least_singular_value<T>(a.rows(), {false, false}, [&](const auto& x, bool) {
      return scales.cwiseProduct(factors.solve(scales.cwiseProduct(x)));
    });
    return least > estimate_margin * rounding_level<Real>(a.rows()) ? std::optional(Definite{sign, factors})
                                                                    : std::nullopt;
  }

  static GpuMatrix<T> whole(const GpuMatrix<T>& a) { return a.template selfadjointView<UpLo>(); }
  template <class Solver>
  static void configure(Solver& /*solver*/) {}

  std::optional<Definite> definite_;
};

/// The LU or QR factors of a matrix that is not wide, and a lower bound on its pivots over the largest.
template <class T>
class FullRank {
  using Real = RealOf<T>;

 public:
  FullRank(const GpuMatrix<T>& a, bool by_lu) : is_wide_(a.cols() > a.rows()) {
    const Handle<T, Dynamic, Dynamic, Eigen::MatrixXpr> tall(is_wide_ ? place_of(a.adjoint()) : place_of(a));
    factors_ = factorize(by_lu && a.rows() == a.cols() ? Method::lu : Method::qr, to_operand(tall));
    if (factors_.failure) return;
    // No pivot of QR is below the least singular value, or above the longest column.
    const Real largest = a.cwiseAbs().maxCoeff();
    const Real longest = (a / largest).colwise().norm().maxCoeff();
    const Real least = least_singular_value<T>(
        tall.cols(), {true, false, true, false},
        [&](const auto& x, bool adjoint) { return GpuVector<T>(solve_factorized(factors_, to_operand(x), adjoint)); });
    bound_ = least / largest / longest / estimate_margin;
    if (!(bound_ > rounding_level<Real>(tall.rows()))) bound_ = 0;
  }

  bool exceeds(Real threshold) const { return bound_ > threshold; }

  /// Least squares or least norm.
  Value solve(const Operand& b, bool adjoint) const { return solve_factorized(factors_, b, adjoint != is_wide_); }
  T determinant(bool sign_only = false) const { return narrowed<T>(determinant_of(factors_, sign_only)); }
  Real log_determinant() const { return Real(log_determinant_of(factors_)); }

 private:
  Factors factors_;
  bool is_wide_;
  Real bound_ = 0;
};

/// Derived provides `by_lu`, and `least_pivot(solves)`: the bound that assures it of full rank.
template <class Derived, class T, class Host>
class RankRevealing : public Pivoted<Derived, T, Host>, public RankQueries<Derived, RealOf<T>> {
  using Real = RealOf<T>;
  friend Pivoted<Derived, T, Host>;
  friend RankQueries<Derived, Real>;

 public:
  RankRevealing() = default;
  RankRevealing(Index /*rows*/, Index /*cols*/) {}
  template <class A>
  explicit RankRevealing(const Eigen::EigenBase<A>& a) {
    take(kept<T>(a));
  }

  template <class A>
  Derived& compute(const Eigen::EigenBase<A>& a) {
    take(kept<T>(a));
    return static_cast<Derived&>(*this);
  }

  Eigen::ComputationInfo info() const { return Eigen::Success; }
  Index rank() const { return is_clear(false) ? std::min(this->rows(), this->cols()) : this->host("rank()").rank(); }
  Index nonzeroPivots() const {
    return is_clear(true) ? std::min(this->rows(), this->cols()) : this->host("nonzeroPivots()").nonzeroPivots();
  }
  EIGENLIFT_ON_HOST(maxPivot)

  /// Where there are many solutions the device gives that of least norm, and Eigen's code one with zeros.
  template <class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    using Result = Solution<T, B>;
    this->check_sides(b, this->rows());
    return this->template either<Result>(
        "a pivoted solve()", is_clear(true), [&] { return factors().solve(to_operand(b), false); },
        [&](const Host& host) { return solved_by(host, b); });
  }
  template <class B>
  B solve_adjoint(const B& b) const {
    this->check_sides(b, this->cols());
    return this->template either<B>(
        "a pivoted solve()", is_clear(true), [&] { return factors().solve(to_operand(b), true); },
        [&](const Host& host) { return solved_by(host.adjoint(), b); });
  }

  GpuMatrix<T> inverse() const { return solve(GpuMatrix<T>::Identity(order("inverse"), this->cols())); }
  T determinant() const {
    return is_clear_square() ? factors().determinant() : this->host("determinant()").determinant();
  }
  T signDeterminant() const {
    return is_clear_square() ? factors().determinant(true) : this->host("signDeterminant()").signDeterminant();
  }
  Real absDeterminant() const {
    return is_clear_square() ? std::abs(factors().determinant()) : this->host("absDeterminant()").absDeterminant();
  }
  Real logAbsDeterminant() const {
    return is_clear_square() ? factors().log_determinant() : this->host("logAbsDeterminant()").logAbsDeterminant();
  }

 protected:
  static constexpr bool by_lu = false;
  Real least_pivot(bool /*solves*/) const { return this->threshold(); }

  bool is_clear(bool solves) const {
    return factors_ && factors_->exceeds(static_cast<const Derived&>(*this).least_pivot(solves));
  }
  bool is_clear_square() const { return order("determinant") > 0 && is_clear(true); }
  Index order(const char* member) const {
    if (this->rows() != this->cols()) throw_bad_shape(member, this->rows(), this->cols(), "a square matrix");
    return this->rows();
  }

 private:
  const FullRank<T>& factors() const { return computed(factors_, "solve()"); }
  void take(GpuMatrix<T> a) {
    factors_ = this->is_worth_trying(a) ? std::optional(FullRank<T>(a, Derived::by_lu)) : std::nullopt;
    this->matrix_ = std::move(a);
    this->host_.reset();
  }

  static GpuMatrix<T> whole(const GpuMatrix<T>& a) { return a; }
  template <class Solver>
  void configure(Solver& solver) const {
    this->pass_threshold(solver);
  }
  void threshold_changed() {
    if (Host* const host = this->host_.present()) configure(*host);
  }

  std::optional<FullRank<T>> factors_;
};

template <class T>
class FullPivotLU : public RankRevealing<FullPivotLU<T>, T, Eigen::FullPivLU<HostMatrix<T>>> {
  using Base = typename FullPivotLU::RankRevealing;
  using Real = RealOf<T>;
  friend Base;

  static constexpr bool by_lu = true;
  /// A pivot is one coefficient of a column, and so may be this much less than its length.
  Real least_pivot(bool /*solves*/) const {
    return this->threshold() * std::sqrt(static_cast<Real>(std::max(this->rows(), this->cols())));
  }

 public:
  using Base::Base;

  GpuMatrix<T> reconstructedMatrix() const { return this->matrix("reconstructedMatrix()"); }
  Real rcond() const {
    if (!this->is_clear_square()) return this->host("rcond()").rcond();
    return reciprocal_condition(reconstructedMatrix(), [&](const GpuVector<T>& x, bool adjoint) {
      return adjoint ? this->solve_adjoint(x) : this->solve(x);
    });
  }

  GpuMatrix<T> kernel() const {
    if (this->isInjective()) return GpuMatrix<T>::Zero(this->cols(), 1);
    return HostMatrix<T>(this->host("kernel()").kernel());
  }
  template <class A>
  GpuMatrix<T> image(const Eigen::MatrixBase<A>& original) const {
    return HostMatrix<T>(this->host("image()").image(HostMatrix<T>(original)));
  }

  EIGENLIFT_ON_HOST(matrixLU)
  EIGENLIFT_ON_HOST(permutationP)
  EIGENLIFT_ON_HOST(permutationQ)
};

template <class T>
class ColumnPivotQR : public RankRevealing<ColumnPivotQR<T>, T, Eigen::ColPivHouseholderQR<HostMatrix<T>>> {
  using Base = typename ColumnPivotQR::RankRevealing;
  friend Base;

  /// Eigen's `solve` ignores the threshold, and drops only what is all rounding.
  RealOf<T> least_pivot(bool solves) const { return solves ? 0 : this->threshold(); }

 public:
  using Base::Base;

  EIGENLIFT_ON_HOST(householderQ)
  EIGENLIFT_ON_HOST(matrixQ)
  EIGENLIFT_ON_HOST(matrixR)
  EIGENLIFT_ON_HOST(matrixQR)
  EIGENLIFT_ON_HOST(hCoeffs)
  EIGENLIFT_ON_HOST(colsPermutation)
};

template <class T>
class FullPivotQR : public RankRevealing<FullPivotQR<T>, T, Eigen::FullPivHouseholderQR<HostMatrix<T>>> {
  using Base = typename FullPivotQR::RankRevealing;
  friend Base;

  /// Pivoting rows keeps a solution accurate however they are scaled. Without it, a matrix must be well conditioned.
  RealOf<T> least_pivot(bool solves) const {
    return std::max(this->threshold(), solves ? std::sqrt(Eigen::NumTraits<T>::epsilon()) / estimate_margin : 0);
  }

 public:
  using Base::Base;

  GpuMatrix<T> matrixQ() const { return HostMatrix<T>(this->host("matrixQ()").matrixQ()); }
  EIGENLIFT_ON_HOST(matrixQR)
  EIGENLIFT_ON_HOST(hCoeffs)
  EIGENLIFT_ON_HOST(colsPermutation)
  EIGENLIFT_ON_HOST(rowsTranspositions)
};

template <class T>
class CompleteOrthogonal
    : public RankRevealing<CompleteOrthogonal<T>, T, Eigen::CompleteOrthogonalDecomposition<HostMatrix<T>>> {
  using Base = typename CompleteOrthogonal::RankRevealing;
  friend Base;

 public:
  using Base::Base;

  /// It solves for the smaller identity.
  GpuMatrix<T> pseudoInverse() const {
    const Index size = std::min(this->rows(), this->cols());
    const GpuMatrix<T> identity = GpuMatrix<T>::Identity(size, size);
    return size == this->rows() ? this->solve(identity) : GpuMatrix<T>(this->solve_adjoint(identity).adjoint());
  }

  EIGENLIFT_ON_HOST(householderQ)
  EIGENLIFT_ON_HOST(matrixQ)
  EIGENLIFT_ON_HOST(matrixZ)
  EIGENLIFT_ON_HOST(matrixT)
  EIGENLIFT_ON_HOST(matrixQTZ)
  EIGENLIFT_ON_HOST(hCoeffs)
  EIGENLIFT_ON_HOST(zCoeffs)
  EIGENLIFT_ON_HOST(colsPermutation)
};

#undef EIGENLIFT_ON_HOST

}  // namespace eigenlift::detail
