// A triangular factor on the device.
#pragma once

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift::detail {

/// An upper factor is the adjoint of a lower one, and has the order of that.
template <Triangle Part>
using FactorKind =
    std::conditional_t<Part == Triangle::lower, Eigen::MatrixXpr, TransposedKind<Dynamic, Dynamic, Eigen::MatrixXpr>>;

/// A view of a matrix that stores zeros outside one triangle, with the members of Eigen's TriangularView.
template <class T, Triangle Part>
class Triangular : public Handle<T, Dynamic, Dynamic, FactorKind<Part>> {
  using Base = Handle<T, Dynamic, Dynamic, FactorKind<Part>>;
  using Flipped = Triangular<T, Part == Triangle::lower ? Triangle::upper : Triangle::lower>;

 public:
  using Base::Base;

  Flipped transpose() const { return Flipped(place_of(Base::transpose())); }
  Flipped adjoint() const { return Flipped(place_of(Base::adjoint())); }
  auto toDenseMatrix() const { return this->eval(); }

  template <int Side = Eigen::OnTheLeft, class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    return solve_triangle < Side, Part == Triangle::lower ? Eigen::Lower : Eigen::Upper, T > (to_operand(*this), b);
  }
  template <int Side = Eigen::OnTheLeft, class B>
  void solveInPlace(B&& b) const {
    overwrite(b, solve<Side>(b));
  }
};

template <class T, Triangle Part>
inline constexpr unsigned triangular_mode<Triangular<T, Part>> = Part == Triangle::lower ? Eigen::Lower : Eigen::Upper;

}  // namespace eigenlift::detail
