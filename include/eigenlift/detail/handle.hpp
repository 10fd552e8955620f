// Device views and expressions: the members of Eigen's that stay on the device.
#pragma once

#include <cstdlib>
#include <type_traits>
#include <utility>

#include "eigenlift/detail/comma_initializer.hpp"
#include "eigenlift/detail/solver_members.hpp"
#include "eigenlift/detail/structured.hpp"
#include "eigenlift/detail/vectorwise.hpp"

namespace eigenlift::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators.

/// Declares a block, which is writable only if this handle is, and is not const.
#define EIGENLIFT_VIEW(prefix, signature, ViewRows, ViewCols, window)     \
  prefix auto signature { return view<ViewRows, ViewCols, How>(window); } \
  prefix auto signature const { return view<ViewRows, ViewCols, Writable::no>(window); }

/// A member hides all of Eigen's overloads of its name, so a block also takes its sizes as template arguments M and N.
#define EIGENLIFT_SIZES template <int M = Dynamic, int N = M>
#define EIGENLIFT_BLOCK(signature, ViewRows, ViewCols, ...) \
  EIGENLIFT_VIEW(EIGENLIFT_SIZES, signature, ViewRows, ViewCols, part(__VA_ARGS__))

// NOLINTEND(bugprone-macro-parentheses)

/// So that `std::srand` repeats a run, as in Eigen.
inline std::uint64_t random_seed() {
  const auto high = static_cast<std::uint64_t>(std::rand());
  return high << 32 | static_cast<std::uint64_t>(std::rand());
}

/// Any device view or expression. A copy is the same view, and assignment writes through it.
template <class T, int Rows, int Cols, class Kind, Writable How>
class Handle : public SolverMembers<T, Rows, Cols, Kind, How> {
  static_assert(
      is_storable<T>,
      "a GpuMatrix holds float, double, their std::complex, int, Eigen::Index or bool; keep Eigen's types for others");
  using Base = SolverMembers<T, Rows, Cols, Kind, How>;
  static constexpr Order order = order_for<Rows, Cols, Kind>;
  using ViewedKind = Reordered<Rows, Cols, Eigen::MatrixXpr, order & row_major>;
  template <class Xpr, Writable Writes>
  using Wrapped = Handle<T, Rows, Cols, Reordered<Rows, Cols, Xpr, order>, Writes>;
  template <Writable Writes>
  using Transposed = Handle<T, Cols, Rows, TransposedKind<Rows, Cols, Kind>, Writes>;

 public:
  using Base::cols;
  using Base::rows;
  using DevicePlain = PlainFor<T, Rows, Cols, Kind>;

  // Eigen's names for the types of views.
  using RowXpr = Following<T, 1, Cols, Kind, order, How>;
  using ColXpr = Following<T, Rows, 1, Kind, order, How>;
  using BlockXpr = Following<T, Dynamic, Dynamic, Kind, order, How>;
  using SegmentReturnType = Following<T, Cols == 1 ? Dynamic : 1, Cols == 1 ? 1 : Dynamic, Kind, order, How>;
  using ConstRowXpr = Following<T, 1, Cols, Kind, order>;
  using ConstColXpr = Following<T, Rows, 1, Kind, order>;
  using ConstBlockXpr = Following<T, Dynamic, Dynamic, Kind, order>;
  using ConstSegmentReturnType = Following<T, Cols == 1 ? Dynamic : 1, Cols == 1 ? 1 : Dynamic, Kind, order>;

  explicit Handle(Place place) noexcept : Base(std::move(place)) {}
  explicit Handle(Value value) : Base(std::in_place, [&] { return Place(std::move(value)); }) {}
  template <class Make>
  Handle(std::in_place_t tag, const Make& make) : Base(tag, make) {}
  Handle(const Handle& other) : Base(other.place_) {}
  /// The same view, from one that differs only in its storage order.
  template <class Other, std::enable_if_t<std::is_same_v<XprOf<Other>, XprOf<Kind>>, int> = 0>
  Handle(const Handle<T, Rows, Cols, Other, How>& other) : Base(place_of(other)) {}

  /// One download, into a new Eigen object of the default order.
  auto to_host() const { return downloaded(Leaf<T, Rows, Cols, XprOf<Kind>>(place_)); }

  /// The value, computed once and kept on the device.
  auto eval() const { return DevicePlain(*this); }

  // Views.

