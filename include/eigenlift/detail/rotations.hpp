// The members of a device object that apply rotations and reflections to it.
#pragma once

#include <cmath>
#include <limits>

#include "eigenlift/detail/shapes.hpp"

namespace eigenlift::detail {

template <class T, int Rows, int Cols, class Kind, Writable How>
class Rotations : public Shapes<T, Rows, Cols, Kind, How> {
  using Real = RealOf<T>;
  auto self() const { return Handle<T, Rows, Cols, Kind, How>(this->place_); }

 public:
  using Shapes<T, Rows, Cols, Kind, How>::Shapes;

  /// Rows p and q become their product with a Jacobi rotation.
  template <class Rotation>
  void applyOnTheLeft(Index p, Index q, const Rotation& rotation) {
    auto x = self().row(p);
    auto y = self().row(q);
    const auto rotated = (rotation.c() * x + Eigen::numext::conj(rotation.s()) * y).eval();
    y = Eigen::numext::conj(rotation.c()) * y - rotation.s() * x;
    x = rotated;
  }
  template <class Rotation>
  void applyOnTheRight(Index p, Index q, const Rotation& rotation) {
    self().transpose().applyOnTheLeft(p, q, rotation.transpose());
  }
  template <class X>
  void applyOnTheLeft(const X& other) {
    self() = other * self();
  }
  template <class X>
  void applyOnTheRight(const X& other) {
    self() = self() * other;
  }

  /// (I − tau v vᴴ) times this, where v is 1 and then `essential`.
  template <class Essential>
  void applyHouseholderOnTheLeft(const Essential& essential, const T& tau, T* /*workspace*/) {
    auto top = self().row(0);
    auto rest = self().bottomRows(this->rows() - 1);
    const auto projection = (tau * (top + essential.adjoint() * rest)).eval();
    top -= projection;
    rest -= essential * projection;
  }
  template <class Essential>
  void applyHouseholderOnTheRight(const Essential& essential, const T& tau, T* workspace) {
    self().transpose().applyHouseholderOnTheLeft(essential.conjugate(), tau, workspace);
  }

  /// The reflection that takes this vector to beta times the first axis.
  template <class Essential>
  void makeHouseholder(Essential&& essential, T& tau, Real& beta) const {
    const T first = self().head(1).value();
    const auto rest = self().tail(this->size() - 1);
    const Real squares = rest.squaredNorm();
    const bool is_there =
        std::max(squares, Eigen::numext::abs2(Eigen::numext::imag(first))) <= std::numeric_limits<Real>::min();
    const Real length = std::sqrt(Eigen::numext::abs2(first) + squares);
    beta = is_there ? Eigen::numext::real(first) : Eigen::numext::real(first) < 0 ? length : -length;
    tau = is_there ? T(0) : Eigen::numext::conj((beta - first) / beta);
    essential = is_there ? rest * T(0) : rest / (first - beta);
  }
  void makeHouseholderInPlace(T& tau, Real& beta) { makeHouseholder(self().tail(this->size() - 1), tau, beta); }
};

}  // namespace eigenlift::detail
