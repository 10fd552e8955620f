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

/// A member of arrays that Eigen also offers as a free function. On a matrix, `exp` and its like mean something else.
#define EIGENLIFT_ARRAY_FUNCTION(name)        \
  EIGENLIFT_UNARY(name, name, is_array<Kind>) \
  friend auto name(const Steps& x) { return x.name(); }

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
  auto cwiseInverse() const {
    if constexpr (has_step<Op::divide, T>) {
      return Pairing<Steps, T>::template step<Op::divide, true>(*this, T(1));
    } else {
      return this->derived().cwiseInverse();
    }
  }
  EIGENLIFT_BINARY(cwiseProduct, multiply, is_dense<X>)
  EIGENLIFT_BINARY(cwiseQuotient, divide, is_dense<X>)
  EIGENLIFT_BINARY(cwiseMin, min, true)
  EIGENLIFT_BINARY(cwiseMax, max, true)

  EIGENLIFT_ARRAY_FUNCTION(abs)
  EIGENLIFT_ARRAY_FUNCTION(abs2)
  EIGENLIFT_ARRAY_FUNCTION(square)
  EIGENLIFT_ARRAY_FUNCTION(sqrt)
  EIGENLIFT_ARRAY_FUNCTION(rsqrt)
  EIGENLIFT_ARRAY_FUNCTION(exp)
  EIGENLIFT_ARRAY_FUNCTION(log)
  EIGENLIFT_ARRAY_FUNCTION(log1p)
  EIGENLIFT_ARRAY_FUNCTION(tanh)
  EIGENLIFT_ARRAY_FUNCTION(sin)
  EIGENLIFT_ARRAY_FUNCTION(cos)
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

  /// A type that the device does not hold, such as int, is converted on the host.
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

#undef EIGENLIFT_BINARY
#undef EIGENLIFT_ARRAY_FUNCTION
#undef EIGENLIFT_UNARY

}  // namespace eigenlift::detail
