// The coefficient-wise members of a device object. What has no device form is left to Eigen, on the host mirror.
#pragma once

#include <type_traits>

#include "eigenlift/detail/pairing.hpp"

namespace eigenlift::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.

#define EIGENLIFT_UNARY(name, op, condition)          \
  auto name() const {                                 \
    if constexpr (condition && has_step<Op::op, T>) { \
      return step<Op::op>();                          \
    } else {                                          \
      return this->derived().name();                  \
    }                                                 \
  }

/// The members of arrays that Eigen also offers as free functions. On a matrix, `exp` and its like mean something else.
// clang-format off
#define EIGENLIFT_ARRAY_FUNCTIONS(F)                                                                                  \
  F(abs) F(abs2) F(square) F(cube) F(sqrt) F(rsqrt) F(exp) F(expm1) F(log) F(log1p) F(log2) F(log10) F(sin) F(cos)    \
  F(tan) F(asin) F(acos) F(atan) F(sinh) F(cosh) F(tanh) F(logistic) F(erf) F(lgamma) F(floor) F(ceil) F(round) F(sign)
// clang-format on
#define EIGENLIFT_ARRAY_MEMBER(name) EIGENLIFT_UNARY(name, name, is_array<Kind>)

/// The second form is Eigen's, for a choice of what NaN does.
#define EIGENLIFT_BINARY(name, op, condition)                             \
  template <class X>                                                      \
  auto name(const X& other) const {                                       \
    if constexpr (condition && Pairing<Steps, X>::template has<Op::op>) { \
      return Pairing<Steps, X>::template step<Op::op>(*this, other);      \
    } else {                                                              \
      return this->derived().name(other);                                 \
    }                                                                     \
  }                                                                       \
  template <int NaNPropagation, class X>                                  \
  auto name(const X& other) const {                                       \
    return this->derived().template name<NaNPropagation>(other);          \
  }

// NOLINTEND(bugprone-macro-parentheses)

template <class T, int Rows, int Cols, class Kind>
class Steps : public Leaf<T, Rows, Cols, Kind>, public OnDevice {
  static constexpr Order order = order_for<Rows, Cols, Kind>;
  template <class U>
  using Expression = Following<U, Rows, Cols, Kind, order>;
  /// A step that Eigen skips if it would change nothing.
  template <class U, bool Skipped>
  using Optional =
      std::conditional_t<Skipped, Handle<U, Rows, Cols, Reordered<Rows, Cols, Kind, order>>, Expression<U>>;

 public:
  using Leaf<T, Rows, Cols, Kind>::Leaf;

  auto operator-() const {
    if constexpr (has_step<Op::negate, T>) {
      return step<Op::negate>();
    } else {
      return -this->derived();
    }
  }
  auto operator!() const {
    static_assert(std::is_same_v<T, bool> || is_eigen_5, "! needs an array of bool");
    return Pairing<Steps, T>::template step<Op::equal>(*this, T(0)).template cast<T>();
  }

  EIGENLIFT_UNARY(cwiseAbs, abs, true)
  EIGENLIFT_UNARY(cwiseAbs2, abs2, true)
  EIGENLIFT_UNARY(cwiseSqrt, sqrt, true)
  EIGENLIFT_UNARY(cwiseSign, sign, true)
  EIGENLIFT_UNARY(cwiseInverse, reciprocal, true)
  EIGENLIFT_BINARY(cwiseEqual, equal, true)
  EIGENLIFT_BINARY(cwiseNotEqual, not_equal, true)
  EIGENLIFT_BINARY(cwiseProduct, multiply, is_dense<X>)
  EIGENLIFT_BINARY(cwiseQuotient, divide, is_dense<X>)
  EIGENLIFT_BINARY(cwiseMin, min, true)
  EIGENLIFT_BINARY(cwiseMax, max, true)

  EIGENLIFT_ARRAY_FUNCTIONS(EIGENLIFT_ARRAY_MEMBER)
  EIGENLIFT_UNARY(isNaN, is_nan, is_array<Kind>)
  EIGENLIFT_UNARY(isInf, is_inf, is_array<Kind>)
  EIGENLIFT_UNARY(isFinite, is_finite, is_array<Kind>)
  EIGENLIFT_BINARY(atan2, atan2, is_array<Kind>)
  EIGENLIFT_BINARY(pow, pow, is_array<Kind>)
  EIGENLIFT_BINARY(min, min, is_array<Kind>)
  EIGENLIFT_BINARY(max, max, is_array<Kind>)

