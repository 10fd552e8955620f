// Device views and expressions: the members of Eigen's that stay on the device.
#pragma once

#include <type_traits>
#include <utility>

#include "eigenlift/detail/mirror_iterator.hpp"
#include "eigenlift/detail/reductions.hpp"
#include "eigenlift/detail/structured.hpp"
#include "eigenlift/detail/vectorwise.hpp"

namespace eigenlift {

template <class T>
class LU;
template <class T>
class QR;

namespace detail {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators.

/// Declares a block, which is writable only if this handle is, and is not const.
#define EIGENLIFT_VIEW(prefix, signature, ViewRows, ViewCols, window)          \
  prefix auto signature { return view<ViewRows, ViewCols, Writable>(window); } \
  prefix auto signature const { return view<ViewRows, ViewCols, false>(window); }

/// A member hides all of Eigen's overloads of its name, so a block also takes its sizes as template arguments M and N.
#define EIGENLIFT_SIZES template <int M = Dynamic, int N = M>
#define EIGENLIFT_BLOCK(signature, ViewRows, ViewCols, ...) \
  EIGENLIFT_VIEW(EIGENLIFT_SIZES, signature, ViewRows, ViewCols, part(__VA_ARGS__))

/// Declares one of Eigen's own solvers, as a host fallback. Eigen 5 takes options or an index type as template
/// arguments.
#define EIGENLIFT_ON_HOST(name)                                  \
  template <class... Arguments>                                  \
  auto name(Arguments... arguments) const {                      \
    return mirrored(*this).name(arguments...);                   \
  }                                                              \
  template <int Options, class... Arguments>                     \
  auto name(Arguments... arguments) const {                      \
    return mirrored(*this).template name<Options>(arguments...); \
  }                                                              \
  template <class PermutationIndex>                              \
  auto name() const {                                            \
    return mirrored(*this).template name<PermutationIndex>();    \
  }

// NOLINTEND(bugprone-macro-parentheses)

/// Any device view or expression. A copy is the same view, and assignment writes through it.
template <class T, int Rows, int Cols, class Kind, bool Writable>
class Handle : public Reductions<T, Rows, Cols, Kind> {
  static_assert(is_storable<T>, "a GpuMatrix holds float, double, their std::complex, Eigen::Index or bool");
  using Base = Reductions<T, Rows, Cols, Kind>;
  static constexpr Order order = order_for<Rows, Cols, Kind>;
  using Expression = Following<T, Rows, Cols, Kind, order>;
  using ViewedKind = Reordered<Rows, Cols, Eigen::MatrixXpr, order & row_major>;
  template <class Xpr, bool Writes>
  using Wrapped = Handle<T, Rows, Cols, Reordered<Rows, Cols, Xpr, order>, Writes>;
  template <bool Writes>
  using Transposed = Handle<T, Cols, Rows, TransposedKind<Rows, Cols, Kind>, Writes>;

 public:
  using Base::cols;
  using Base::rows;

  explicit Handle(Place place) noexcept : Base(std::move(place)) {}
  explicit Handle(Value value) : Base(Place(std::move(value))) {}
  Handle(const Handle& other) : Base(other.place_) {}
  /// The same view, from one that differs only in its storage order.
  template <class Other, std::enable_if_t<std::is_same_v<XprOf<Other>, XprOf<Kind>>, int> = 0>
  Handle(const Handle<T, Rows, Cols, Other, Writable>& other) : Base(place_of(other)) {}

  /// One download, into a new Eigen object of the default order.
  auto to_host() const { return downloaded(Leaf<T, Rows, Cols, XprOf<Kind>>(place_)); }

  /// The value, computed once and kept on the device.
  auto eval() const {
    if constexpr (!is_array<Kind> && Rows == vector_or_dynamic(Rows) && Cols == vector_or_dynamic(Cols)) {
      return GpuMatrix<T, Rows, Cols, options_for(Rows, Cols, order)>(*this);
    } else {
      return Expression(store(to_operand(*this)));
    }
  }

  // Views.

  auto array() { return Wrapped<Eigen::ArrayXpr, Writable>(place_); }
  auto array() const { return Wrapped<Eigen::ArrayXpr, false>(place_); }
  auto matrix() { return Wrapped<Eigen::MatrixXpr, Writable>(place_); }
  auto matrix() const { return Wrapped<Eigen::MatrixXpr, false>(place_); }
  auto transpose() { return Transposed<Writable>(place_.showing(place_.window().transposed())); }
  auto transpose() const { return Transposed<false>(place_.showing(place_.window().transposed())); }
  auto adjoint() const {
    using Conjugated = Handle<T, Cols, Rows, Reordered<Cols, Rows, Kind, order_of_complex_adjoint<Kind>()>>;
    return std::conditional_t<is_complex<T>, Conjugated, Transposed<false>>(place_of(transpose()).conjugate());
  }
  auto rowwise() { return Vectorwise<T, Rows, Cols, Kind, Writable, Each::row>(place_); }
  auto rowwise() const { return Vectorwise<T, Rows, Cols, Kind, false, Each::row>(place_); }
  auto colwise() { return Vectorwise<T, Rows, Cols, Kind, Writable, Each::column>(place_); }
  auto colwise() const { return Vectorwise<T, Rows, Cols, Kind, false, Each::column>(place_); }

