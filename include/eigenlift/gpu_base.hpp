// What GpuMatrix and GpuArray share.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/errors.hpp"
#include "eigenlift/detail/lowering.hpp"
#include "eigenlift/detail/transforms.hpp"

namespace eigenlift {

/// The members of a GpuMatrix or a GpuArray, which is `Derived`, besides those of any view of one.
template <class Derived, class T, int Rows, int Cols, class Kind>
class GpuBase : public detail::Handle<T, Rows, Cols, Kind, detail::Writable::fully> {
  using Base = detail::Handle<T, Rows, Cols, Kind, detail::Writable::fully>;
  using Expression = detail::Handle<T, Rows, Cols, Kind>;
  using Base::place_;
  template <class, class, int, int, class>
  friend class GpuBase;

  /// Eigen keeps such a matrix within the object, so moves and swaps copy it, and its views stay.
  static constexpr bool is_fixed = Rows != Eigen::Dynamic && Cols != Eigen::Dynamic;
  static constexpr int fixed_size = is_fixed ? Rows * Cols : Eigen::Dynamic;
  static constexpr bool by_rows = Base::IsRowMajor;

  static constexpr bool is_fixed_array = fixed_size != Eigen::Dynamic && detail::is_array<Kind>;

  /// As in Eigen, as many numbers as a fixed size has are its coefficients, and one number fills such an array.
  template <int Count>
  using SizeOrCoefficient = std::conditional_t<fixed_size == Count || (is_fixed_array && Count == 1), T, Eigen::Index>;

  template <bool Writes>
  std::conditional_t<Writes, T, const T>& at(Eigen::Index row, Eigen::Index col) const {
    const std::uintptr_t thread = detail::Gates::this_thread();  // First, so that it can leave a loop.
    place_.check(row, col);
    return static_cast<T*>(
        place_.host_memory(thread, Writes))[by_rows ? row * this->cols() + col : row + col * this->rows()];
  }
  template <bool Writes>
  std::conditional_t<Writes, T, const T>& at(Eigen::Index k) const {
    const std::uintptr_t thread = detail::Gates::this_thread();
    place_.check(k);
    return static_cast<T*>(place_.host_memory(thread, Writes))[k];
  }

 public:
  /// @{
  /// As in Eigen.
  using PlainObject = Derived;
  using MapType = Eigen::Map<Derived>;
  using ConstMapType = Eigen::Map<const Derived>;
  using AlignedMapType = Eigen::Map<Derived, Eigen::AlignedMax>;
  using ConstAlignedMapType = Eigen::Map<const Derived, Eigen::AlignedMax>;
  Derived& derived() { return static_cast<Derived&>(*this); }
  const Derived& derived() const { return static_cast<const Derived&>(*this); }
  /// @}

  /// Eigen's types of strided maps.
  template <class Stride>
  struct StridedMapType {
    using type = Eigen::Map<Derived, Eigen::Unaligned, Stride>;  ///< The map.
  };
  /// The same, read-only.
  template <class Stride>
  struct StridedConstMapType {
    using type = Eigen::Map<const Derived, Eigen::Unaligned, Stride>;  ///< The map.
  };

  /// @{
  /// An Eigen::Map of host memory, with any sizes that are not fixed, and then perhaps an Eigen::Stride.
  template <class Scalar, class... Arguments>
  static auto Map(Scalar* data, const Arguments&... arguments) {
    using Stride = typename detail::LastStride<Arguments...>::type;
    return Eigen::Map<std::conditional_t<std::is_const_v<Scalar>, const Derived, Derived>, Eigen::Unaligned, Stride>(
        data, arguments...);
  }
  template <class Scalar, class... Arguments>
  static auto MapAligned(Scalar* data, const Arguments&... arguments) {
    return Map(data, arguments...);
  }
  /// @}

  /// Empty, or if its size is fixed, zeros.
  GpuBase() noexcept(!is_fixed) : Base(detail::Place(detail::scalar_type<T>, empty_rows, empty_cols, by_rows)) {
    if constexpr (is_fixed) *this = Zero();
  }

