// Eigen's LLT, PartialPivLU and HouseholderQR of a device matrix. They are eigenlift's own classes, except that they
// never throw NumericalError: what those refuse goes to Eigen's code, for which they keep the matrix.
#pragma once

#include <optional>
#include <utility>

#include "eigenlift/factors.hpp"

namespace eigenlift::detail {

template <class Derived, class Ours, class Host>
class Forgiving : public Ours {
  using T = typename Ours::Scalar;

 public:
  Forgiving() = default;
  explicit Forgiving(Index /*rows*/, Index /*cols*/ = 0) {}
  Forgiving(const Ours& factors) : Ours(factors) {}
  template <class A>
  explicit Forgiving(const Eigen::EigenBase<A>& a) : Forgiving(std::in_place, Derived::argument(a)) {}

  template <class A>
  Derived& compute(const Eigen::EigenBase<A>& a) {
    return static_cast<Derived&>(*this = Forgiving(a));
  }

  template <class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    using Result = Solution<T, B>;
    return forgiving([&] { return Ours::solve(b); }, [&](const Host& host) { return Result(solved_by(host, b)); });
  }
  template <class B>
  void solveInPlace(B&& b) const {
    overwrite(b, solve(b));
  }
  auto transpose() const { return Turned(*this, false); }
  auto adjoint() const { return Turned(*this, true); }

  template <class Solver, IfHostForm<Solver, Host> = 0>
  operator Solver() const {
    return Solver(for_eigen(conversion, matrix()));
  }

  template <class B>
  B solve_adjoint(const B& b) const {
    return forgiving([&] { return Ours::solve_adjoint(b); },
                     [&](const Host& host) { return B(solved_by(host.adjoint(), b)); });
  }

 protected:
  template <class A>
  static GpuMatrix<T> argument(const Eigen::EigenBase<A>& a) {
    return kept<T>(a);
  }
  static GpuMatrix<T> whole(const GpuMatrix<T>& a) { return a; }

  GpuMatrix<T> matrix() const { return matrix_ ? GpuMatrix<T>(Derived::whole(*matrix_)) : this->original(); }

  template <class Try, class OnHost>
  auto forgiving(const Try& attempt, const OnHost& on_host) const -> decltype(attempt()) {
    try {
      return attempt();
    } catch (const NumericalError&) {
      return on_host(host_.get([&] { return Host(for_eigen("a decomposition that failed", matrix())); }));
    }
  }

 private:
  Forgiving(std::in_place_t /*tag*/, GpuMatrix<T> a) : Ours(a), matrix_(std::move(a)) {}

  std::optional<GpuMatrix<T>> matrix_;
  Lazy<Host> host_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define EIGENLIFT_FORGIVE(name)                                                                                  \
  auto name() const {                                                                                            \
    return this->forgiving([&] { return Base::name(); },                                                         \
                           [](const auto& host) { return decltype(std::declval<Base>().name())(host.name()); }); \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <class T, int UpLo>
class ForgivingLLT : public Forgiving<ForgivingLLT<T, UpLo>, LLT<T>, Eigen::LLT<HostMatrix<T>>> {
  using Base = typename ForgivingLLT::Forgiving;
  friend Base;

  template <class A>
  static GpuMatrix<T> argument(const Eigen::EigenBase<A>& a) {
    return UpLo == Eigen::Lower ? kept<T>(a) : GpuMatrix<T>(kept<T>(a).adjoint());
  }
  static auto whole(const GpuMatrix<T>& a) { return a.template selfadjointView<Eigen::Lower>(); }

  GpuMatrix<T> lower() const {
    return this->forgiving([&] { return Base::matrixLLT(); },
                           [](const auto& host) { return GpuMatrix<T>(host.matrixL()); });
  }

 public:
  using Base::Base;

  RealOf<T> rcond() const { return this->rcond_of(this->matrix()); }
  auto matrixL() const { return Triangular<T, Triangle::lower>(place_of(lower()).read()); }
  auto matrixU() const { return matrixL().adjoint(); }
  GpuMatrix<T> matrixLLT() const { return UpLo == Eigen::Lower ? lower() : GpuMatrix<T>(lower().adjoint()); }
  GpuMatrix<T> reconstructedMatrix() const { return matrixL() * matrixU(); }

  template <class V>
  ForgivingLLT& rankUpdate(const Eigen::MatrixBase<V>& v, const RealOf<T>& sigma = 1) {
    const GpuVector<T> column = v;
    return this->compute(this->matrix() + T(sigma) * column * column.adjoint());
  }
};

template <class T>
class ForgivingLU : public Forgiving<ForgivingLU<T>, LU<T>, Eigen::PartialPivLU<HostMatrix<T>>> {
  using Base = typename ForgivingLU::Forgiving;
  friend Base;

 public:
  using Base::Base;

  Eigen::ComputationInfo info() const { return Eigen::Success; }
  RealOf<T> rcond() const { return this->rcond_of(this->matrix()); }
  EIGENLIFT_FORGIVE(inverse)
  EIGENLIFT_FORGIVE(determinant)
  EIGENLIFT_FORGIVE(matrixLU)
  EIGENLIFT_FORGIVE(reconstructedMatrix)
  const auto& permutationP() const {
    return *this->forgiving([&] { return &Base::permutationP(); },
                            [](const auto& host) { return &host.permutationP(); });
  }
};

template <class T>
class ForgivingQR : public Forgiving<ForgivingQR<T>, QR<T>, Eigen::HouseholderQR<HostMatrix<T>>> {
  using Base = typename ForgivingQR::Forgiving;
  friend Base;

 public:
  using Base::Base;

  Eigen::ComputationInfo info() const { return Eigen::Success; }
  EIGENLIFT_FORGIVE(matrixQR)
  EIGENLIFT_FORGIVE(hCoeffs)
  EIGENLIFT_FORGIVE(absDeterminant)
  EIGENLIFT_FORGIVE(logAbsDeterminant)

  Reflectors<T> householderQ() const {
    if (this->factors_.complete) return Base::householderQ();
    return Reflectors<T>(
        {Method::qr, place_of(matrixQR()).read(), place_of(hCoeffs().conjugate().eval()).read(), 0, nullptr});
  }
};

#undef EIGENLIFT_FORGIVE

}  // namespace eigenlift::detail
