// Eigen's own form of a decomposition, for conversions and for what the device does not compute.
#pragma once

#include <mutex>
#include <optional>
#include <type_traits>

#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift::detail {

template <class T>
using HostMatrix = Eigen::Matrix<T, Dynamic, Dynamic, Eigen::ColMajor>;

/// Whether Solver is the class template of Model, on a host matrix. It needs neither to be defined.
template <class Solver, class Model>
inline constexpr bool is_host_form = false;
template <template <class...> class Family, class Matrix, class... Rest, class... Others>
inline constexpr bool is_host_form<Family<Matrix, Rest...>, Family<Others...>> = !is_on_device<Matrix>;
template <template <class, int> class Family, class Matrix, int Options, class Other, int OtherOptions>
inline constexpr bool is_host_form<Family<Matrix, Options>, Family<Other, OtherOptions>> = !is_on_device<Matrix>;

template <class Solver, class Model>
using IfHostForm = std::enable_if_t<is_host_form<Solver, Model>, int>;

/// The name under which a conversion counts as a host fallback.
inline constexpr const char* conversion = "a conversion to Eigen's decomposition";

/// A matrix for Eigen's own code. This is a host fallback, under the name of the member that needs it.
template <class T, int Rows, int Cols, class Kind>
auto for_eigen(const char* operation, const Leaf<T, Rows, Cols, Kind>& x) {
  return mirrored(Leaf<T, Rows, Cols, Kind>(place_of(x), Holder::user, operation));
}

/// It takes every B as one type, so that Eigen's code is compiled once.
template <class Solver, class B, class T = typename B::Scalar>
HostMatrix<T> solved_by(const Solver& solver, const Eigen::DenseBase<B>& b) {
  return solver.solve(HostMatrix<T>(b.derived()));
}

/// The argument of `compute`. It shares a device matrix's storage until that is written.
template <class T, class X>
GpuMatrix<T> kept(const Eigen::EigenBase<X>& x) {
  return x.derived();
}

/// A value that is made when it is first needed, by any of several threads.
template <class X>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& other) { *this = other; }
  Lazy& operator=(const Lazy& other) {
    if (this == &other) return *this;
    const std::lock_guard lock(other.mutex_);
    value_ = other.value_;
    return *this;
  }

  template <class Make>
  const X& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_ = make();
    return *value_;
  }
  X* present() { return value_ ? &*value_ : nullptr; }
  void reset() { value_.reset(); }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<X> value_;
};

/// Where Eigen asserts that a decomposition has been computed, this throws ArgumentError.
template <class X>
const X& computed(const std::optional<X>& result, const char* member) {
  if (!result) throw_misuse(member, "the decomposition has not computed this");
  return *result;
}

template <class T>
auto nans(Index rows, Index cols) {
  return GpuMatrix<T>::Constant(rows, cols, T(Eigen::NumTraits<RealOf<T>>::quiet_NaN()));
}

/// What Eigen's rank-revealing decompositions derive from `rank()`.
template <class Derived, class Real>
class RankQueries {
 public:
  Real threshold() const {
    const Index size = std::max<Index>(std::min(self().rows(), self().cols()), 1);
    return threshold_.value_or(Eigen::NumTraits<Real>::epsilon() * static_cast<Real>(size));
  }
  Derived& setThreshold(const Real& threshold) { return choose(threshold); }
  Derived& setThreshold(Eigen::Default_t /*tag*/) { return choose(std::nullopt); }

  Index dimensionOfKernel() const { return self().cols() - self().rank(); }
  bool isInjective() const { return self().rank() == self().cols(); }
  bool isSurjective() const { return self().rank() == self().rows(); }
  bool isInvertible() const { return self().rows() == self().cols() && isInjective(); }

 protected:
  template <class Solver>
  void pass_threshold(Solver& solver) const {
    threshold_ ? solver.setThreshold(*threshold_) : solver.setThreshold(Eigen::Default);
  }
  void threshold_changed() {}

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
  Derived& choose(std::optional<Real> threshold) {
    threshold_ = threshold;
    static_cast<Derived&>(*this).threshold_changed();
    return static_cast<Derived&>(*this);
  }

  std::optional<Real> threshold_;
};

}  // namespace eigenlift::detail
