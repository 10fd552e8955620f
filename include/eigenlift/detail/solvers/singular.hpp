// Eigen's JacobiSVD and BDCSVD of a device matrix.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "eigenlift/factors.hpp"
#include "eigenlift/spectral.hpp"

namespace eigenlift::detail {

/// Eigen 5 takes these as a template argument too, beside the choice of a preconditioner.
inline constexpr unsigned svd_factors =
    Eigen::ComputeFullU | Eigen::ComputeThinU | Eigen::ComputeFullV | Eigen::ComputeThinV;

template <class Solver>
inline constexpr unsigned fixed_svd_factors = 0;
template <template <class, int> class Family, class Matrix, int Options>
inline constexpr unsigned fixed_svd_factors<Family<Matrix, Options>> = Options& svd_factors;

template <class T>
struct SingularResults {
  std::optional<Eigen::ComputationInfo> info;
  std::optional<GpuVector<RealOf<T>>> values;
  std::optional<GpuMatrix<T>> u;
  std::optional<GpuMatrix<T>> v;
};

template <class T, SvdMethod Method, int Options>
class SingularSolver : public RankQueries<SingularSolver<T, Method, Options>, RealOf<T>> {
  using Real = RealOf<T>;
  using Host =
      std::conditional_t<Method == SvdMethod::jacobi, Eigen::JacobiSVD<HostMatrix<T>>, Eigen::BDCSVD<HostMatrix<T>>>;
  friend RankQueries<SingularSolver, Real>;
  template <class, SvdMethod, int>
  friend class SingularSolver;

 public:
  using Scalar = T;
  using RealScalar = Real;
  using SingularValuesType = GpuVector<Real>;
  using MatrixUType = GpuMatrix<T>;
  using MatrixVType = GpuMatrix<T>;

  SingularSolver() = default;
  SingularSolver(Index /*rows*/, Index /*cols*/, unsigned options = Options) : options_(options) {}
  template <class A>
  explicit SingularSolver(const Eigen::EigenBase<A>& a, unsigned options = Options) {
    compute(a, options);
  }
  template <int Other>
  SingularSolver(const SingularSolver<T, Method, Other>& other) {
    if (other.matrix_) adopt(*other.matrix_, other.options_, other.results_);
  }

  template <class A>
  SingularSolver& compute(const Eigen::EigenBase<A>& a) {
    return compute(a, options_);
  }
  template <class A>
  SingularSolver& compute(const Eigen::EigenBase<A>& given, unsigned options) {
    if ((options & left) == left || (options & right) == right)
      throw_misuse("svd", "a factor cannot be both full and thin");
    const GpuMatrix<T> a = kept<T>(given);
    return adopt(a, options, decomposed(a, options));
  }

  Index rows() const { return matrix_ ? matrix_->rows() : 0; }
  Index cols() const { return matrix_ ? matrix_->cols() : 0; }
  bool computeU() const { return (options_ & left) != 0; }
  bool computeV() const { return (options_ & right) != 0; }
  void setSwitchSize(int /*size*/) {}

  Eigen::ComputationInfo info() const { return computed(results_.info, "info()"); }
  const GpuVector<Real>& singularValues() const { return computed(results_.values, "singularValues()"); }
  const GpuMatrix<T>& matrixU() const { return computed(results_.u, "matrixU()"); }
  const GpuMatrix<T>& matrixV() const { return computed(results_.v, "matrixV()"); }

  Index nonzeroSingularValues() const { return (singularValues().array() != 0).count(); }
  Index rank() const {
    const Real largest = singularValues().template lpNorm<Eigen::Infinity>();
    return (!(singularValues().array() < std::max(largest * this->threshold(), std::numeric_limits<Real>::min())))
        .count();
  }

  template <class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    return through(matrixV(), matrixU(), Solution<T, B>(b));
  }
  auto transpose() const { return Turned(*this, false); }
  auto adjoint() const { return Turned(*this, true); }
  template <class B>
  B solve_adjoint(const B& b) const {
    return through(matrixU(), matrixV(), b);
  }

  template <class Solver, IfHostForm<Solver, Host> = 0>
  operator Solver() const {
    Solver solver = solved<Solver>(conversion, computed(matrix_, conversion), options_);
    this->pass_threshold(solver);
    return solver;
  }

 private:
  static constexpr unsigned left = Eigen::ComputeFullU | Eigen::ComputeThinU;
  static constexpr unsigned right = Eigen::ComputeFullV | Eigen::ComputeThinV;

  using Results = SingularResults<T>;

  SingularSolver& adopt(const GpuMatrix<T>& a, unsigned options, Results results) {
    matrix_ = a;
    options_ = options;
    results_ = std::move(results);
    return *this;
  }

  static Results decomposed(const GpuMatrix<T>& a, unsigned options) {
    const Index k = std::min(a.rows(), a.cols());
    const Index u_cols = (options & Eigen::ComputeFullU) != 0 ? a.rows() : k;
    const Index v_cols = (options & Eigen::ComputeFullV) != 0 ? a.cols() : k;
    Eigen::ComputationInfo info = Eigen::Success;
    SVD<T> found;
    try {
      found = (options & svd_factors) != 0 ? svd(a) : SVD<T>{{}, singular_values(a), {}};
      if constexpr (Method == SvdMethod::jacobi) {
        if (is_graded(to_operand(a), to_operand(found.S))) found = rotated(a, options);
      }
      if ((options & left) != 0) complete(found.U, u_cols);
      if ((options & right) != 0) complete(found.V, v_cols);
    } catch (const NumericalError&) {
      info = a.allFinite() ? Eigen::NoConvergence : Eigen::InvalidInput;
      found = {nans<T>(a.rows(), u_cols), nans<Real>(k, 1), nans<T>(a.cols(), v_cols)};
    }
    const auto wanted = [&](unsigned bits, GpuMatrix<T>& factor) {
      return (options & bits) != 0 ? std::optional(std::move(factor)) : std::nullopt;
    };
    return {info, std::move(found.S), wanted(left, found.U), wanted(right, found.V)};
  }

  static SVD<T> rotated(const GpuMatrix<T>& a, unsigned options) {
    const bool vectors = (options & svd_factors) != 0;
    const Host host =
        solved<Host>("JacobiSVD of a graded matrix", a, vectors ? Eigen::ComputeThinU | Eigen::ComputeThinV : 0);
    return vectors ? SVD<T>{host.matrixU(), host.singularValues(), host.matrixV()}
                   : SVD<T>{{}, host.singularValues(), {}};
  }

  template <class Solver>
  static Solver solved(const char* operation, const GpuMatrix<T>& a, unsigned options) {
    const typename Solver::MatrixType plain = for_eigen(operation, a);
    if constexpr (fixed_svd_factors<Solver> != 0) {
      return Solver(plain);
    } else {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Eigen 5 prefers the template argument.
      return Solver(plain, options & svd_factors);
#pragma GCC diagnostic pop
    }
  }

  static void complete(GpuMatrix<T>& factor, Index cols) {
    if (factor.cols() < cols) factor = GpuMatrix<T>(completed(to_operand(factor)));
  }

  template <class B>
  B through(const GpuMatrix<T>& to, const GpuMatrix<T>& from, const B& b) const {
    const Index r = rank();
    const auto projected = from.leftCols(r).adjoint() * b;
    return to.leftCols(r) * (singularValues().head(r).cwiseInverse().asDiagonal() * projected);
  }

  std::optional<GpuMatrix<T>> matrix_;
  unsigned options_ = Options;
  Results results_;
};

}  // namespace eigenlift::detail
