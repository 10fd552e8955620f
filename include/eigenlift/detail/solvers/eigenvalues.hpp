// Eigen's solvers of eigenproblems, of a device matrix.
#pragma once

#include <complex>
#include <optional>
#include <utility>
#include <vector>

#include "eigenlift/factors.hpp"
#include "eigenlift/spectral.hpp"

namespace Eigen {
template <class MatrixType>
class SelfAdjointEigenSolver;
template <class MatrixType>
class GeneralizedSelfAdjointEigenSolver;
template <class MatrixType>
class EigenSolver;
template <class MatrixType>
class ComplexEigenSolver;
}  // namespace Eigen

namespace eigenlift::detail {

/// Where the device refuses a matrix, `info()` says so and the results are NaN.
template <class T, class ValueScalar, class VectorScalar, int Size>
class Eigensystem {
 public:
  using Scalar = T;
  using RealScalar = RealOf<T>;
  using EigenvectorsType = GpuMatrix<VectorScalar, Size, Size>;
  using Values = GpuMatrix<ValueScalar, Size, 1>;

  Eigen::ComputationInfo info() const { return computed(info_, "info()"); }
  const Values& eigenvalues() const { return computed(values_, "eigenvalues()"); }
  const EigenvectorsType& eigenvectors() const { return computed(vectors_, "eigenvectors()"); }

 protected:
  using Pairs = Eigenpairs<ValueScalar, VectorScalar>;

  /// `find()` may leave out vectors that are not wanted.
  template <class Find>
  void solve(GpuMatrix<T> a, bool vectors, const Find& find) {
    Pairs found;
    Eigen::ComputationInfo info = Eigen::Success;
    try {
      found = find();
    } catch (const NumericalError&) {
      info = Eigen::NoConvergence;
      found = {nans<ValueScalar>(a.rows(), 1), nans<VectorScalar>(a.rows(), vectors ? a.rows() : 0)};
    }
    values_ = Values(found.values);
    vectors_ = vectors ? std::optional(EigenvectorsType(found.vectors)) : std::nullopt;
    info_ = info;
    matrix_ = std::move(a);
  }

  auto on_host(const char* member) const { return for_eigen(member, computed(matrix_, member)); }
  bool has_vectors() const { return vectors_.has_value(); }

 private:
  std::optional<GpuMatrix<T>> matrix_;
  std::optional<Eigen::ComputationInfo> info_;
  std::optional<Values> values_;
  std::optional<EigenvectorsType> vectors_;
};

template <class T, int Size>
class HermitianSolver : public Eigensystem<T, RealOf<T>, T, Size> {
  using Base = typename HermitianSolver::Eigensystem;

 public:
  using RealVectorType = typename Base::Values;

  HermitianSolver() = default;
  explicit HermitianSolver(Index /*size*/) {}
  template <class A>
  explicit HermitianSolver(const Eigen::EigenBase<A>& a, int options = Eigen::ComputeEigenvectors) {
    compute(a, options);
  }

  template <class A>
  HermitianSolver& compute(const Eigen::EigenBase<A>& given, int options = Eigen::ComputeEigenvectors) {
    const GpuMatrix<T> a = kept<T>(given);
    this->solve(a, wants_vectors(options), [&] { return pairs_of(a, options); });
    return *this;
  }
  template <class A>
  HermitianSolver& computeDirect(const Eigen::EigenBase<A>& a, int options = Eigen::ComputeEigenvectors) {
    return compute(a, options);
  }
  template <class Diagonal, class Beside>
  HermitianSolver& computeFromTridiagonal(const Diagonal& diagonal, const Beside& beside,
                                          int options = Eigen::ComputeEigenvectors) {
    GpuMatrix<RealOf<T>> a = diagonal.asDiagonal();
    if (a.rows() > 1) a.diagonal(-1) = beside;
    return compute(a.template cast<T>(), options);
  }

  GpuMatrix<T> operatorSqrt() const { return with_values(this->eigenvalues().cwiseSqrt()); }
  GpuMatrix<T> operatorInverseSqrt() const { return with_values(this->eigenvalues().cwiseInverse().cwiseSqrt()); }

  template <class Solver, IfHostForm<Solver, Eigen::SelfAdjointEigenSolver<HostMatrix<T>>> = 0>
  operator Solver() const {
    return Solver(this->on_host(conversion), this->has_vectors() ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  }

 protected:
  static bool wants_vectors(int options) { return (options & Eigen::ComputeEigenvectors) != 0; }
  static typename Base::Pairs pairs_of(const GpuMatrix<T>& a, int options) {
    return wants_vectors(options) ? eigh(a) : typename Base::Pairs{eigvalsh(a), {}};
  }

 private:
  template <class X>
  GpuMatrix<T> with_values(const X& values) const {
    return this->eigenvectors() * values.asDiagonal() * this->eigenvectors().adjoint();
  }
};

/// With B = L Lᴴ, each of the three problems is that of L⁻¹ A L⁻ᴴ or of Lᴴ A L.
template <class T, int Size>
class GeneralizedSolver : public HermitianSolver<T, Size> {
  static constexpr int usual = Eigen::ComputeEigenvectors | Eigen::Ax_lBx;

 public:
  GeneralizedSolver() = default;
  explicit GeneralizedSolver(Index /*size*/) {}
  template <class A, class B>
  GeneralizedSolver(const Eigen::EigenBase<A>& a, const Eigen::EigenBase<B>& b, int options = usual) {
    compute(a, b, options);
  }

