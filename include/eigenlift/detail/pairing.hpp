// Which operands a coefficient-wise step takes on the device, and the type of its result.
#pragma once

#include <type_traits>

#include "eigenlift/detail/arguments.hpp"

namespace eigenlift::detail {

using Eigen::Dynamic;

/// What can be written through a view.
enum class Writable {
  no,
  by_assignment,  ///< The user's own device memory has no host copy for a reference to point into.
  fully
};

template <class T, int Rows, int Cols, class Kind, Writable How = Writable::no>
class Handle;

/// A block or a coefficient-wise step of something in the given order.
template <class T, int Rows, int Cols, class Kind, Order Source, Writable How = Writable::no>
using Following = Handle<T, Rows, Cols, Reordered<Rows, Cols, Kind, Source & row_major>, How>;

/// Marks the types that our operators take.
struct OnDevice {};
template <class X>
inline constexpr bool is_on_device = std::is_base_of_v<OnDevice, X>;

/// What a result that may have another size knows of this one.
constexpr int vector_or_dynamic(int size) { return size == 1 ? 1 : Dynamic; }

/// What two operands of one shape know of a size.
constexpr int common_size(int a, int b) { return a != Dynamic ? a : b; }

/// Whether S can stand for a coefficient of type T, by Eigen's rule: no fractions for integers, and no complex for
/// reals.
template <class S, class T>
inline constexpr bool is_scalar_for = std::is_same_v<S, T> || std::is_integral_v<S> ||
                                      (std::is_floating_point_v<S> && !std::is_integral_v<T>);

/// The scalar in which A and B meet, or void. As in Eigen, only a real type and its own complex type mix.
template <class A, class B>
using Mixed = std::conditional_t<std::is_same_v<A, B> || std::is_same_v<A, std::complex<B>>, A,
                                 std::conditional_t<std::is_same_v<B, std::complex<A>>, B, void>>;

template <Op op, class T>
inline constexpr bool has_step = is_storable<T>&& takes(op, scalar_type<T>);

template <Op op, class T>
using StepScalar = std::conditional_t<gives_bool(op), bool, std::conditional_t<gives_real(op), RealOf<T>, T>>;

/// Y beside the device object X. Anything that is not dense counts as a scalar in X's shape.
template <class X, class Y, bool = is_dense<Y>>
struct Partner {
  using Scalar = std::conditional_t<is_scalar_for<Y, typename X::Scalar>, typename X::Scalar, Y>;
  using Shape = X;
  static Operand lower(const X& x, const Y& y) { return constant_like<Scalar>(x, static_cast<Scalar>(y)); }
};
template <class X, class Y>
struct Partner<X, Y, true> {
  using Scalar = typename Y::Scalar;
  using Shape = Y;
  static Operand lower(const X& /*x*/, const Y& y) { return to_operand(y); }
};

/// Two operands, of which X is on the device.
template <class X, class Y>
struct Pairing {
  using Other = Partner<X, Y>;
  using Scalar = Mixed<typename X::Scalar, typename Other::Scalar>;
  using Kind = KindOf<X>;

  template <Op op>
  static constexpr bool has = has_step<op, Scalar>&& std::is_same_v<Kind, KindOf<typename Other::Shape>>;

  /// x op y, or if `reversed`, y op x. It takes the order of its left operand.
  template <Op op, bool reversed = false>
  static auto step(const X& x, const Y& y) {
    using Shape = typename Other::Shape;
    using Result = Following<StepScalar<op, Scalar>, common_size(X::RowsAtCompileTime, Shape::RowsAtCompileTime),
                             common_size(X::ColsAtCompileTime, Shape::ColsAtCompileTime), Kind,
                             reversed ? order_of<Shape> : order_of<X>>;
    if constexpr (is_on_device<Y> && !reversed) {
      return Result(std::in_place, [&] { return combine(op, place_of(x), place_of(y)); });
    } else {
      const Operand a = to_operand(x);
      const Operand b = Other::lower(x, y);
      return Result(reversed ? combine(op, b, a) : combine(op, a, b));
    }
  }
};

/// What an operator takes beside arrays and their scalars.
enum class Matrices { none, both, with_scalar, scalar_on_right };

template <Op op, Matrices matrices, class L, class R>
constexpr bool offers() {
  if constexpr (is_on_device<L> || is_on_device<R>) {
    using Pair = std::conditional_t<is_on_device<L>, Pairing<L, R>, Pairing<R, L>>;
    const bool takes_matrices = is_dense<L> && is_dense<R> ? matrices == Matrices::both
                                                           : matrices == Matrices::with_scalar ||
                                                                 (matrices == Matrices::scalar_on_right && is_dense<L>);
    return Pair::template has<op> && (is_array<typename Pair::Kind> || takes_matrices);
  } else {
    return false;
  }
}

template <Op op, class L, class R>
using IfArrays = std::enable_if_t<offers<op, Matrices::none, L, R>(), int>;

/// a op b, with either on the device.
template <Op op, class L, class R>
auto coefficient_wise(const L& a, const R& b) {
  if constexpr (is_on_device<L>) {
    return Pairing<L, R>::template step<op>(a, b);
  } else {
    return Pairing<R, L>::template step<op, true>(b, a);
  }
}

}  // namespace eigenlift::detail