  auto conjugate() const { return Optional<T, !is_complex<T>>(snapshot(operand_of(this->place_.conjugate().read()))); }
  auto real() const {
    if constexpr (is_complex<T>) {
      return step<Op::real>();
    } else {
      return cast<T>();
    }
  }
  auto imag() const {
    if constexpr (is_complex<T>) {
      return step<Op::imag>();
    } else {
      return Expression<T>(constant(scalar_type<T>, this->rows(), this->cols(), {}));
    }
  }

  /// A type that the device does not hold, such as short, is converted on the host.
  template <class U>
  auto cast() const {
    if constexpr (is_storable<U> && (is_complex<U> || !is_complex<T>)) {
      return Optional<U, std::is_same_v<T, U>>(convert(scalar_type<U>, to_operand(*this)));
    } else {
      return this->derived().unaryExpr(CastOnHost<U>());
    }
  }

  /// Each branch is an expression or a scalar.
  template <class Then, class Else>
  auto select(const Then& then, const Else& otherwise) const {
    using Dense = std::conditional_t<is_dense<Then>, Then, Else>;
    using U = typename Dense::Scalar;
    if constexpr (is_storable<U> && std::is_same_v<U, typename Partner<Dense, Then>::Scalar> &&
                  std::is_same_v<U, typename Partner<Dense, Else>::Scalar>) {
      constexpr Order chosen =
          order_of<Dense> & (is_eigen_5 ? row_major : order_of<typename Partner<Dense, Else>::Shape>);
      using Result = Following<U, common_size(Rows, Dense::RowsAtCompileTime),
                               common_size(Cols, Dense::ColsAtCompileTime), KindOf<Dense>, chosen>;
      return Result(choose(to_operand(*this), branch<U>(then), branch<U>(otherwise)));
    } else {
      return this->derived().select(then, otherwise);
    }
  }

  auto replicate(Index down, Index across) const { return replicate<Dynamic, Dynamic>(down, across); }
  template <int Down, int Across>
  auto replicate(Index down = Down, Index across = Across) const {
    return Following<T, times(Rows, Down), times(Cols, Across), Kind, order>(
        detail::replicate(to_operand(*this), down, across));
  }

 private:
  static constexpr int times(int a, int b) { return a == Dynamic || b == Dynamic ? Dynamic : a * b; }

  template <Op op>
  auto step() const {
    return Expression<StepScalar<op, T>>(transform(op, to_operand(*this)));
  }

  template <class U, class X>
  Operand branch(const X& x) const {
    if constexpr (is_dense<X>) {
      return to_operand(x);
    } else {
      return constant_like<U>(*this, static_cast<U>(x));
    }
  }
};

}  // namespace eigenlift::detail

/// These win over Eigen's own, whose parameter is a more distant base class.
namespace Eigen {

#define EIGENLIFT_STEPS eigenlift::detail::Steps<T, Rows, Cols, Kind>
#define EIGENLIFT_FREE_AS(name, member)                                                                            \
  template <class T, int Rows, int Cols, class Kind, std::enable_if_t<eigenlift::detail::is_array<Kind>, int> = 0> \
  auto name(const EIGENLIFT_STEPS& x) {                                                                            \
    return x.member();                                                                                             \
  }
#define EIGENLIFT_FREE(name) EIGENLIFT_FREE_AS(name, name)
#define EIGENLIFT_FREE_BINARY(name)                                                               \
  template <class L, class R, eigenlift::detail::IfArrays<eigenlift::detail::Op::name, L, R> = 0> \
  auto name(const L& a, const R& b) {                                                             \
    return eigenlift::detail::coefficient_wise<eigenlift::detail::Op::name>(a, b);                \
  }

EIGENLIFT_ARRAY_FUNCTIONS(EIGENLIFT_FREE)
EIGENLIFT_FREE_AS(inverse, cwiseInverse)
EIGENLIFT_FREE_AS(isnan, isNaN)
EIGENLIFT_FREE_AS(isinf, isInf)
EIGENLIFT_FREE_AS(isfinite, isFinite)
EIGENLIFT_FREE_AS(conj, conjugate)
EIGENLIFT_FREE(real)
EIGENLIFT_FREE(imag)
EIGENLIFT_FREE_BINARY(pow)
EIGENLIFT_FREE_BINARY(atan2)

}  // namespace Eigen

#undef EIGENLIFT_FREE_BINARY
#undef EIGENLIFT_FREE
#undef EIGENLIFT_FREE_AS
#undef EIGENLIFT_STEPS
#undef EIGENLIFT_BINARY
#undef EIGENLIFT_ARRAY_MEMBER
#undef EIGENLIFT_ARRAY_FUNCTIONS
#undef EIGENLIFT_UNARY
