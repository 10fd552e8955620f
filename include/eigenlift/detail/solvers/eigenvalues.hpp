// Eigen's solvers of eigenproblems, of a device matrix.
#pragma once

#include <algorithm>
#include <complex>
#include <numeric>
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
    return Solver(this->on_host("a conversion to Eigen's decomposition"),
                  this->has_vectors() ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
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
    constexpr const char* operation = "a conversion to Eigen's decomposition";
    return Solver(this->on_host(operation), for_eigen(operation, b_), options_);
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
    host_.reset();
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

  decltype(auto) pseudoEigenvectors() const { return host("pseudoEigenvectors()").pseudoEigenvectors(); }
  auto pseudoEigenvalueMatrix() const { return host("pseudoEigenvalueMatrix()").pseudoEigenvalueMatrix(); }

  template <class Solver, IfHostForm<Solver, Host<HostMatrix<T>>> = 0>
  operator Solver() const {
    return Solver(this->on_host("a conversion to Eigen's decomposition"), this->has_vectors());
  }

 private:
  /// ComplexEigenSolver's values ascend in size.
  static Pairs ordered(Pairs found) {
    if (!sorts) return found;
    const auto sizes = found.values.cwiseAbs().to_host();
    std::vector<Index> order(static_cast<std::size_t>(sizes.size()));
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return sizes[a] < sizes[b]; });
    if (found.vectors.size() > 0) found.vectors = found.vectors(Eigen::internal::all_t(), order);
    return {found.values(order), found.vectors};
  }

  const auto& host(const char* member) const {
    return *host_.get(
        [&] { return std::make_shared<const Host<HostMatrix<T>>>(this->on_host(member), this->has_vectors()); });
  }

  Index iterations_ = -1;
  Lazy<std::shared_ptr<const Host<HostMatrix<T>>>> host_;
};

}  // namespace eigenlift::detail
