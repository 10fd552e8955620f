// Estimates of how near a matrix is to a singular one, from a few solutions with its factors.
#pragma once

#include <cmath>
#include <initializer_list>

#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift::detail {

/// A⁻¹ on host vectors, as Eigen's estimator wants it. `apply(x, adjoint)` solves on the device.
template <class T, class Apply>
struct InverseOperator {
  using MatrixType = Eigen::Matrix<T, Dynamic, Dynamic>;
  using Scalar = T;
  using RealScalar = RealOf<T>;
  using Vector = Eigen::Matrix<T, Dynamic, 1>;

  Index rows() const { return size; }
  Index cols() const { return size; }
  InverseOperator adjoint() const { return {size, apply, !is_adjoint}; }
  template <class X>
  Vector solve(const X& x) const {
    return apply(GpuVector<T>(x), is_adjoint);
  }

  Index size;
  Apply apply;
  bool is_adjoint = false;
};

/// Eigen's estimate of 1 / (|A|₁ |A⁻¹|₁), or 0 where a solution fails.
template <class T, class Apply>
RealOf<T> reciprocal_condition(const GpuMatrix<T>& a, const Apply& apply) try {
  const RealOf<T> norm = a.cwiseAbs().colwise().sum().template lpNorm<Eigen::Infinity>();
  return Eigen::internal::rcond_estimate_helper(norm, InverseOperator<T, Apply>{a.rows(), apply});
} catch (const NumericalError&) {
  return 0;
}

/// The least singular value, by inverse iteration from fixed noise, or 0 where a solution fails. It is too large by at
/// most about the eighth root of the size, and hardly at all if that value stands alone.
template <class T, class Apply>
RealOf<T> least_singular_value(Index size, std::initializer_list<bool> adjoints, const Apply& apply) try {
  GpuVector<T> x(random_matrix(scalar_type<T>, size, 1, 1));
  RealOf<T> length = 1;
  for (const bool adjoint : adjoints) {
    x = apply(x / length, adjoint);
    length = x.stableNorm();
  }
  return 1 / length;
} catch (const NumericalError&) {
  return 0;
}

/// What such an estimate is divided by before it is trusted.
inline constexpr int estimate_margin = 8;

/// Below this share of the largest, a singular value of so long a matrix may be all rounding.
template <class Real>
Real rounding_level(Index length) {
  return Eigen::NumTraits<Real>::epsilon() * std::sqrt(static_cast<Real>(length));
}

}  // namespace eigenlift::detail
