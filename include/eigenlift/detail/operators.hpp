// Arithmetic with a device operand. Each operator is one template that matches both sides exactly, so it wins over
// Eigen's, which needs a conversion to a base class. What it declines is left to Eigen, on the host mirror.
#pragma once

#include <type_traits>

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/detail/handle.hpp"

namespace eigenlift::detail {

/// Whether S can stand for a coefficient of X, by Eigen's rule: no fractions for integers, and no complex for reals.
template <class S, class X, class T = typename X::Scalar>
inline constexpr bool is_scalar_for = std::is_same_v<S, T> || std::is_integral_v<S> ||
                                      (std::is_floating_point_v<S> && !std::is_integral_v<T>);

enum class Pairing { none, matrices, arrays, matrix_and_scalar, array_and_scalar };

template <class L, class R>
constexpr Pairing pairing() {
  if constexpr (!is_on_device<L> && !is_on_device<R>) {
    return Pairing::none;
  } else if constexpr (!is_on_device<L>) {
    return pairing<R, L>();
  } else {
    constexpr bool array = std::is_same_v<KindOf<L>, Eigen::ArrayXpr>;
    if constexpr (is_dense<R>) {
      if (!std::is_same_v<typename L::Scalar, typename R::Scalar> || !std::is_same_v<KindOf<L>, KindOf<R>>)
        return Pairing::none;
      return array ? Pairing::arrays : Pairing::matrices;
    } else {
      if (!is_scalar_for<R, L>) return Pairing::none;
      return array ? Pairing::array_and_scalar : Pairing::matrix_and_scalar;
    }
  }
}

template <class L, class R, Pairing P = pairing<L, R>()>
inline constexpr bool can_add = P != Pairing::none&& P != Pairing::matrix_and_scalar;
template <class L, class R, Pairing P = pairing<L, R>()>
inline constexpr bool can_scale = P != Pairing::none&& P != Pairing::matrices;
template <class L, class R, Pairing P = pairing<L, R>()>
inline constexpr bool can_divide = can_scale<L, R> && (P != Pairing::matrix_and_scalar || is_on_device<L>);

template <class L, class R>
auto coefficient_wise(Op op, const L& a, const R& b) {
  using X = std::conditional_t<is_on_device<L>, L, R>;
  using Y = std::conditional_t<is_dense<L> && is_dense<R>, std::conditional_t<is_on_device<L>, R, L>, X>;
  using T = typename X::Scalar;
  using Result = Handle<T, X::RowsAtCompileTime == 1 || Y::RowsAtCompileTime == 1 ? 1 : Dynamic,
                        X::ColsAtCompileTime == 1 || Y::ColsAtCompileTime == 1 ? 1 : Dynamic, KindOf<X>>;
  if constexpr (!is_dense<L>) {
    return Result(combine(op, constant_like(b, T(a)), to_operand(b)));
  } else if constexpr (!is_dense<R>) {
    return Result(combine(op, to_operand(a), constant_like(a, T(b))));
  } else {
    return Result(combine(op, to_operand(a), to_operand(b)));
  }
}

template <class L, class R, std::enable_if_t<can_add<L, R>, int> = 0>
auto operator+(const L& a, const R& b) {
  return coefficient_wise(Op::add, a, b);
}

template <class L, class R, std::enable_if_t<can_add<L, R>, int> = 0>
auto operator-(const L& a, const R& b) {
  return coefficient_wise(Op::subtract, a, b);
}

template <class L, class R, std::enable_if_t<can_scale<L, R>, int> = 0>
auto operator*(const L& a, const R& b) {
  return coefficient_wise(Op::multiply, a, b);
}

template <class L, class R, std::enable_if_t<can_divide<L, R>, int> = 0>
auto operator/(const L& a, const R& b) {
  return coefficient_wise(Op::divide, a, b);
}

/// A row times a column, which converts to a scalar as in Eigen.
template <class T>
class InnerProduct : public Handle<T, 1, 1, Eigen::MatrixXpr> {
 public:
  using Handle<T, 1, 1, Eigen::MatrixXpr>::Handle;
  operator T() const { return this->to_host().value(); }
};

/// The matrix product. The graph is cut here, so it is queued at once.
template <class L, class R,
          std::enable_if_t<pairing<L, R>() == Pairing::matrices && !std::is_integral_v<typename L::Scalar>, long> = 0>
auto operator*(const L& a, const R& b) {
  using T = typename L::Scalar;
  constexpr int rows = vector_or_dynamic(L::RowsAtCompileTime);
  constexpr int cols = vector_or_dynamic(R::ColsAtCompileTime);
  using Result = std::conditional_t<rows == 1 && cols == 1, InnerProduct<T>, Handle<T, rows, cols, Eigen::MatrixXpr>>;
  return Result(product(to_operand(a), to_operand(b)));
}

}  // namespace eigenlift::detail