  template <class A, class B>
  GeneralizedSolver& compute(const Eigen::EigenBase<A>& given, const Eigen::EigenBase<B>& other, int options = usual) {
    if ((options & Eigen::EigVecMask) == 0) options |= Eigen::ComputeEigenvectors;
    const GpuMatrix<T> a = kept<T>(given);
    const GpuMatrix<T> b = kept<T>(other);
    if (b.rows() != a.rows())
      throw_bad_shape("GeneralizedSelfAdjointEigenSolver", b.rows(), b.cols(), "a B as large as A");
    this->solve(a, this->wants_vectors(options), [&] {
      const GpuMatrix<T> whole = a.template selfadjointView<Eigen::Lower>();
      const auto lower = LLT<T>(b).matrixL();
      const auto upper = lower.adjoint();
      const bool multiplies = (options & (Eigen::ABx_lx | Eigen::BAx_lx)) != 0;
      auto found = this->pairs_of(
          multiplies ? GpuMatrix<T>(upper * (whole * lower)) : GpuMatrix<T>(lower.solve(lower.solve(whole).adjoint())),
          options);
      if (!this->wants_vectors(options)) return found;
      found.vectors = (options & Eigen::BAx_lx) != 0 ? GpuMatrix<T>(lower * found.vectors) : upper.solve(found.vectors);
      return found;
    });
    b_ = b;
    options_ = options;
    return *this;
  }

  template <class Solver, IfHostForm<Solver, Eigen::GeneralizedSelfAdjointEigenSolver<HostMatrix<T>>> = 0>
  operator Solver() const {
    return Solver(this->on_host(conversion), for_eigen(conversion, b_), options_);
  }

 private:
  GpuMatrix<T> b_;
  int options_ = usual;
};

/// Host is Eigen's EigenSolver or its ComplexEigenSolver.
template <class T, int Size, template <class> class Host>
class GeneralSolver : public Eigensystem<T, std::complex<RealOf<T>>, std::complex<RealOf<T>>, Size> {
  using Base = typename GeneralSolver::Eigensystem;
  using Pairs = typename Base::Pairs;
  static constexpr bool sorts = std::is_same_v<Host<HostMatrix<T>>, Eigen::ComplexEigenSolver<HostMatrix<T>>>;

 public:
  using ComplexScalar = std::complex<RealOf<T>>;
  using EigenvalueType = typename Base::Values;
  using EigenvectorType = typename Base::EigenvectorsType;

  GeneralSolver() = default;
  explicit GeneralSolver(Index /*size*/) {}
  template <class A>
  explicit GeneralSolver(const Eigen::EigenBase<A>& a, bool vectors = true) {
    compute(a, vectors);
  }

  template <class A>
  GeneralSolver& compute(const Eigen::EigenBase<A>& given, bool vectors = true) {
    const GpuMatrix<T> a = kept<T>(given);
    this->solve(a, vectors, [&] { return ordered(vectors ? eig(a) : Pairs{eigvals(a), {}}); });
    real_form_.reset();
    return *this;
  }

  /// Eigen's EigenSolver gives them by value, and its ComplexEigenSolver by reference.
  std::conditional_t<sorts, const EigenvectorType&, EigenvectorType> eigenvectors() const {
    return Base::eigenvectors();
  }

  /// The device has its own limit.
  GeneralSolver& setMaxIterations(Index iterations) {
    iterations_ = iterations;
    return *this;
  }
  Index getMaxIterations() const { return iterations_; }

  const HostMatrix<T>& pseudoEigenvectors() const {
    Base::eigenvectors();  // It throws if there are none.
    return real_form("pseudoEigenvectors()").vectors;
  }
  HostMatrix<T> pseudoEigenvalueMatrix() const { return real_form("pseudoEigenvalueMatrix()").values; }

  template <class Solver, IfHostForm<Solver, Host<HostMatrix<T>>> = 0>
  operator Solver() const {
    return Solver(this->on_host(conversion), this->has_vectors());
  }

 private:
  /// ComplexEigenSolver's values ascend in size.
  static Pairs ordered(Pairs found) {
    if (!sorts) return found;
    const std::vector<Index> order = by_ascending_size(found.values);
    if (found.vectors.size() > 0) found.vectors = found.vectors(Eigen::internal::all_t(), order);
    return {found.values(order), found.vectors};
  }

  struct RealForm {
    HostMatrix<T> values;
    HostMatrix<T> vectors;
  };

  /// A conjugate pair becomes a 2 × 2 block, and the two parts of its first vector. Nothing unless they come exactly in
  /// such pairs, which they do not if a complex iteration had to step in.
  std::optional<RealForm> paired(const char* member) const {
    const HostMatrix<ComplexScalar> values = for_eigen(member, this->eigenvalues());
    const Index n = values.size();
    HostMatrix<ComplexScalar> vectors(0, n);
    if (this->has_vectors()) vectors = for_eigen(member, Base::eigenvectors());
    RealForm form{values.col(0).real().asDiagonal(), vectors.real()};
    for (Index k = 0; k < n; ++k) {
      const Index first = values(k).imag() == 0 ? k : k++;
      if (k == n || values(k) != std::conj(values(first)) || vectors.col(k) != vectors.col(first).conjugate())
        return std::nullopt;
      if (k == first) continue;
      form.values(k, first) = -(form.values(first, k) = values(first).imag());
      form.vectors.col(k) = vectors.col(first).imag();
    }
    return form;
  }

  const RealForm& real_form(const char* member) const {
    return real_form_.get([&] {
      if (std::optional<RealForm> form = paired(member)) return *std::move(form);
      const Host<HostMatrix<T>> own(this->on_host(member), this->has_vectors());
      return RealForm{own.pseudoEigenvalueMatrix(), this->has_vectors() ? own.pseudoEigenvectors() : HostMatrix<T>()};
    });
  }

  Index iterations_ = -1;
  Lazy<RealForm> real_form_;
};

}  // namespace eigenlift::detail