  template <int Offset = 0>
  auto diagonal(Index offset = Offset) {
    return Handle<T, Dynamic, 1, XprOf<Kind>, Writable>(place_.showing(place_.window().diagonal(offset)));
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
    return TriangularHandle<T, Rows, Cols, ViewedKind, Mode, Writable>(place_);
  }
  template <unsigned Mode>
  auto triangularView() const {
    return TriangularHandle<T, Rows, Cols, ViewedKind, Mode>(place_);
  }
  template <unsigned UpLo>
  auto selfadjointView() const {
    return SelfAdjointHandle<T, Rows, Cols, ViewedKind, UpLo>(place_);
  }
  auto asDiagonal() const { return DiagonalHandle<T, Rows, Cols>(snapshot(to_operand(*this))); }

  // These read the mirror. Eigen's forms check an index only in debug builds.

  using Base::operator();
  T operator()(Index row, Index col) const { return coefficient<T>(place_.coefficient(row, col).view, 0, 0); }
  T operator()(Index k) const { return (*this)(cell_of(k).row, cell_of(k).col); }
  T operator[](Index k) const { return (*this)(k); }

  using const_iterator = std::conditional_t<Rows == 1 || Cols == 1, MirrorIterator<T>, void>;
  using iterator = const_iterator;
  const_iterator cbegin() const { return const_iterator(mirror(place_.read())); }
  const_iterator cend() const { return const_iterator(cbegin() + this->size()); }
  const_iterator begin() const { return cbegin(); }
  const_iterator end() const { return cend(); }

  // Solvers, from solvers.hpp.

  auto llt() const { return LLT<T>(*this); }
  auto partialPivLu() const { return LU<T>(*this); }
  auto householderQr() const { return QR<T>(*this); }
  T determinant() const { return partialPivLu().determinant(); }
  auto inverse() const {
    if constexpr (is_array<Kind>) {
      return this->cwiseInverse();
    } else {
      return Expression(place_of(partialPivLu().inverse()));
    }
  }
  EIGENLIFT_ON_HOST(ldlt)
  EIGENLIFT_ON_HOST(lu)
  EIGENLIFT_ON_HOST(fullPivLu)
  EIGENLIFT_ON_HOST(colPivHouseholderQr)
  EIGENLIFT_ON_HOST(fullPivHouseholderQr)
  EIGENLIFT_ON_HOST(completeOrthogonalDecomposition)
  EIGENLIFT_ON_HOST(jacobiSvd)
  EIGENLIFT_ON_HOST(bdcSvd)
  auto eigenvalues() const { return mirrored(*this).eigenvalues(); }
  auto operatorNorm() const { return mirrored(*this).operatorNorm(); }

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
    if constexpr (!is_eigen<X>) {
      return update(Op::multiply, constant_like(*this, T(other)));
    } else if constexpr (!is_array<Kind>) {
      return *this = *this * other;
    } else {
      return update(Op::multiply, source(other));
    }
  }
  template <class X>
  Handle& operator/=(const X& other) {
    if constexpr (is_dense<X> && is_array<Kind>) {
      return update(Op::divide, source(other));
    } else {
      return update(Op::divide, constant_like(*this, T(other)));
    }
  }

  Handle& setConstant(const T& value) {
    target().write(constant_like(*this, value));
    return *this;
  }
  void fill(const T& value) { setConstant(value); }
  Handle& setZero() { return setConstant(T(0)); }
  Handle& setOnes() { return setConstant(T(1)); }
  Handle& setIdentity() {
    target().write(to_operand(scalar_type<T>, identity(scalar_type<T>, rows(), cols())));
    return *this;
  }

  /// Changes nothing, since aliasing is always right.
  Handle& noalias() { return *this; }

 protected:
  using Base::place_;

  /// Coefficient k, counted in the storage order.
  Cell cell_of(Index k) const {
    if (cols() == 1 || this->size() == 0) return {k, 0};
    return (order & row_major) != 0 ? Cell{k / cols(), k % cols()} : Cell{k % rows(), k / rows()};
  }

 private:
  static constexpr int segment_rows(int size) { return Cols == 1 ? size : 1; }
  static constexpr int segment_cols(int size) { return Cols == 1 ? 1 : size; }

  template <int M, int N, bool Writes>
  auto view(const Window& window) const {
    if ((M != Dynamic && M != window.rows) || (N != Dynamic && N != window.cols))
      throw_cannot_assign(window.rows, window.cols, M, N);
    return Following<T, M, N, Kind, order, Writes>(place_.showing_block(window));
  }

  Window part(Index i, Index j, Index m, Index n) const { return place_.window().block(i, j, m, n); }
  Window part(Index i, Index n) const {
    static_assert(Rows == 1 || Cols == 1, "head, segment and tail need a vector");
    return Cols == 1 ? part(i, 0, n, 1) : part(0, i, 1, n);
  }

  template <class X>
  Operand source(const X& other) const {
    if constexpr (is_dense<X>) {
      return to_source<Rows, Cols, T>(other);
    } else if constexpr (is_structured<X>) {
      return to_operand(scalar_type<typename CommonScalar<Handle, X>::type>, dense_form(other));
    } else if constexpr (is_eigen<X>) {
      return to_operand(GpuMatrix<T>(other));
    } else {
      static_assert(is_array<Kind>, "assign or add a scalar to a matrix through .array()");
      return constant_like(*this, T(other));
    }
  }

  const Place& target() const {
    static_assert(Writable, "this view or expression is read-only");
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

#undef EIGENLIFT_ON_HOST
#undef EIGENLIFT_BLOCK
#undef EIGENLIFT_SIZES
#undef EIGENLIFT_VIEW

}  // namespace detail
}  // namespace eigenlift
