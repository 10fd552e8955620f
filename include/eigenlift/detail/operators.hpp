// Operators with a device operand. Each is one template that matches both sides exactly, so it wins over Eigen's, which
// needs a conversion to a base class. What it declines is left to Eigen, on the host mirror.
#pragma once

#include <type_traits>

#include "eigenlift/detail/handle.hpp"

namespace eigenlift::detail {

/// Whether both operands are dense, and of bool.
template <class L, class R>
constexpr bool are_masks() {
  if constexpr (is_dense<L> && is_dense<R>) {
    return offers<Op::min, Matrices::both, L, R>() && std::is_same_v<typename L::Scalar, bool>;
  } else {
    return false;
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and names.
#define EIGENLIFT_OPERATOR(symbol, op, matrices, first, second)                                      \
  template <class L, class R, std::enable_if_t<offers<Op::op, Matrices::matrices, L, R>(), int> = 0> \
  auto operator symbol(const L& a, const R& b) {                                                     \
    return coefficient_wise<Op::op>(first, second);                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
EIGENLIFT_OPERATOR(+, add, both, a, b)
EIGENLIFT_OPERATOR(-, subtract, both, a, b)
EIGENLIFT_OPERATOR(*, multiply, with_scalar, a, b)
EIGENLIFT_OPERATOR(/, divide, scalar_on_right, a, b)
EIGENLIFT_OPERATOR(<, less, none, a, b)
EIGENLIFT_OPERATOR(>, less, none, b, a)
EIGENLIFT_OPERATOR(<=, less_equal, none, a, b)
EIGENLIFT_OPERATOR(>=, less_equal, none, b, a)
EIGENLIFT_OPERATOR(==, equal, none, a, b)
EIGENLIFT_OPERATOR(!=, not_equal, none, a, b)
#undef EIGENLIFT_OPERATOR

template <class L, class R, std::enable_if_t<are_masks<L, R>(), int> = 0>
auto operator&&(const L& a, const R& b) {
  return coefficient_wise<Op::min>(a, b);
}

template <class L, class R, std::enable_if_t<are_masks<L, R>(), int> = 0>
auto operator||(const L& a, const R& b) {
  return coefficient_wise<Op::max>(a, b);
}

template <class L, class R>
constexpr bool are_matrices() {
  if constexpr (is_dense<L> && is_dense<R>) {
    return offers<Op::equal, Matrices::both, L, R>() && !is_array<KindOf<L>>;
  } else {
    return false;
  }
}

template <class L, class R, std::enable_if_t<are_matrices<L, R>(), long> = 0>
bool operator==(const L& a, const R& b) {
  return coefficient_wise<Op::equal>(a, b).all();
}

template <class L, class R, std::enable_if_t<are_matrices<L, R>(), long> = 0>
bool operator!=(const L& a, const R& b) {
  return coefficient_wise<Op::not_equal>(a, b).any();
}

/// A row times a column, which converts to a scalar as in Eigen.
template <class T>
class InnerProduct : public Handle<T, 1, 1, Eigen::MatrixXpr> {
 public:
  using Handle<T, 1, 1, Eigen::MatrixXpr>::Handle;
  operator T() const { return this->value(); }
  T operator()(Index row, Index col = 0) const { return this->block(row, col, 1, 1).value(); }
};

template <class X>
constexpr bool is_factor() {
  if constexpr (is_dense<X>) {
    return !is_array<KindOf<X>>;
  } else {
    return is_structured<X>;
  }
}

template <class X>
inline constexpr bool is_ours = is_on_device<X> || std::is_base_of_v<StructuredOnDevice, X>;

template <class L, class R>
constexpr bool can_multiply() {
  if constexpr (is_factor<L>() && is_factor<R>() && (is_dense<L> || is_dense<R>)) {
    using T = Mixed<typename L::Scalar, typename R::Scalar>;
    return is_real<T> || is_complex<T>;
  } else {
    return false;
  }
}

template <class L, class R>
constexpr bool offers_product() {
  if constexpr (is_ours<L> || is_ours<R>) {
    return can_multiply<L, R>();
  } else {
    return false;
  }
}

template <class X, unsigned Mode>
std::integral_constant<unsigned, Mode> mode_of(const Eigen::TriangularView<X, Mode>*);
std::integral_constant<unsigned, 0> mode_of(const void*);

/// Eigen::Lower or its like for a triangular factor, and 0 for any other.
template <class X>
inline constexpr unsigned triangular_mode = decltype(mode_of(std::declval<const X*>()))::value;

template <class X, unsigned UpLo>
std::integral_constant<unsigned, UpLo> half_of(const Eigen::SelfAdjointView<X, UpLo>*);
std::integral_constant<unsigned, 0> half_of(const void*);

/// The same for a self-adjoint factor.
template <class X>
inline constexpr unsigned selfadjoint_mode = decltype(half_of(std::declval<const X*>()))::value;

/// A factor that is not diagonal. For a triangular view it is the whole matrix.
template <class X>
Operand to_factor(const X& x) {
  if constexpr (is_dense<X>) {
    return to_operand(x);
  } else if constexpr (triangular_mode<X> != 0) {
    return to_operand(x.nestedExpression());
  } else {
    Operand operand{scalar_type<typename X::Scalar>, x.rows(), x.cols()};
    operand.compact = [&x] {
      return triangular_matrix(to_operand(x.nestedExpression()), triangle_in(X::Mode), Filling::hermitian);
    };
    return operand;
  }
}

/// One factor may be a triangular, self-adjoint or diagonal view.
template <class L, class R>
Value product_of(const L& a, const R& b) {
  if constexpr (is_diagonal<L>) {
    return diagonal_product(to_operand(a.diagonal()), to_operand(b), Each::column);
  } else if constexpr (is_diagonal<R>) {
    return diagonal_product(to_operand(b.diagonal()), to_operand(a), Each::row);
  } else if constexpr (triangular_mode<L> != 0 || triangular_mode<R> != 0) {
    // If both are triangular, one is a factorization's and has its zeros stored, so that one can count as dense.
    constexpr bool on_left = triangular_mode<L> != 0 && (is_dense<R> || triangular_mode<R> == 0);
    constexpr TriangleOn side = on_left ? TriangleOn::left : TriangleOn::right;
    using Triangular = std::conditional_t<on_left, L, R>;
    constexpr unsigned mode = triangular_mode<Triangular>;
    constexpr Filling filling = is_dense<Triangular> ? Filling::stored_zeros : filling_in(mode);
    return triangular_product(to_factor(a), to_factor(b), side, triangle_in(mode), filling);
  } else if constexpr (selfadjoint_mode<L> != 0) {
    return triangular_product(to_operand(a.nestedExpression()), to_operand(b), TriangleOn::left,
                              triangle_in(selfadjoint_mode<L>), Filling::hermitian);
  } else if constexpr (selfadjoint_mode<R> != 0) {
    return triangular_product(to_operand(a), to_operand(b.nestedExpression()), TriangleOn::right,
                              triangle_in(selfadjoint_mode<R>), Filling::hermitian);
  } else {
    return deferred_product(to_factor(a), to_factor(b));
  }
}

template <class L, class R, std::enable_if_t<offers_product<L, R>(), long> = 0>
auto operator*(const L& a, const R& b) {
  using T = Mixed<typename L::Scalar, typename R::Scalar>;
  constexpr int rows = L::RowsAtCompileTime;
  constexpr int cols = R::ColsAtCompileTime;
  using Kind = ProductKind<rows, cols, order_of<L>, order_of<R>, is_dense<L> && is_dense<R>>;
  using Result = std::conditional_t<rows == 1 && cols == 1, InnerProduct<T>, Handle<T, rows, cols, Kind>>;
  return Result(product_of(a, b));
}

}  // namespace eigenlift::detail
