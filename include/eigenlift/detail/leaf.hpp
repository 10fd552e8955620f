// What Eigen sees of a device matrix. All of eigenlift's hooks into Eigen::internal are here.
#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <utility>

#include "eigenlift/core/graph.hpp"

static_assert(EIGEN_VERSION_AT_LEAST(3, 4, 0), "eigenlift needs Eigen 3.4 or later");

namespace eigenlift::detail {

/// A read-only Eigen expression that reads a host mirror, so that every read-only operation compiles.
///
/// Eigen takes this for `Derived`. It must shadow nothing and match none of our operators: Eigen's own code calls
/// `derived() + x` and `Derived::Constant()`, and needs Eigen's nodes back. Handle adds the device's operations.
template <class T, int Rows, int Cols, class Kind>
class Leaf : public Eigen::internal::dense_xpr_base<Leaf<T, Rows, Cols, Kind>>::type {
 public:
  using Nested = Leaf;
  using NestedExpression = Leaf;

  explicit Leaf(Place place) noexcept : place_(std::move(place)) {}
  /// Eigen's nodes copy their operands, which makes them snapshots like our own.
  Leaf(const Leaf& other) : Leaf(Place(other.place_.read())) {}
  Leaf& operator=(const Leaf&) = delete;

  Index rows() const noexcept { return place_.window().rows; }
  Index cols() const noexcept { return place_.window().cols; }

  friend const Place& place_of(const Leaf& leaf) { return leaf.place_; }

 protected:
  Place place_;
};

/// Eigen::MatrixXpr or Eigen::ArrayXpr.
template <class X>
using KindOf = typename Eigen::internal::traits<typename X::PlainObject>::XprKind;

/// Whether X's coefficients can be read where they lie. Eigen 3.4's IndexedView claims so, but has no `data()`.
template <class X, class = void>
inline constexpr bool is_strided = false;
template <class X>
inline constexpr bool is_strided<X, std::void_t<decltype(std::declval<const X&>().data())>> = (X::Flags &
                                                                                        Eigen::DirectAccessBit) != 0;

template <class X>
View view_of(const X& x) {
  using T = typename X::Scalar;
  return {const_cast<T*>(x.data()), scalar_type<T>, x.rows(), x.cols(), x.rowStride(), x.colStride()};
}

/// Whether `resize` changes X's shape. On other expressions it only asserts.
template <class X>
inline constexpr bool is_resizable = std::is_base_of_v<Eigen::PlainObjectBase<X>, X>;
template <class X>
inline constexpr bool is_resizable<Eigen::Transpose<X>> = is_resizable<X>;
template <class X>
inline constexpr bool is_resizable<Eigen::ArrayWrapper<X>> = is_resizable<X>;
template <class X>
inline constexpr bool is_resizable<Eigen::MatrixWrapper<X>> = is_resizable<X>;

/// Throws ShapeError unless `destination` has the given shape, or may be resized to it.
template <bool Resizes, class X>
void check_destination(const X& destination, Index rows, Index cols) {
  const auto needed = [](Index present, Index fixed, Index most, Index wanted) {
    if (!Resizes) return present;
    return most != Eigen::Dynamic && wanted > most ? most : fixed;
  };
  const Index needed_rows = needed(destination.rows(), X::RowsAtCompileTime, X::MaxRowsAtCompileTime, rows);
  const Index needed_cols = needed(destination.cols(), X::ColsAtCompileTime, X::MaxColsAtCompileTime, cols);
  if ((needed_rows != Eigen::Dynamic && needed_rows != rows) || (needed_cols != Eigen::Dynamic && needed_cols != cols))
    throw_cannot_assign(rows, cols, needed_rows, needed_cols);
}

}  // namespace eigenlift::detail

namespace Eigen::internal {

/// With no NestByRefBit Eigen's nodes hold a Leaf by value, and with no LvalueBit they cannot write to it.
template <class T, int Rows, int Cols, class Kind>
struct traits<eigenlift::detail::Leaf<T, Rows, Cols, Kind>> : traits<Matrix<T, Rows, Cols>> {
  using XprKind = Kind;
  enum { Flags = traits<Matrix<T, Rows, Cols>>::Flags & RowMajorBit };
};

template <class T, int Rows, int Cols, class Kind>
struct evaluator<eigenlift::detail::Leaf<T, Rows, Cols, Kind>>
    : evaluator_base<eigenlift::detail::Leaf<T, Rows, Cols, Kind>> {
  using XprType = eigenlift::detail::Leaf<T, Rows, Cols, Kind>;
  using Scalar = T;
  using CoeffReturnType = T;
  enum { CoeffReadCost = NumTraits<T>::ReadCost, Alignment = 0, Flags = unsigned{XprType::Flags} | LinearAccessBit };

  explicit evaluator(const XprType& leaf) : mirror_(eigenlift::detail::mirror(place_of(leaf).read())) {}

  T coeff(Index row, Index col) const { return read(row * mirror_.view.row_stride + col * mirror_.view.col_stride); }
  T coeff(Index k) const {
    return mirror_.view.contiguous() ? read(k) : coeff(k % mirror_.view.rows, k / mirror_.view.rows);
  }

 private:
  T read(Index offset) const {
    const T stored = static_cast<const T*>(mirror_.view.data)[offset];
    return mirror_.view.conjugated ? numext::conj(stored) : stored;
  }

  eigenlift::detail::HostArray mirror_;
};

/// Assignment to a host object is one download: straight into it, unless it is compound or has no strides.
template <class Destination, class T, int Rows, int Cols, class Kind, class Functor>
struct Assignment<Destination, eigenlift::detail::Leaf<T, Rows, Cols, Kind>, Functor, Dense2Dense> {
  static void run(Destination& destination, const eigenlift::detail::Leaf<T, Rows, Cols, Kind>& source,
                  const Functor& functor) {
    namespace el = eigenlift::detail;
    constexpr bool assigns = std::is_same_v<Functor, assign_op<typename Destination::Scalar, T>>;
    constexpr bool resizes = assigns && el::is_resizable<Destination>;
    el::check_destination<resizes>(destination, source.rows(), source.cols());
    if constexpr (std::is_same_v<Functor, assign_op<T, T>> && el::is_strided<Destination>) {
      el::download(place_of(source).read(), [&] {
        if constexpr (resizes) destination.resize(source.rows(), source.cols());
        return el::view_of(destination);
      });
    } else {
      call_assignment_no_alias(destination, source.eval(), functor);
    }
  }
};

}  // namespace Eigen::internal
