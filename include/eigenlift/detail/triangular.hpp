// A triangular factor on the device.
#pragma once

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift::detail {

/// The solution for a right-hand side of type B: a vector for a vector.
template <class T, class B>
using Solution = GpuMatrix<LinalgScalar<GpuMatrix<T>, B>, Dynamic, vector_or_dynamic(B::ColsAtCompileTime)>;

/// A view of a matrix that stores zeros outside one triangle, with the members of Eigen's TriangularView.
template <class T, Triangle Part>
class Triangular : public Handle<T, Dynamic, Dynamic, Eigen::MatrixXpr> {
  using Base = Handle<T, Dynamic, Dynamic, Eigen::MatrixXpr>;
  using Flipped = Triangular<T, Part == Triangle::lower ? Triangle::upper : Triangle::lower>;

 public:
  using Base::Base;

  Flipped transpose() const { return Flipped(place_of(Base::transpose())); }
  Flipped adjoint() const { return Flipped(place_of(Base::adjoint())); }
  GpuMatrix<T> toDenseMatrix() const { return *this; }

  template <class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    return Solution<T, B>(solve_triangular(to_operand(*this), Part, to_operand(b)));
  }
  template <class B>
  void solveInPlace(B&& b) const {
    b = solve(b);
  }
};

}  // namespace eigenlift::detail
