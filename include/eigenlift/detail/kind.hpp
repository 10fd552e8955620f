// What the type of a device object knows besides its scalar and sizes: whether it is a matrix or an array, and the
// storage order that Eigen's same expression has.
//
// That order says nothing of device memory. It decides which coefficient `x(k)` is: `A.transpose()(1)` is A(1, 0).
#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <utility>

static_assert(EIGEN_VERSION_AT_LEAST(3, 4, 0), "eigenlift needs Eigen 3.4 or later");

namespace eigenlift::detail {

/// Two of Eigen's flags. With neither, an expression is column-major. So it is with `undecided` alone, which marks a
/// product or a diagonal matrix, and lets the other factor of a further product choose.
using Order = unsigned;
inline constexpr Order row_major = Eigen::RowMajorBit;
inline constexpr Order undecided = Eigen::NoPreferredStorageOrderBit;
constexpr Order flipped(Order order) { return order ^ row_major; }

/// Those of `Eigen::MatrixXd`, which EIGEN_DEFAULT_TO_ROW_MAJOR changes.
inline constexpr int default_options = EIGEN_DEFAULT_MATRIX_STORAGE_ORDER_OPTION;
constexpr Order order_in(int options) { return (options & Eigen::RowMajor) != 0 ? row_major : 0; }
inline constexpr Order default_order = order_in(default_options);

inline constexpr bool is_eigen_5 = EIGEN_VERSION_AT_LEAST(5, 0, 0);

/// A Kind is Eigen::MatrixXpr or Eigen::ArrayXpr in the default order, and otherwise this.
template <class Xpr, Order Own, Order OfTranspose>
struct Ordered {};

template <class Kind>
struct KindTraits : KindTraits<Ordered<Kind, default_order, flipped(default_order)>> {};
template <class Plain, Order Own, Order OfTranspose>
struct KindTraits<Ordered<Plain, Own, OfTranspose>> {
  using Xpr = Plain;
  static constexpr Order own = Own;
  static constexpr Order of_transpose = OfTranspose;
};

template <class Kind>
using XprOf = typename KindTraits<Kind>::Xpr;
template <class Kind>
inline constexpr bool is_array = std::is_same_v<XprOf<Kind>, Eigen::ArrayXpr>;

template <class Derived>
Eigen::ArrayXpr kind_in(const Eigen::ArrayBase<Derived>*);
Eigen::MatrixXpr kind_in(const void*);

/// Eigen::MatrixXpr or Eigen::ArrayXpr, for any dense expression.
template <class X>
using KindOf = decltype(kind_in(std::declval<const X*>()));

/// The order of any Eigen object.
template <class X>
inline constexpr Order order_of = static_cast<unsigned>(X::Flags) & (row_major | undecided);

/// The order of a Rows × Cols object of some Kind. A vector's follows from its shape.
template <int Rows, int Cols, class Kind>
inline constexpr Order order_for = Cols == 1   ? 0
                                   : Rows == 1 ? row_major
                                               : KindTraits<Kind>::own;

/// Kind in another order. Each order has one spelling, so that equal expressions have equal types.
template <int Rows, int Cols, class Kind, Order Own, Order OfTranspose = flipped(Own)>
using Reordered = std::conditional_t<Rows == 1 || Cols == 1 || (Own == default_order && OfTranspose == flipped(Own)),
                                     XprOf<Kind>, Ordered<XprOf<Kind>, Own, OfTranspose>>;

/// The Kind of a GpuMatrix or a GpuArray, and back.
template <int Rows, int Cols, int Options, class Xpr>
using PlainKind = Reordered<Rows, Cols, Xpr, order_in(Options)>;
constexpr int options_for(int rows, int cols, Order order) {
  return rows == 1 || cols == 1 ? default_options : (order & row_major) != 0 ? Eigen::RowMajor : Eigen::ColMajor;
}

/// The Kind of the transpose of a Rows × Cols object.
template <int Rows, int Cols, class Kind>
using TransposedKind = Reordered<Cols, Rows, Kind, KindTraits<Kind>::of_transpose, KindTraits<Kind>::own>;

constexpr Order order_of_product(Order left, Order right) {
  const auto yields = [](Order a, Order b) { return (a & undecided) != 0 && (b & row_major) != 0; };
  return yields(left, right) || yields(right, left) ? row_major : undecided;
}

/// Eigen 5 rewrites (A B)ᵀ as Bᵀ Aᵀ if both factors are dense, so that has the order of a product too.
template <int Rows, int Cols, Order Left, Order Right, bool Dense>
using ProductKind = Reordered<Rows, Cols, Eigen::MatrixXpr, order_of_product(Left, Right),
                              is_eigen_5 && Dense ? order_of_product(flipped(Right), flipped(Left))
                                                  : flipped(order_of_product(Left, Right))>;

/// Conjugating is a coefficient-wise step. Where the transpose is rewritten, it goes to the factors.
template <class Kind>
constexpr Order order_of_complex_adjoint() {
  using Traits = KindTraits<Kind>;
  return Traits::of_transpose == flipped(Traits::own) ? Traits::of_transpose & row_major : undecided;
}

}  // namespace eigenlift::detail

namespace eigenlift {

template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic, int Options = detail::default_options>
class GpuMatrix;
template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic, int Options = detail::default_options>
class GpuArray;

namespace detail {

/// The one of those that holds an expression's value.
template <class T, int Rows, int Cols, class Kind, int Options = options_for(Rows, Cols, order_for<Rows, Cols, Kind>)>
using PlainFor =
    std::conditional_t<is_array<Kind>, GpuArray<T, Rows, Cols, Options>, GpuMatrix<T, Rows, Cols, Options>>;

}  // namespace detail
}  // namespace eigenlift
