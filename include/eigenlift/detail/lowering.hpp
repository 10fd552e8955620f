// Eigen's own expressions on the device. Code that sees only a MatrixBase<D> builds them from a Leaf.
#pragma once

#include <type_traits>

#include "eigenlift/detail/operators.hpp"

namespace eigenlift::detail {

/// The step that one of Eigen's functors stands for, or Op::stored if it is any other.
template <class Functor, class T>
constexpr Op op_of() {
  namespace in = Eigen::internal;
#define EIGENLIFT_MATCH(op, ...) \
  if (std::is_same_v<Functor, in::__VA_ARGS__>) return has_step<Op::op, T> ? Op::op : Op::stored;
#define EIGENLIFT_SAME(name) EIGENLIFT_MATCH(name, scalar_##name##_op<T>)
#define EIGENLIFT_COMPARISON(op, kind) EIGENLIFT_MATCH(op, scalar_cmp_op<T, T, in::cmp_##kind>)
  // clang-format off
  EIGENLIFT_SAME(abs) EIGENLIFT_SAME(abs2) EIGENLIFT_SAME(square) EIGENLIFT_SAME(cube) EIGENLIFT_SAME(sqrt)
  EIGENLIFT_SAME(rsqrt) EIGENLIFT_SAME(exp) EIGENLIFT_SAME(expm1) EIGENLIFT_SAME(log) EIGENLIFT_SAME(log1p)
  EIGENLIFT_SAME(log2) EIGENLIFT_SAME(log10) EIGENLIFT_SAME(sin) EIGENLIFT_SAME(cos) EIGENLIFT_SAME(tan)
  EIGENLIFT_SAME(asin) EIGENLIFT_SAME(acos) EIGENLIFT_SAME(atan) EIGENLIFT_SAME(sinh) EIGENLIFT_SAME(cosh)
  EIGENLIFT_SAME(tanh) EIGENLIFT_SAME(logistic) EIGENLIFT_SAME(erf) EIGENLIFT_SAME(lgamma) EIGENLIFT_SAME(floor)
  EIGENLIFT_SAME(ceil) EIGENLIFT_SAME(round) EIGENLIFT_SAME(sign) EIGENLIFT_SAME(real) EIGENLIFT_SAME(imag)
  EIGENLIFT_SAME(conjugate)
  EIGENLIFT_MATCH(negate, scalar_opposite_op<T>)     EIGENLIFT_MATCH(reciprocal, scalar_inverse_op<T>)
  EIGENLIFT_MATCH(is_nan, scalar_isnan_op<T>)        EIGENLIFT_MATCH(is_inf, scalar_isinf_op<T>)
  EIGENLIFT_MATCH(is_finite, scalar_isfinite_op<T>)  EIGENLIFT_MATCH(pow, scalar_pow_op<T, T>)
  EIGENLIFT_MATCH(add, scalar_sum_op<T, T>)          EIGENLIFT_MATCH(subtract, scalar_difference_op<T, T>)
  EIGENLIFT_MATCH(multiply, scalar_product_op<T, T>) EIGENLIFT_MATCH(divide, scalar_quotient_op<T, T>)
  EIGENLIFT_MATCH(min, scalar_min_op<T, T>)          EIGENLIFT_MATCH(max, scalar_max_op<T, T>)
  EIGENLIFT_COMPARISON(less, LT) EIGENLIFT_COMPARISON(less_equal, LE) EIGENLIFT_COMPARISON(equal, EQ)
  EIGENLIFT_COMPARISON(less, GT) EIGENLIFT_COMPARISON(less_equal, GE) EIGENLIFT_COMPARISON(not_equal, NEQ)
  // clang-format on
#undef EIGENLIFT_COMPARISON
#undef EIGENLIFT_SAME
#undef EIGENLIFT_MATCH
                                                          return Op::stored;
}

template <class Functor, class From, class To>
inline constexpr bool is_cast =
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
    std::is_same_v<Functor, Eigen::internal::core_cast_op<From, To>>&&
#else
    std::is_same_v<Functor, Eigen::internal::scalar_cast_op<From, To>>&&
#endif
        is_storable<From>&& is_storable<To> &&
    (is_complex<To> || !is_complex<From>);

/// A node that the device knows if `Known`.
template <bool Known, class... Operands>
struct NodeOver {
  static constexpr bool reads_device = Known && (Lowering<Operands>::reads_device || ...);
  static constexpr bool is_compact = Known && (Lowering<Operands>::is_compact && ...);
};

template <class X>
struct Lowering<const X> : Lowering<X> {};
template <class X>
struct Lowering<Eigen::DiagonalWrapper<X>> : Lowering<X> {};
template <class X, unsigned Mode>
struct Lowering<Eigen::TriangularView<X, Mode>> : Lowering<X> {};
template <class X, unsigned UpLo>
struct Lowering<Eigen::SelfAdjointView<X, UpLo>> : Lowering<X> {};

template <class T, int Rows, int Cols, class Kind>
struct Lowering<Leaf<T, Rows, Cols, Kind>> {
  static constexpr bool reads_device = true;
  static constexpr bool is_compact = false;
};

template <class Functor, class Plain>
struct Lowering<Eigen::CwiseNullaryOp<Functor, Plain>> {
  using T = std::remove_const_t<typename Plain::Scalar>;
  using Zero = std::decay_t<decltype(Eigen::Matrix<T, 1, 1>::Zero().functor())>;
  static constexpr bool is_identity = std::is_same_v<Functor, Eigen::internal::scalar_identity_op<T>>;
  static constexpr bool reads_device = false;
  static constexpr bool is_compact =
      is_identity || std::is_same_v<Functor, Eigen::internal::scalar_constant_op<T>> || std::is_same_v<Functor, Zero>;

