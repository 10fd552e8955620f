// A matrix on the device that behaves like one of Eigen's.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/errors.hpp"
#include "eigenlift/detail/handle.hpp"
#include "eigenlift/detail/operators.hpp"

namespace eigenlift {

/// A matrix in the memory of a context's device. Rows and Cols are each Eigen::Dynamic or 1. As in Eigen, Options says
/// whether its coefficients lie by columns or by rows on the host. The device's memory is column-major either way.
///
/// It is a value: a copy shares storage until either is written. It is also a dense Eigen expression, so assigning
/// it to a host matrix is one download, and any read-only operation without a device form runs on a host mirror.
template <class T, int Rows, int Cols, int Options>
class GpuMatrix
    : public detail::Handle<T, Rows, Cols, detail::MatrixKind<Rows, Cols, Options>, detail::Writable::fully> {
  static_assert(Rows == detail::vector_or_dynamic(Rows) && Cols == detail::vector_or_dynamic(Cols),
                "each of a GpuMatrix's Rows and Cols is Eigen::Dynamic or 1");
  using Base = detail::Handle<T, Rows, Cols, detail::MatrixKind<Rows, Cols, Options>, detail::Writable::fully>;
  using Expression = detail::Handle<T, Rows, Cols, detail::MatrixKind<Rows, Cols, Options>>;
  using Base::place_;
  template <class, int, int, int>
  friend class GpuMatrix;

  /// Eigen keeps a 1 × 1 matrix within the object, so moves and swaps copy it, and its views stay.
  static constexpr bool is_fixed = Rows == 1 && Cols == 1;
  static constexpr bool by_rows = Base::IsRowMajor;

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
  GpuMatrix() noexcept(!is_fixed) : Base(detail::Place(detail::scalar_type<T>, empty_rows, empty_cols, by_rows)) {
    if constexpr (is_fixed) *this = Zero(1, 1);
  }

  /// A matrix of zeros.
  GpuMatrix(Eigen::Index rows, Eigen::Index cols) : GpuMatrix(Zero(rows, cols)) {}
  /// A vector of this many zeros, or as in Eigen, a 1 × 1 matrix of this coefficient.
  explicit GpuMatrix(std::conditional_t<is_fixed, T, Eigen::Index> size) : GpuMatrix(from_number(size)) {}

  /// Uploads a list of rows, as in `{{1, 2}, {3, 4}}`. A column may also be given as one list.
  /// Throws ShapeError if the rows differ in length, or a vector cannot take their shape.
  explicit GpuMatrix(std::initializer_list<std::initializer_list<T>> rows) : GpuMatrix(from_rows(rows)) {}

  /// Uploads a host expression, or evaluates a device one. Throws ShapeError if a vector cannot take its shape.
  template <class Derived>
  GpuMatrix(const Eigen::DenseBase<Derived>& source) : GpuMatrix(stored(source)) {}

  /// Takes the dense form of a triangular view, a diagonal or a permutation.
  template <class Derived, std::enable_if_t<!detail::is_dense<Derived>, int> = 0>
  GpuMatrix(const Eigen::EigenBase<Derived>& source) : GpuMatrix(densified(source.derived())) {}

  /// Adopts a result of the compiled library.
  explicit GpuMatrix(detail::Value result) : Base(detail::Place::anchored(std::move(result), by_rows)) {}

  /// @{
  /// Copies and assignments take the shape of their source. A move takes its blocks along, and leaves it empty.
  GpuMatrix(const GpuMatrix& other) : GpuMatrix(stored(other)) {}
  GpuMatrix(GpuMatrix&& other) noexcept(!is_fixed) : Base(other.release()) {}
  ~GpuMatrix() = default;

  GpuMatrix& operator=(const GpuMatrix& other) {
    if (this != &other) place_.assign(checked(other));
    return *this;
  }
  GpuMatrix& operator=(GpuMatrix&& other) {  // NOLINT(performance-noexcept-move-constructor)
    if (this == &other) return *this;
    if (place_.keeps_pointers_for(other.place_.window())) {
      *this = std::as_const(other);
      other.release();
    } else {
      place_.take(other.release());
    }
    return *this;
  }
  template <class Derived>
  GpuMatrix& operator=(const Eigen::DenseBase<Derived>& source) {
    place_.assign(checked(source));
    return *this;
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
  detail::CommaInitializer<GpuMatrix> operator<<(const X& first) {
    return {*this, first};
  }

  /// @{
  /// As in Eigen, on the device. They throw ShapeError for a shape that does not fit.
  template <class X>
  GpuMatrix& operator+=(const X& other) {
    Base::operator+=(other);
    return *this;
  }
  template <class X>
  GpuMatrix& operator-=(const X& other) {
    Base::operator-=(other);
    return *this;
  }
  template <class X>
  GpuMatrix& operator*=(const X& other) {
    if constexpr (detail::is_eigen<X>) {
      *this = *this * other;
    } else {
      Base::operator*=(other);
    }
    return *this;
  }
  template <class X>
  GpuMatrix& operator/=(const X& other) {
    Base::operator/=(other);
    return *this;
  }
  GpuMatrix& noalias() { return *this; }
  /// @}

  /// Exchanges storage, and with it the blocks and pointers.
  template <int OtherOptions>
  void swap(GpuMatrix<T, Rows, Cols, OtherOptions>& other) noexcept(!is_fixed && OtherOptions == Options) {
    if constexpr (is_fixed) {
      const GpuMatrix mine = *this;
      *this = other;
      other = mine;
    } else {
      if constexpr (by_rows != GpuMatrix<T, Rows, Cols, OtherOptions>::by_rows) {
        release_host();
        other.release_host();
      }
      detail::Place mine = release();
      place_.take(other.release());
      other.place_.take(std::move(mine));
    }
  }

  /// @{
  /// As in Eigen. These are expressions, and take no memory until they are assigned.
  static Expression Constant(Eigen::Index rows, Eigen::Index cols, const T& value) {
    check_shape(rows, cols);
    return Expression(detail::constant(detail::scalar_type<T>, rows, cols, detail::Number::of(value)));
  }
  static Expression Constant(Eigen::Index size, const T& value) {
    static_assert(Rows == 1 || Cols == 1, "one size makes a vector; a matrix needs rows and columns");
    return Cols == 1 ? Constant(size, 1, value) : Constant(1, size, value);
  }
  static Expression Zero(Eigen::Index rows, Eigen::Index cols) { return Constant(rows, cols, T(0)); }
  static Expression Zero(Eigen::Index size) { return Constant(size, T(0)); }
  static Expression Ones(Eigen::Index rows, Eigen::Index cols) { return Constant(rows, cols, T(1)); }
  static Expression Ones(Eigen::Index size) { return Constant(size, T(1)); }
  static Expression Identity(Eigen::Index rows, Eigen::Index cols) {
    check_shape(rows, cols);
    return Expression(detail::identity(detail::scalar_type<T>, rows, cols));
  }
  /// @}

  using Base::setConstant;
  using Base::setIdentity;
  using Base::setOnes;
  using Base::setZero;
  /// @{
  /// As in Eigen, these resize the matrix too.
  GpuMatrix& setConstant(Eigen::Index rows, Eigen::Index cols, const T& value) {
    return *this = Constant(rows, cols, value);
  }
  GpuMatrix& setConstant(Eigen::Index size, const T& value) { return *this = Constant(size, value); }
  GpuMatrix& setZero(Eigen::Index rows, Eigen::Index cols) { return *this = Zero(rows, cols); }
  GpuMatrix& setZero(Eigen::Index size) { return *this = Zero(size); }
  GpuMatrix& setOnes(Eigen::Index rows, Eigen::Index cols) { return *this = Ones(rows, cols); }
  GpuMatrix& setOnes(Eigen::Index size) { return *this = Ones(size); }
  GpuMatrix& setIdentity(Eigen::Index rows, Eigen::Index cols) { return *this = Identity(rows, cols); }
  GpuMatrix& setConstant(Eigen::NoChange_t /*rows*/, Eigen::Index cols, const T& value) {
    return setConstant(this->rows(), cols, value);
  }
  GpuMatrix& setConstant(Eigen::Index rows, Eigen::NoChange_t /*cols*/, const T& value) {
    return setConstant(rows, this->cols(), value);
  }
  GpuMatrix& setZero(Eigen::NoChange_t rows, Eigen::Index cols) { return setConstant(rows, cols, T(0)); }
  GpuMatrix& setZero(Eigen::Index rows, Eigen::NoChange_t cols) { return setConstant(rows, cols, T(0)); }
  GpuMatrix& setOnes(Eigen::NoChange_t rows, Eigen::Index cols) { return setConstant(rows, cols, T(1)); }
  GpuMatrix& setOnes(Eigen::Index rows, Eigen::NoChange_t cols) { return setConstant(rows, cols, T(1)); }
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
  /// @}

  /// @{
  /// Keeps the coefficients that both shapes have, and gives zeros for the rest.
  void conservativeResize(Eigen::Index rows, Eigen::Index cols) {
    if (rows == this->rows() && cols == this->cols()) return;
    GpuMatrix resized(rows, cols);
    const Eigen::Index m = std::min(rows, this->rows());
    const Eigen::Index n = std::min(cols, this->cols());
    resized.topLeftCorner(m, n) = this->topLeftCorner(m, n);
    *this = std::move(resized);
  }
  void conservativeResize(Eigen::Index size) {
    static_assert(Rows == 1 || Cols == 1, "one size makes a vector; a matrix needs rows and columns");
    Cols == 1 ? conservativeResize(size, 1) : conservativeResize(1, size);
  }
  void conservativeResize(Eigen::NoChange_t /*rows*/, Eigen::Index cols) { conservativeResize(this->rows(), cols); }
  void conservativeResize(Eigen::Index rows, Eigen::NoChange_t /*cols*/) { conservativeResize(rows, this->cols()); }
  /// @}

 private:
  static constexpr Eigen::Index empty_rows = Rows == 1 && Cols != 1 ? 1 : 0;
  static constexpr Eigen::Index empty_cols = Cols == 1 ? 1 : 0;

  detail::Place release() noexcept(!is_fixed) {
    return is_fixed ? detail::Place::anchored(stored(*this), by_rows) : place_.release(empty_rows, empty_cols);
  }

  template <class Number>
  static Expression from_number(const Number& number) {
    if constexpr (is_fixed) {
      return Constant(1, 1, number);
    } else {
      return Zero(number);
    }
  }

  static auto from_rows(std::initializer_list<std::initializer_list<T>> rows) {
    const auto length = [](auto list) { return static_cast<Eigen::Index>(list.size()); };
    const Eigen::Index cols = rows.size() != 0 ? length(*rows.begin()) : Cols == 1 ? 1 : 0;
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
    if ((Rows == 1 && rows != 1) || (Cols == 1 && cols != 1)) detail::throw_cannot_assign(rows, cols, Rows, Cols);
  }

  template <class Derived>
  static detail::Operand checked(const Eigen::DenseBase<Derived>& source) {
    detail::Operand operand = detail::to_source<Rows, Cols, T>(source);
    check_shape(operand.rows, operand.cols);
    return operand;
  }
  template <class Derived>
  static detail::Value stored(const Eigen::DenseBase<Derived>& source) {
    return detail::store(checked(source));
  }

  template <class X>
  static auto densified(const X& source) {
    if constexpr (detail::is_structured<X> && std::is_same_v<T, typename X::Scalar>) {
      return detail::Handle<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::MatrixXpr>(detail::dense_form(source));
    } else {
      return typename Base::PlainObject(source);
    }
  }
};

#undef EIGENLIFT_ACCESSORS
#undef EIGENLIFT_ACCESSOR

/// A column on the device.
template <class T>
using GpuVector = GpuMatrix<T, Eigen::Dynamic, 1>;
/// A row on the device.
template <class T>
using GpuRowVector = GpuMatrix<T, 1, Eigen::Dynamic>;

}  // namespace eigenlift