  auto array() { return Wrapped<Eigen::ArrayXpr, How>(place_); }
  auto array() const { return Wrapped<Eigen::ArrayXpr, Writable::no>(place_); }
  auto matrix() { return Wrapped<Eigen::MatrixXpr, How>(place_); }
  auto matrix() const { return Wrapped<Eigen::MatrixXpr, Writable::no>(place_); }
  auto transpose() { return Transposed<How>(place_.showing(place_.window().transposed())); }
  auto transpose() const { return Transposed<Writable::no>(place_.showing(place_.window().transposed())); }
  auto adjoint() const {
    using Conjugated = Handle<T, Cols, Rows, Reordered<Cols, Rows, Kind, order_of_complex_adjoint<Kind>()>>;
    return std::conditional_t<is_complex<T>, Conjugated, Transposed<Writable::no>>(place_of(transpose()).conjugate());
  }
  auto rowwise() { return Vectorwise<T, Rows, Cols, Kind, How, Each::row>(place_); }
  auto rowwise() const { return Vectorwise<T, Rows, Cols, Kind, Writable::no, Each::row>(place_); }
  auto colwise() { return Vectorwise<T, Rows, Cols, Kind, How, Each::column>(place_); }
  auto colwise() const { return Vectorwise<T, Rows, Cols, Kind, Writable::no, Each::column>(place_); }

  template <int Offset = 0>
  auto diagonal(Index offset = Offset) {
    return Handle<T, Dynamic, 1, XprOf<Kind>, How>(place_.showing(place_.window().diagonal(offset)));
  }
  template <int Offset = 0>
  auto diagonal(Index offset = Offset) const {
    return Handle<T, Dynamic, 1, XprOf<Kind>>(place_.showing(place_.window().diagonal(offset)));
  }

  EIGENLIFT_VIEW(, row(Index i), 1, Cols, part(i, 0, 1, cols()))
  EIGENLIFT_VIEW(, col(Index j), Rows, 1, part(0, j, rows(), 1))
  EIGENLIFT_BLOCK(block(Index i, Index j, Index m = M, Index n = N), M, N, i, j, m, n)
  EIGENLIFT_BLOCK(topRows(Index m = M), M, Cols, 0, 0, m, cols())
  EIGENLIFT_BLOCK(middleRows(Index i, Index m = M), M, Cols, i, 0, m, cols())
  EIGENLIFT_BLOCK(bottomRows(Index m = M), M, Cols, rows() - m, 0, m, cols())
  EIGENLIFT_BLOCK(leftCols(Index n = N), Rows, N, 0, 0, rows(), n)
  EIGENLIFT_BLOCK(middleCols(Index j, Index n = N), Rows, N, 0, j, rows(), n)
  EIGENLIFT_BLOCK(rightCols(Index n = N), Rows, N, 0, cols() - n, rows(), n)
  EIGENLIFT_BLOCK(topLeftCorner(Index m = M, Index n = N), M, N, 0, 0, m, n)
  EIGENLIFT_BLOCK(topRightCorner(Index m = M, Index n = N), M, N, 0, cols() - n, m, n)
  EIGENLIFT_BLOCK(bottomLeftCorner(Index m = M, Index n = N), M, N, rows() - m, 0, m, n)
  EIGENLIFT_BLOCK(bottomRightCorner(Index m = M, Index n = N), M, N, rows() - m, cols() - n, m, n)
  EIGENLIFT_BLOCK(head(Index n = N), segment_rows(N), segment_cols(N), 0, n)
  EIGENLIFT_BLOCK(segment(Index i, Index n = N), segment_rows(N), segment_cols(N), i, n)
  EIGENLIFT_BLOCK(tail(Index n = N), segment_rows(N), segment_cols(N), this->size() - n, n)

  template <unsigned Mode>
  auto triangularView() {
    return TriangularHandle<T, Rows, Cols, ViewedKind, Mode, How>(place_);
  }
  template <unsigned Mode>
  auto triangularView() const {
    return TriangularHandle<T, Rows, Cols, ViewedKind, Mode>(place_);
  }
  template <unsigned UpLo>
  auto selfadjointView() {
    return SelfAdjointHandle<T, Rows, Cols, ViewedKind, UpLo, How>(place_);
  }
  template <unsigned UpLo>
  auto selfadjointView() const {
    return SelfAdjointHandle<T, Rows, Cols, ViewedKind, UpLo>(place_);
  }
  auto asDiagonal() const { return DiagonalHandle<T, Rows, Cols>(snapshot(to_operand(*this))); }

  template <class X>
  auto lazyProduct(const X& other) const {
    return *this * other;
  }

  // Writes.