  static Value make(const Eigen::CwiseNullaryOp<Functor, Plain>& x) {
    if constexpr (is_identity) {
      return identity(scalar_type<T>, x.rows(), x.cols());
    } else {
      return constant(scalar_type<T>, x.rows(), x.cols(), Number::of<T>(x.functor()()));
    }
  }
};

template <class X, int Down, int Across>
struct Lowering<Eigen::Replicate<X, Down, Across>> : NodeOver<true, X> {
  static constexpr bool is_compact = is_storable<typename X::Scalar>;
  static Value make(const Eigen::Replicate<X, Down, Across>& x) {
    const auto& tile = x.nestedExpression();
    if (x.size() == 0) return constant(scalar_type<typename X::Scalar>, x.rows(), x.cols(), {});
    return replicate(to_operand(tile), x.rows() / tile.rows(), x.cols() / tile.cols());
  }
};

template <class Functor, class X>
struct Lowering<Eigen::CwiseUnaryOp<Functor, X>> {
  using To = typename Eigen::CwiseUnaryOp<Functor, X>::Scalar;
  static constexpr Op op = is_cast<Functor, typename X::Scalar, To> ? Op::cast : op_of<Functor, typename X::Scalar>();
  static constexpr bool reads_device = op != Op::stored && Lowering<X>::reads_device;
  static constexpr bool is_compact = op == Op::negate && Lowering<X>::is_compact;

  static Value make(const Eigen::CwiseUnaryOp<Functor, X>& x) {
    const Operand inner = to_operand(x.nestedExpression());
    if (op == Op::conjugate) return snapshot(transposed(transposed(inner), true));  // A product can then absorb it.
    return op == Op::cast ? convert(scalar_type<To>, inner) : transform(op, inner);
  }
};

template <class Functor, class L, class R>
struct Lowering<Eigen::CwiseBinaryOp<Functor, L, R>>
    : NodeOver<op_of<Functor, typename L::Scalar>() != Op::stored, L, R> {
  using T = typename L::Scalar;
  template <Eigen::internal::ComparisonName Name>
  static constexpr bool compares = std::is_same_v<Functor, Eigen::internal::scalar_cmp_op<T, T, Name>>;

  static Value make(const Eigen::CwiseBinaryOp<Functor, L, R>& x) {
    constexpr bool turned = compares<Eigen::internal::cmp_GT> || compares<Eigen::internal::cmp_GE>;
    const Operand a = to_operand(x.lhs());
    const Operand b = to_operand(x.rhs());
    return combine(op_of<Functor, T>(), turned ? b : a, turned ? a : b);
  }
};

#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
template <class T, class Mask, class Then, class Else, class If>
struct Lowering<Eigen::CwiseTernaryOp<Eigen::internal::scalar_boolean_select_op<T, T, Mask>, Then, Else, If>>
    : NodeOver<is_storable<T> && is_storable<Mask>, If, Then, Else> {
  template <class Select>
  static Value make(const Select& x) {
    return choose(to_operand(x.arg3()), to_operand(x.arg1()), to_operand(x.arg2()));
  }
};
#else
template <class If, class Then, class Else>
struct Lowering<Eigen::Select<If, Then, Else>>
    : NodeOver<is_storable<typename Then::Scalar> && is_storable<typename If::Scalar>, If, Then, Else> {
  static Value make(const Eigen::Select<If, Then, Else>& x) {
    return choose(to_operand(x.conditionMatrix()), to_operand(x.thenMatrix()), to_operand(x.elseMatrix()));
  }
};
#endif

template <class L, class R>
constexpr bool is_outer_product() {
  if constexpr (is_dense<L> && is_dense<R>) {
    return can_multiply<L, R>() && L::ColsAtCompileTime == 1;
  } else {
    return false;
  }
}

template <class L, class R, int Option>
struct Lowering<Eigen::Product<L, R, Option>> {
  static constexpr bool reads_device = NodeOver<can_multiply<L, R>(), L, R>::reads_device;
  static constexpr bool is_compact = is_outer_product<L, R>();
  static Value make(const Eigen::Product<L, R, Option>& x) { return product_of(x.lhs(), x.rhs()); }
};

template <class X, class Member, int Direction>
struct Lowering<Eigen::PartialReduxExpr<X, Member, Direction>> {
  using T = typename X::Scalar;
  template <template <class, class> class Kind>
  static constexpr bool is = std::is_same_v<Member, Kind<T, T>> && !std::is_same_v<T, bool>;
  static constexpr Reduction reduction = is<Eigen::internal::member_sum>        ? Reduction::sum
                                         : is<Eigen::internal::member_minCoeff> ? Reduction::min
                                         : is<Eigen::internal::member_maxCoeff> ? Reduction::max
                                                                                : Reduction::none;
  static constexpr bool reads_device = reduction != Reduction::none && Lowering<X>::reads_device;
  static constexpr bool is_compact = false;