  /// A matrix of zeros, or the coefficients of a vector of two. Throws ShapeError if a fixed extent differs.
  GpuBase(SizeOrCoefficient<2> rows, SizeOrCoefficient<2> cols) : GpuBase(from_numbers(rows, cols)) {}
  /// A vector of this many zeros, or a 1 × 1 matrix or an array of fixed size with this coefficient.
  explicit GpuBase(SizeOrCoefficient<1> size) : GpuBase(from_numbers(size)) {}
  /// The coefficients of a longer vector of fixed size.
  template <class... Rest, std::enable_if_t<fixed_size == 3 + int{sizeof...(Rest)}, int> = 0>
  GpuBase(const T& x, const T& y, const T& z, const Rest&... rest)
      : GpuBase(from_numbers(x, y, z, static_cast<T>(rest)...)) {}
  /// Those of any fixed size, from host memory.
  template <class Scalar, std::enable_if_t<is_fixed && std::is_same_v<Scalar, T>, int> = 0>
  explicit GpuBase(const Scalar* data) : GpuBase(Eigen::Map<const typename Base::HostPlain>(data)) {}

  /// Uploads a list of rows, as in `{{1, 2}, {3, 4}}`. A column may also be given as one list.
  /// Throws ShapeError if the rows differ in length, or a fixed extent differs.
  explicit GpuBase(std::initializer_list<std::initializer_list<T>> rows) : GpuBase(from_rows(rows)) {}

  /// Uploads a host expression, or evaluates a device one. Throws ShapeError if a fixed extent differs.
  template <class X>
  GpuBase(const Eigen::DenseBase<X>& source) : GpuBase(stored(source)) {}

  /// Takes the dense form of a triangular view, a diagonal or a permutation.
  template <class X, std::enable_if_t<!detail::is_dense<X>, int> = 0>
  GpuBase(const Eigen::EigenBase<X>& source) : GpuBase(densified(source.derived())) {}

  /// The matrix of a Quaternion or another rotation.
  template <class Rotation, int Dim>
  explicit GpuBase(const Eigen::RotationBase<Rotation, Dim>& rotation) : GpuBase(rotation.toRotationMatrix()) {}

  /// Adopts a result of the compiled library.
  explicit GpuBase(detail::Value result) : Base(detail::Place::anchored(std::move(result), by_rows)) {}

  /// @{
  /// Copies and assignments take the shape of their source. A move takes its blocks along, and leaves it empty.
  GpuBase(const GpuBase& other) : GpuBase(stored(other)) {}
  GpuBase(GpuBase&& other) noexcept(!is_fixed) : Base(other.release()) {}
  ~GpuBase() = default;

  Derived& operator=(const GpuBase& other) {
    if (this != &other) place_.assign(checked(other));
    return derived();
  }
  Derived& operator=(GpuBase&& other) {  // NOLINT(performance-noexcept-move-constructor)
    if (this == &other) return derived();
    if (place_.keeps_pointers_for(other.place_.window())) {
      *this = std::as_const(other);
      other.release();
    } else {
      place_.take(other.release());
    }
    return derived();
  }
  template <class X>
  Derived& operator=(const Eigen::DenseBase<X>& source) {
    place_.assign(checked(source));
    return derived();
  }
  template <class X, std::enable_if_t<!detail::is_dense<X>, int> = 0>
  Derived& operator=(const Eigen::EigenBase<X>& source) {
    return *this = densified(source.derived());
  }
  template <class Rotation, int Dim>
  Derived& operator=(const Eigen::RotationBase<Rotation, Dim>& rotation) {
    return *this = rotation.toRotationMatrix();
  }
  template <class X, std::enable_if_t<detail::is_array<Kind> && detail::is_scalar_for<X, T>, int> = 0>
  Derived& operator=(const X& value) {
    return setConstant(static_cast<T>(value));
  }
  /// @}

  using Base::operator();
  /// @{
  /// A coefficient in the host copy, as in Eigen. Throws ShapeError if there is none.
  EIGENLIFT_ACCESSORS
  EIGENLIFT_ACCESSOR(coeffRef(Eigen::Index row, Eigen::Index col), row, col)
  EIGENLIFT_ACCESSOR(coeffRef(Eigen::Index k), k)
  /// @}

  /// @{
  /// The host copy as an Eigen object. Like `data()` and iterators, it stays current until the matrix is resized or
  /// moved from, or `release_host` is called. Meanwhile each use on the device may cost a transfer.
  auto host() {
    return Eigen::Map<typename Base::HostPlain>(place_.template pinned<T>("host()", true), this->rows(), this->cols());
  }
  auto host() const {
    return Eigen::Map<const typename Base::HostPlain>(place_.template pinned<T>("host()", false), this->rows(),
                                                      this->cols());
  }
  /// @}

  /// Ends every pointer, reference and iterator into the matrix, and with them those transfers.
  void release_host() { place_.release_host(); }

