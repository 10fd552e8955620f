// What Eigen::Ref and Eigen::Map of a GpuMatrix or a GpuArray are: views, of a matrix or of host memory.
#pragma once

#include <type_traits>
#include <utility>

#include "eigenlift/detail/handle.hpp"

namespace eigenlift {

template <class Derived, class T, int Rows, int Cols, class Kind>
class GpuBase;

namespace detail {

/// A view whose coefficients have addresses on the host, even if it is read-only.
template <class T, int Rows, int Cols, class Kind, Writable How>
class Addressed : public Handle<T, Rows, Cols, Kind, How> {
  using Base = Handle<T, Rows, Cols, Kind, How>;

  template <bool Writes, class... Position>
  decltype(auto) at(Position... position) const {
    if constexpr (Writes) {
      return const_cast<Addressed&>(*this).coeffRef(position...);
    } else {
      return this->coeffRef(position...);
    }
  }

 public:
  using PlainObject = typename Base::DevicePlain;
  using Base::operator=;
  using Base::operator();
  EIGENLIFT_ACCESSORS

 protected:
  explicit Addressed(Place place) : Base(std::move(place)) {
    if ((Rows != Dynamic && this->rows() != Rows) || (Cols != Dynamic && this->cols() != Cols))
      throw_cannot_assign(this->rows(), this->cols(), Rows, Cols);
  }
};

template <class T, int Rows, int Cols, class Kind>
std::true_type has_leaf(const Eigen::DenseBase<Leaf<T, Rows, Cols, Kind>>*);
std::false_type has_leaf(const void*);

template <class T, int Rows, int Cols, class Kind>
std::true_type is_lent(Handle<T, Rows, Cols, Kind, Writable::fully>*);
std::false_type is_lent(const void*);

template <class Derived, class T, int Rows, int Cols, class Kind>
std::true_type is_owner(const GpuBase<Derived, T, Rows, Cols, Kind>*);
std::false_type is_owner(const void*);

/// Whether an argument of type X&& may be written through a Ref. As in Eigen, a view may be const or a temporary.
template <class X, class Object = std::decay_t<X>>
constexpr bool is_writable_argument() {
  constexpr bool is_variable = std::is_same_v<X, Object&>;
  if constexpr (is_on_device<Object>) {
    return decltype(is_lent(std::declval<Object*>()))::value &&
           (is_variable || !decltype(is_owner(std::declval<Object*>()))::value);
  } else {
    return is_strided<Object> && (Object::Flags & Eigen::LvalueBit) != 0 && (is_variable || !is_resizable<Object>);
  }
}

template <class T, int Rows, int Cols, class Kind, Writable How, class Stride>
class RefTo : public Addressed<T, Rows, Cols, Kind, How> {
  using Base = Addressed<T, Rows, Cols, Kind, How>;

  template <class X>
  static constexpr bool is_turned = (Rows == 1 && Cols != 1 && X::ColsAtCompileTime == 1) ||
                                    (Cols == 1 && Rows != 1 && X::RowsAtCompileTime == 1);

  template <class X>
  static constexpr bool takes() {
    if constexpr (!is_dense<X>) {
      return false;
    } else {
      constexpr int rows = is_turned<X> ? X::ColsAtCompileTime : X::RowsAtCompileTime;
      constexpr int cols = is_turned<X> ? X::RowsAtCompileTime : X::ColsAtCompileTime;
      return std::is_same_v<T, typename X::Scalar> && common_size(Rows, rows) == common_size(rows, Rows) &&
             common_size(Cols, cols) == common_size(cols, Cols);
    }
  }

 public:
  using Base::operator=;

  template <class X, std::enable_if_t<takes<std::decay_t<X>>() && !std::is_base_of_v<RefTo, std::decay_t<X>>, int> = 0>
  RefTo(X&& x) : Base(bound(concrete(x))) {  // NOLINT(bugprone-forwarding-reference-overload)
    static_assert(How == Writable::no || is_writable_argument<X>(),
                  "a Ref<GpuMatrix<T>> needs a matrix or a view that can be written: take Ref<const GpuMatrix<T>>");
  }

 private:
  /// Whether `data()` would have the strides that the type promises.
  static bool has_layout(const Place& place) {
    const View host = Base::IsRowMajor ? place.host_layout().transposed() : place.host_layout();
    constexpr int inner = Stride::InnerStrideAtCompileTime;
    constexpr int outer = Stride::OuterStrideAtCompileTime;
    return (inner == Dynamic || host.rows <= 1 || host.row_stride == std::max(inner, 1)) &&
           (outer == Dynamic || host.cols <= 1 ||
            host.col_stride == (outer != 0 ? outer : host.rows * host.row_stride));
  }

  /// An argument may come as a MatrixBase.
  template <class X>
  static const X& concrete(const Eigen::DenseBase<X>& x) {
    return x.derived();
  }

  template <class X>
  static Place seen(const Eigen::DenseBase<X>& x) {
    return Place::mapped(view_of(x.derived()), How != Writable::no);
  }
  template <int M, int N, class Other>
  static Place seen(const Eigen::DenseBase<Leaf<T, M, N, Other>>& x) {
    return place_of(x.derived()).block(0, 0, x.rows(), x.cols());
  }

  /// As in Eigen, a read-only Ref holds a copy of what it cannot refer to.
  template <class X>
  static Place bound(const X& x) {
    if constexpr (decltype(has_leaf(&x))::value || is_strided<X>) {
      Place place = seen(x);
      if constexpr (is_turned<X>) place = place.showing(place.window().transposed());
      if (How != Writable::no ||
          (place.is_addressable() && !(is_complex<T> && place.conjugated()) && has_layout(place)))
        return place;
    }
    return Place::anchored(store(to_source<Rows, Cols, T>(x)), Base::IsRowMajor);
  }
};

template <class T, int Rows, int Cols, class Kind, Writable How, class Stride>
class MapTo : public Addressed<T, Rows, Cols, Kind, How> {
  using Base = Addressed<T, Rows, Cols, Kind, How>;

 public:
  using PointerType = std::conditional_t<How == Writable::no, const T*, T*>;
  using Base::operator=;

  explicit MapTo(PointerType data, const Stride& stride = Stride()) : MapTo(data, Rows, Cols, stride) {
    static_assert(Rows != Dynamic && Cols != Dynamic, "this Map needs its sizes");
  }
  MapTo(PointerType data, Index size, const Stride& stride = Stride())
      : MapTo(data, Cols == 1 ? size : 1, Cols == 1 ? 1 : size, stride) {
    static_assert(Rows == 1 || Cols == 1, "one size makes a vector; a matrix needs rows and columns");
  }
  MapTo(PointerType data, Index rows, Index cols, const Stride& stride = Stride())
      : Base(Place::mapped(memory(const_cast<T*>(data), rows, cols, stride), How != Writable::no)) {}

 private:
  static View memory(T* data, Index rows, Index cols, const Stride& stride) {
    constexpr bool by_rows = Base::IsRowMajor;
    const Index inner = Stride::InnerStrideAtCompileTime != 0 ? stride.inner() : 1;
    const Index outer = Stride::OuterStrideAtCompileTime != 0 ? stride.outer() : inner * (by_rows ? cols : rows);
    return {data, scalar_type<T>, rows, cols, by_rows ? outer : inner, by_rows ? inner : outer};
  }
};

}  // namespace detail
}  // namespace eigenlift