  static Value make(const Eigen::PartialReduxExpr<X, Member, Direction>& x) {
    return reduce_each(Direction == Eigen::Vertical ? Each::column : Each::row, reduction,
                       to_operand(x.nestedExpression()));
  }
};

/// A node that shows what `window_of` says of its operand.
template <class X>
struct Showing : NodeOver<true, X> {
  template <class View>
  static Value make(const View& x) {
    const Operand inner = to_operand(x.nestedExpression());
    return (inner.value ? *inner.value : snapshot(inner)).through(window_of(x, {inner.rows, inner.cols}));
  }

 private:
  template <class View>
  static Window window_of(const View& /*x*/, const Window& whole) {
    return whole;
  }
  static Window window_of(const Eigen::Transpose<X>& /*x*/, const Window& whole) { return whole.transposed(); }
  template <int Offset>
  static Window window_of(const Eigen::Diagonal<X, Offset>& x, const Window& whole) {
    return whole.diagonal(x.index());
  }
  template <int Rows, int Cols, bool Inner>
  static Window window_of(const Eigen::Block<X, Rows, Cols, Inner>& x, const Window& whole) {
    whole.check_block(x.startRow(), x.startCol(), x.rows(), x.cols());
    return {x.rows(), x.cols(), {x.startRow(), x.startCol()}};
  }
};
template <class X>
struct Lowering<Eigen::ArrayWrapper<X>> : Showing<X> {};
template <class X>
struct Lowering<Eigen::MatrixWrapper<X>> : Showing<X> {};
template <class X>
struct Lowering<Eigen::Transpose<X>> : Showing<X> {};
template <class X, int Offset>
struct Lowering<Eigen::Diagonal<X, Offset>> : Showing<X> {};
template <class X, int Rows, int Cols, bool Inner>
struct Lowering<Eigen::Block<X, Rows, Cols, Inner>> : Showing<X> {};

/// `x.dot(G)`, for any x of Eigen's.
template <class L, class R>
struct DotOnDevice {
  using Scalar = Mixed<typename L::Scalar, typename R::Scalar>;
  static auto run(const Eigen::MatrixBase<L>& a, const Eigen::MatrixBase<R>& b) {
    if constexpr (has_step<Op::multiply, Scalar>) {
      return conjugate_dot(to_operand(a), to_operand(b)).template as<Scalar>();
    } else {
      return a.dot(mirrored(b.derived()));
    }
  }
};

}  // namespace eigenlift::detail

namespace Eigen::internal {

#define EIGENLIFT_LEAF eigenlift::detail::Leaf<T, Rows, Cols, Kind>
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
template <class L, class T, int Rows, int Cols, class Kind>
struct dot_impl<L, EIGENLIFT_LEAF> : eigenlift::detail::DotOnDevice<L, EIGENLIFT_LEAF> {};
#else
template <class L, class T, int Rows, int Cols, class Kind>
struct dot_nocheck<L, EIGENLIFT_LEAF, false> : eigenlift::detail::DotOnDevice<L, EIGENLIFT_LEAF> {};
template <class L, class T, int Rows, int Cols, class Kind>
struct dot_nocheck<L, EIGENLIFT_LEAF, true> : eigenlift::detail::DotOnDevice<L, EIGENLIFT_LEAF> {};
#endif
#undef EIGENLIFT_LEAF

}  // namespace Eigen::internal