  /// Starts a list of coefficients and blocks, which throws ShapeError unless it fills the matrix.
  template <class X>
  detail::CommaInitializer<Derived> operator<<(const X& first) {
    return {derived(), first};
  }

  /// @{
  /// As in Eigen, on the device. They throw ShapeError for a shape that does not fit.
  template <class X>
  Derived& operator+=(const X& other) {
    Base::operator+=(other);
    return derived();
  }
  template <class X>
  Derived& operator-=(const X& other) {
    Base::operator-=(other);
    return derived();
  }
  template <class X>
  Derived& operator*=(const X& other) {
    if constexpr (detail::is_eigen<X> && !detail::is_array<Kind>) {
      *this = *this * other;
    } else {
      Base::operator*=(other);
    }
    return derived();
  }
  template <class X>
  Derived& operator/=(const X& other) {
    Base::operator/=(other);
    return derived();
  }
  Derived& noalias() { return derived(); }
  /// @}

  /// Exchanges storage, and with it the blocks and pointers. With a view, it exchanges coefficients.
  template <class X>
  void swap(X&& other) {
    if constexpr (!is_fixed && std::is_same_v<decltype(sibling_of(&other)), std::true_type>) {
      exchange(other);
    } else {
      Base::swap(other);
    }
  }
  /// The same for its own type.
  void swap(Derived& other) noexcept(!is_fixed) { swap<Derived&>(other); }

  /// @{
  /// As in Eigen, these may change the shape.
  void transposeInPlace() { *this = this->transpose(); }
  void adjointInPlace() { *this = this->adjoint(); }
  template <class X>
  void applyOnTheLeft(const X& other) {
    *this = other * *this;
  }
  template <class X>
  void applyOnTheRight(const X& other) {
    *this = *this * other;
  }
  /// @}
  using Base::applyOnTheLeft;
  using Base::applyOnTheRight;

  /// @{
  /// As in Eigen. These are expressions, and take no memory until they are assigned.
  static Expression Constant(Eigen::Index rows, Eigen::Index cols, const T& value) {
    check_shape(rows, cols);
    return Expression(detail::constant(detail::scalar_type<T>, rows, cols, detail::Number::of(value)));
  }
  static Expression Constant(Eigen::Index size, const T& value) {
    return Constant(rows_for(size), cols_for(size), value);
  }
  static Expression Constant(const T& value) { return Constant(fixed<Rows>(), fixed<Cols>(), value); }
  static Expression Zero() { return Constant(T(0)); }
  static Expression Ones() { return Constant(T(1)); }
  static Expression Identity() { return Identity(fixed<Rows>(), fixed<Cols>()); }
  static Expression Zero(Eigen::Index rows, Eigen::Index cols) { return Constant(rows, cols, T(0)); }
  static Expression Zero(Eigen::Index size) { return Constant(size, T(0)); }
  static Expression Ones(Eigen::Index rows, Eigen::Index cols) { return Constant(rows, cols, T(1)); }
  static Expression Ones(Eigen::Index size) { return Constant(size, T(1)); }
  static Expression Identity(Eigen::Index rows, Eigen::Index cols) {
    check_shape(rows, cols);
    return Expression(detail::identity(detail::scalar_type<T>, rows, cols));
  }
  /// @}

  /// @{
  /// As in Eigen. These are computed at once. `std::srand` repeats the random numbers, which are not Eigen's own.
  static Derived Random(Eigen::Index rows, Eigen::Index cols) {
    check_shape(rows, cols);
    return Derived(detail::random_matrix(detail::scalar_type<T>, rows, cols, detail::random_seed()));
  }
  static Derived Random(Eigen::Index size) { return Random(rows_for(size), cols_for(size)); }
  static Derived Random() { return Random(fixed<Rows>(), fixed<Cols>()); }
  static Derived LinSpaced(Eigen::Index size, const T& low, const T& high) {
    check_shape(rows_for(size), cols_for(size));
    const detail::Value column =
        detail::evenly_spaced(detail::scalar_type<T>, size, detail::Number::of(low), detail::Number::of(high));
    return Expression(Cols == 1 ? column : column.transposed());
  }
  static Derived LinSpaced(const T& low, const T& high) { return LinSpaced(fixed<fixed_size>(), low, high); }
  static Derived Unit(Eigen::Index size, Eigen::Index k) {
    Derived unit = Zero(size);
    unit.segment(k, 1).setOnes();
    return unit;
  }
  static Derived Unit(Eigen::Index k) { return Unit(fixed<fixed_size>(), k); }
  static Derived UnitX() { return Unit(0); }
  static Derived UnitY() { return Unit(1); }
  static Derived UnitZ() { return Unit(2); }
  static Derived UnitW() { return Unit(3); }
  /// @}

