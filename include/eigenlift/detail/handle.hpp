// Device views and expressions: the members of Eigen's that stay on the device.
#pragma once

#include <type_traits>
#include <utility>

#include "eigenlift/detail/arguments.hpp"
#include "eigenlift/detail/mirror_iterator.hpp"

namespace eigenlift {

template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic>
class GpuMatrix;
template <class T>
class LLT;
template <class T>
class LU;
template <class T>
class QR;

namespace detail {

using Eigen::Dynamic;

/// Marks the types that our operators take.
struct OnDevice {};
template <class X>
inline constexpr bool is_on_device = std::is_base_of_v<OnDevice, X>;

/// Device types know of a size only whether it is 1.
constexpr int vector_or_dynamic(int size) { return size == 1 ? 1 : Dynamic; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators.

/// Declares a view of a window, which is writable only if this handle is, and is not const.
#define EIGENLIFT_VIEW(signature, ViewRows, ViewCols, window)                                      \
  auto signature { return Handle<T, ViewRows, ViewCols, Kind, Writable>(place_.showing(window)); } \
  auto signature const { return Handle<T, ViewRows, ViewCols, Kind>(place_.showing(window)); }

/// A member hides all of Eigen's overloads of its name. This forwards those with compile-time sizes, which read the
/// mirror. A using-declaration would not do: Eigen's templates would win on `int` arguments.
#define EIGENLIFT_FIXED_SIZE_FORM(name)                                 \
  template <int First, int... Rest, class... Arguments>                 \
  auto name(Arguments... arguments) const {                             \
    return this->derived().template name<First, Rest...>(arguments...); \
  }

/// Declares a block view, with its fixed-size form.
#define EIGENLIFT_BLOCK(name, parameters, ViewRows, ViewCols, ...)       \
  EIGENLIFT_VIEW(name parameters, ViewRows, ViewCols, part(__VA_ARGS__)) \
  EIGENLIFT_FIXED_SIZE_FORM(name)

// NOLINTEND(bugprone-macro-parentheses)

/// Any device view or expression. A copy is the same view, and assignment writes through it.
template <class T, int Rows, int Cols, class Kind, bool Writable = false>
class Handle : public Leaf<T, Rows, Cols, Kind>, public OnDevice {
  static_assert(is_storable<T>, "a GpuMatrix holds float, double, their std::complex, or Eigen::Index");
  using Base = Leaf<T, Rows, Cols, Kind>;
  using Expression = Handle<T, Rows, Cols, Kind>;

 public:
  using Base::cols;
  using Base::rows;

  explicit Handle(Place place) noexcept : Base(std::move(place)) {}
  explicit Handle(Value value) : Base(Place(std::move(value))) {}
  Handle(const Handle& other) : Base(other.place_) {}

  /// One download, into a new Eigen object.
  typename Base::PlainObject to_host() const { return typename Base::PlainObject(this->derived()); }

  /// The value, computed once and kept on the device.
  auto eval() const {
    if constexpr (std::is_same_v<Kind, Eigen::MatrixXpr>) {
      return GpuMatrix<T, Rows, Cols>(*this);
    } else {
      return Expression(store(to_operand(*this)));
    }
  }

  // Views.

  auto array() { return Handle<T, Rows, Cols, Eigen::ArrayXpr, Writable>(place_); }
  auto array() const { return Handle<T, Rows, Cols, Eigen::ArrayXpr>(place_); }
  auto matrix() { return Handle<T, Rows, Cols, Eigen::MatrixXpr, Writable>(place_); }
  auto matrix() const { return Handle<T, Rows, Cols, Eigen::MatrixXpr>(place_); }
  auto adjoint() const { return Handle<T, Cols, Rows, Kind>(place_of(transpose()).conjugate()); }

  EIGENLIFT_VIEW(transpose(), Cols, Rows, place_.window().transposed())
  EIGENLIFT_VIEW(diagonal(Index offset = 0), Dynamic, 1, place_.window().diagonal(offset))
  EIGENLIFT_FIXED_SIZE_FORM(diagonal)
  EIGENLIFT_VIEW(row(Index i), 1, Cols, part(i, 0, 1, cols()))
  EIGENLIFT_VIEW(col(Index j), Rows, 1, part(0, j, rows(), 1))
  EIGENLIFT_BLOCK(block, (Index i, Index j, Index m, Index n), Dynamic, Dynamic, i, j, m, n)
  EIGENLIFT_BLOCK(topRows, (Index m), Dynamic, Cols, 0, 0, m, cols())
  EIGENLIFT_BLOCK(middleRows, (Index i, Index m), Dynamic, Cols, i, 0, m, cols())
  EIGENLIFT_BLOCK(bottomRows, (Index m), Dynamic, Cols, rows() - m, 0, m, cols())
  EIGENLIFT_BLOCK(leftCols, (Index n), Rows, Dynamic, 0, 0, rows(), n)
  EIGENLIFT_BLOCK(middleCols, (Index j, Index n), Rows, Dynamic, 0, j, rows(), n)
  EIGENLIFT_BLOCK(rightCols, (Index n), Rows, Dynamic, 0, cols() - n, rows(), n)
  EIGENLIFT_BLOCK(topLeftCorner, (Index m, Index n), Dynamic, Dynamic, 0, 0, m, n)
  EIGENLIFT_BLOCK(topRightCorner, (Index m, Index n), Dynamic, Dynamic, 0, cols() - n, m, n)
  EIGENLIFT_BLOCK(bottomLeftCorner, (Index m, Index n), Dynamic, Dynamic, rows() - m, 0, m, n)
  EIGENLIFT_BLOCK(bottomRightCorner, (Index m, Index n), Dynamic, Dynamic, rows() - m, cols() - n, m, n)
  EIGENLIFT_BLOCK(head, (Index n), segment_rows, segment_cols, 0, n)
  EIGENLIFT_BLOCK(segment, (Index i, Index n), segment_rows, segment_cols, i, n)
  EIGENLIFT_BLOCK(tail, (Index n), segment_rows, segment_cols, this->size() - n, n)

  // Expressions. The binary operators are in operators.hpp.

  auto conjugate() const { return Expression(place_.conjugate().snapshot()); }
  auto operator-() const { return Expression(negate(to_operand(*this))); }
  template <class X>
  auto cwiseProduct(const X& other) const {
    if constexpr (shares_scalar<X>()) {
      return Expression(combine(Op::multiply, to_operand(*this), to_operand(other)));
    } else {
      return this->derived().cwiseProduct(other);
    }
  }
  template <class X>
  auto cwiseQuotient(const X& other) const {
    if constexpr (shares_scalar<X>()) {
      return Expression(combine(Op::divide, to_operand(*this), to_operand(other)));
    } else {
      return this->derived().cwiseQuotient(other);
    }
  }

  // These read the mirror. Eigen's forms for a non-const object would need to write to it.

  template <unsigned Mode>
  decltype(auto) triangularView() const {
    return this->derived().template triangularView<Mode>();
  }
  template <unsigned Mode>
  decltype(auto) selfadjointView() const {
    return this->derived().template selfadjointView<Mode>();
  }
  auto rowwise() const { return this->derived().rowwise(); }
  auto colwise() const { return this->derived().colwise(); }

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
    if constexpr (std::is_same_v<Kind, Eigen::MatrixXpr>) {
      return Expression(place_of(partialPivLu().inverse()));
    } else {
      return Expression(combine(Op::divide, constant_like(*this, T(1)), to_operand(*this)));
    }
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
    return update(Op::add, source(other));
  }
  template <class X>
  Handle& operator-=(const X& other) {
    return update(Op::subtract, source(other));
  }
  template <class X>
  Handle& operator*=(const X& other) {
    if constexpr (!is_eigen<X>) {
      return update(Op::multiply, constant_like(*this, T(other)));
    } else if constexpr (std::is_same_v<Kind, Eigen::MatrixXpr>) {
      return *this = *this * other;
    } else {
      return update(Op::multiply, source(other));
    }
  }
  template <class X>
  Handle& operator/=(const X& other) {
    if constexpr (is_dense<X> && std::is_same_v<Kind, Eigen::ArrayXpr>) {
      return update(Op::divide, source(other));
    } else {
      return update(Op::divide, constant_like(*this, T(other)));
    }
  }

  Handle& setConstant(const T& value) {
    target().write(constant_like(*this, value));
    return *this;
  }
  Handle& setZero() { return setConstant(T(0)); }
  Handle& setOnes() { return setConstant(T(1)); }
  Handle& setIdentity() {
    setZero().diagonal().setOnes();
    return *this;
  }

  /// Changes nothing, since aliasing is always right.
  Handle& noalias() { return *this; }

 protected:
  using Base::place_;

 private:
  static constexpr int segment_rows = Cols == 1 ? Dynamic : 1;
  static constexpr int segment_cols = Cols == 1 ? 1 : Dynamic;

  Window part(Index i, Index j, Index m, Index n) const { return place_.window().block(i, j, m, n); }
  Window part(Index i, Index n) const {
    static_assert(Rows == 1 || Cols == 1, "head, segment and tail need a vector");
    return Cols == 1 ? part(i, 0, n, 1) : part(0, i, 1, n);
  }

  template <class X>
  static constexpr bool shares_scalar() {
    if constexpr (is_dense<X>) {
      return std::is_same_v<T, typename X::Scalar>;
    } else {
      return false;
    }
  }

  template <class X>
  Operand source(const X& other) const {
    if constexpr (is_dense<X>) {
      return to_source<Rows, Cols, T>(other);
    } else if constexpr (is_eigen<X>) {
      return to_operand(GpuMatrix<T, Rows, Cols>(other));
    } else {
      static_assert(std::is_same_v<Kind, Eigen::ArrayXpr>, "assign or add a scalar to a matrix through .array()");
      return constant_like(*this, T(other));
    }
  }

  const Place& target() const {
    static_assert(Writable, "this view or expression is read-only");
    return place_;
  }
  Handle& update(Op op, Operand other) {
    target().update(op, std::move(other));
    return *this;
  }
};

#undef EIGENLIFT_BLOCK
#undef EIGENLIFT_FIXED_SIZE_FORM
#undef EIGENLIFT_VIEW

}  // namespace detail
}  // namespace eigenlift