  Handle& operator=(const Handle& other) {  // NOLINT(bugprone-unhandled-self-assignment): writes handle aliasing.
    target().write(source(other));
    return *this;
  }
  template <class X>
  Handle& operator=(const X& other) {
    target().write(source(other));
    return *this;
  }
  template <class X>
  Handle& operator+=(const X& other) {
    return accumulate(Op::add, other);
  }
  template <class X>
  Handle& operator-=(const X& other) {
    return accumulate(Op::subtract, other);
  }
  template <class X>
  Handle& operator*=(const X& other) {
    if constexpr (!is_eigen<X> || (is_array<Kind> && std::is_convertible_v<X, T>)) {  // As an inner product is.
      return update(Op::multiply, constant_like(*this, T(other)));
    } else if constexpr (!is_array<Kind>) {
      return *this = *this * other;
    } else {
      return update(Op::multiply, source(other));
    }
  }
  template <class X>
  Handle& operator/=(const X& other) {
    if constexpr (is_dense<X> && is_array<Kind> && !std::is_convertible_v<X, T>) {
      return update(Op::divide, source(other));
    } else {
      return update(Op::divide, constant_like(*this, T(other)));
    }
  }

  template <class X>
  CommaInitializer<Handle> operator<<(const X& first) {
    return {*this, first};
  }

  Handle& setConstant(const T& value) {
    target().write(constant_like(*this, value));
    return *this;
  }
  void fill(const T& value) { setConstant(value); }
  Handle& setZero() { return setConstant(T(0)); }
  Handle& setOnes() { return setConstant(T(1)); }
  Handle& setIdentity() {
    target().write(operand_of(identity(scalar_type<T>, rows(), cols())));
    return *this;
  }
  Handle& setRandom() {
    target().write(operand_of(random_matrix(scalar_type<T>, rows(), cols(), random_seed())));
    return *this;
  }
  Handle& setLinSpaced(const T& low, const T& high) { return setLinSpaced(this->size(), low, high); }
  Handle& setLinSpaced(Index size, const T& low, const T& high) {
    return *this = PlainFor<T, Dynamic, 1, Kind>::LinSpaced(size, low, high);
  }
  Handle& setUnit(Index k) { return *this = GpuMatrix<T, Dynamic, 1>::Unit(this->size(), k); }

  /// Changes nothing, since aliasing is always right.
  Handle& noalias() { return *this; }

 protected:
  using Base::place_;

 private:
  static constexpr int segment_rows(int size) { return Cols == 1 ? size : 1; }
  static constexpr int segment_cols(int size) { return Cols == 1 ? 1 : size; }

  struct Part {
    Index row;
    Index col;
    Index rows;
    Index cols;
  };
  static Part part(Index i, Index j, Index m, Index n) { return {i, j, m, n}; }
  static Part part(Index i, Index n) {
    static_assert(Rows == 1 || Cols == 1, "head, segment and tail need a vector");
    return Cols == 1 ? part(i, 0, n, 1) : part(0, i, 1, n);
  }

  template <int M, int N, Writable Writes>
  auto view(Part block) const {
    if ((M != Dynamic && M != block.rows) || (N != Dynamic && N != block.cols))
      throw_cannot_assign(block.rows, block.cols, M, N);
    return Following<T, M, N, Kind, order, Writes>(
        std::in_place, [&] { return place_.block(block.row, block.col, block.rows, block.cols); });
  }

  template <class X>
  Operand source(const X& other) const {
    if constexpr (is_dense<X>) {
      return to_source<Rows, Cols, T>(other);
    } else if constexpr (is_structured<X>) {
      static_assert(std::is_same_v<T, typename CommonScalar<Handle, X>::type>);
      return operand_of(dense_form(other));
    } else if constexpr (is_eigen<X>) {
      return to_operand(GpuMatrix<T>(other));
    } else {
      static_assert(is_array<Kind>, "assign or add a scalar to a matrix through .array()");
      return constant_like(*this, T(other));
    }
  }

  const Place& target() const {
    static_assert(How != Writable::no,
                  "this view or expression is read-only: write to the matrix itself, or through G.host()");
    return place_;
  }
  Handle& update(Op op, Operand other) {
    static_assert(!std::is_same_v<T, bool>, "combine masks with && and ||, or convert them with .cast<T>()");
    target().update(op, std::move(other));
    return *this;
  }

  /// A diagonal matrix changes only the diagonal.
  template <class X>
  Handle& accumulate(Op op, const X& other) {
    if constexpr (is_diagonal<X>) {
      if (other.rows() != rows() || other.cols() != cols())
        throw_cannot_assign(other.rows(), other.cols(), rows(), cols());
      target().showing(place_.window().diagonal(0)).update(op, to_source<Dynamic, 1, T>(other.diagonal()));
      return *this;
    } else {
      return update(op, source(other));
    }
  }
};

#undef EIGENLIFT_BLOCK
#undef EIGENLIFT_SIZES
#undef EIGENLIFT_VIEW

}  // namespace eigenlift::detail