  /// @{
  /// As in Eigen. Those that take sizes resize the matrix too.
  Derived& setConstant(const T& value) { return static_cast<Derived&>(Base::setConstant(value)); }
  Derived& setZero() { return setConstant(T(0)); }
  Derived& setOnes() { return setConstant(T(1)); }
  Derived& setIdentity() { return static_cast<Derived&>(Base::setIdentity()); }
  Derived& setRandom() { return static_cast<Derived&>(Base::setRandom()); }
  Derived& setRandom(Eigen::Index rows, Eigen::Index cols) { return *this = Random(rows, cols); }
  Derived& setRandom(Eigen::Index size) { return *this = Random(size); }
  Derived& setLinSpaced(Eigen::Index size, const T& low, const T& high) { return *this = LinSpaced(size, low, high); }
  Derived& setLinSpaced(const T& low, const T& high) { return setLinSpaced(this->size(), low, high); }
  Derived& setUnit(Eigen::Index size, Eigen::Index k) { return *this = Unit(size, k); }
  Derived& setUnit(Eigen::Index k) { return setUnit(this->size(), k); }
  Derived& setConstant(Eigen::Index rows, Eigen::Index cols, const T& value) {
    return *this = Constant(rows, cols, value);
  }
  Derived& setConstant(Eigen::Index size, const T& value) { return *this = Constant(size, value); }
  Derived& setZero(Eigen::Index rows, Eigen::Index cols) { return *this = Zero(rows, cols); }
  Derived& setZero(Eigen::Index size) { return *this = Zero(size); }
  Derived& setOnes(Eigen::Index rows, Eigen::Index cols) { return *this = Ones(rows, cols); }
  Derived& setOnes(Eigen::Index size) { return *this = Ones(size); }
  Derived& setIdentity(Eigen::Index rows, Eigen::Index cols) { return *this = Identity(rows, cols); }
  Derived& setConstant(Eigen::NoChange_t /*rows*/, Eigen::Index cols, const T& value) {
    return setConstant(this->rows(), cols, value);
  }
  Derived& setConstant(Eigen::Index rows, Eigen::NoChange_t /*cols*/, const T& value) {
    return setConstant(rows, this->cols(), value);
  }
  Derived& setZero(Eigen::NoChange_t rows, Eigen::Index cols) { return setConstant(rows, cols, T(0)); }
  Derived& setZero(Eigen::Index rows, Eigen::NoChange_t cols) { return setConstant(rows, cols, T(0)); }
  Derived& setOnes(Eigen::NoChange_t rows, Eigen::Index cols) { return setConstant(rows, cols, T(1)); }
  Derived& setOnes(Eigen::Index rows, Eigen::NoChange_t cols) { return setConstant(rows, cols, T(1)); }
  /// @}

  /// @{
  /// As many coefficients as before are kept, in the storage order. Any other number gives zeros.
  void resize(Eigen::Index rows, Eigen::Index cols) {
    if (rows == this->rows() && cols == this->cols()) return;
    const Expression zeros = Zero(rows, cols);
    if (zeros.size() == this->size()) {
      place_.reshape(rows, cols);
    } else {
      *this = zeros;
    }
  }
  void resize(Eigen::Index size) {
    if (size != this->size()) *this = Zero(size);
  }
  void resize(Eigen::NoChange_t /*rows*/, Eigen::Index cols) { resize(this->rows(), cols); }
  void resize(Eigen::Index rows, Eigen::NoChange_t /*cols*/) { resize(rows, this->cols()); }
  template <class X>
  void resizeLike(const Eigen::EigenBase<X>& other) {
    if constexpr (Rows == 1 || Cols == 1) {
      if (other.rows() == 1 || other.cols() == 1) return resize(other.size());
    }
    resize(other.rows(), other.cols());
  }
  /// @}

  /// @{
  /// Keeps the coefficients that both shapes have, and gives zeros for the rest.
  void conservativeResize(Eigen::Index rows, Eigen::Index cols) { conservativeResizeLike(Zero(rows, cols)); }
  void conservativeResize(Eigen::Index size) { conservativeResizeLike(Zero(size)); }
  void conservativeResize(Eigen::NoChange_t /*rows*/, Eigen::Index cols) { conservativeResize(this->rows(), cols); }
  void conservativeResize(Eigen::Index rows, Eigen::NoChange_t /*cols*/) { conservativeResize(rows, this->cols()); }
  /// @}

  /// The same, but takes the shape and the rest from another matrix.
  template <class X>
  void conservativeResizeLike(const Eigen::DenseBase<X>& other) {
    if (other.rows() == this->rows() && other.cols() == this->cols()) return;
    Derived resized = other;
    const Eigen::Index m = std::min(resized.rows(), this->rows());
    const Eigen::Index n = std::min(resized.cols(), this->cols());
    resized.topLeftCorner(m, n) = this->topLeftCorner(m, n);
    *this = std::move(resized);
  }

 private:
  static constexpr Eigen::Index empty_rows = is_fixed ? 0 : std::max(Rows, 0);
  static constexpr Eigen::Index empty_cols = std::max(Cols, 0);

  template <int Size>
  static constexpr Eigen::Index fixed() {
    static_assert(Size != Eigen::Dynamic, "this needs a fixed size; give the sizes as arguments");
    return Size;
  }
  static Eigen::Index rows_for(Eigen::Index size) {
    static_assert(Rows == 1 || Cols == 1, "one size makes a vector; a matrix needs rows and columns");
    return Cols == 1 ? size : 1;
  }
  static Eigen::Index cols_for(Eigen::Index size) { return Cols == 1 ? 1 : size; }

  template <class Other, class OtherKind>
  static std::true_type sibling_of(GpuBase<Other, T, Rows, Cols, OtherKind>*);
  static std::false_type sibling_of(const void*);

  template <class Other, class OtherKind>
  void exchange(GpuBase<Other, T, Rows, Cols, OtherKind>& other) {
    if constexpr (by_rows != GpuBase<Other, T, Rows, Cols, OtherKind>::by_rows) {
      release_host();
      other.release_host();
    }
    detail::Place mine = release();
    place_.take(other.release());
    other.place_.take(std::move(mine));
  }

  detail::Place release() noexcept(!is_fixed) {
    return is_fixed ? detail::Place::anchored(stored(*this), by_rows) : place_.release(empty_rows, empty_cols);
  }

  template <class... Numbers>
  static auto from_numbers(const Numbers&... numbers) {
    if constexpr (is_fixed_array && sizeof...(numbers) == 1) {
      return Constant(numbers...);
    } else if constexpr (fixed_size == int{sizeof...(numbers)}) {
      static_assert(Rows == 1 || Cols == 1, "give a matrix its coefficients as a list of rows, or with <<");
      const T coefficients[] = {numbers...};
      return typename Base::HostPlain(Eigen::Map<const typename Base::HostPlain>(coefficients));
    } else {
      return Zero(numbers...);
    }
  }

  static auto from_rows(std::initializer_list<std::initializer_list<T>> rows) {
    const auto length = [](auto list) { return static_cast<Eigen::Index>(list.size()); };
    const Eigen::Index cols = rows.size() != 0 ? length(*rows.begin()) : empty_cols;
    Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> host(length(rows), cols);
    Eigen::Index i = 0;
    for (const std::initializer_list<T> row : rows) {
      if (length(row) != cols) detail::throw_ragged(i, length(row), cols);
      std::copy(row.begin(), row.end(), host.data() + cols * i++);
    }
    if (Cols == 1 && rows.size() == 1) host.resize(cols, 1);
    return host;
  }

  static void check_shape(Eigen::Index rows, Eigen::Index cols) {
    if ((Rows != Eigen::Dynamic && rows != Rows) || (Cols != Eigen::Dynamic && cols != Cols))
      detail::throw_cannot_assign(rows, cols, Rows, Cols);
  }

  template <class X>
  static detail::Operand checked(const Eigen::DenseBase<X>& source) {
    detail::Operand operand = detail::to_source<Rows, Cols, T>(source);
    check_shape(operand.rows, operand.cols);
    return operand;
  }
  template <class X>
  static detail::Value stored(const Eigen::DenseBase<X>& source) {
    return detail::store(checked(source));
  }

  template <class X>
  static auto densified(const X& source) {
    if constexpr (detail::is_structured<X> && std::is_same_v<T, typename X::Scalar>) {
      return detail::Handle<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::MatrixXpr>(detail::dense_form(source));
    } else if constexpr (detail::is_reflectors<X>) {
      return source.dense();
    } else {
      return Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>(source);
    }
  }
};

}  // namespace eigenlift
