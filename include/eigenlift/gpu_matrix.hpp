// A matrix on the device that behaves like one of Eigen's.
#pragma once

#include <utility>

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/errors.hpp"
#include "eigenlift/detail/handle.hpp"
#include "eigenlift/detail/operators.hpp"

namespace eigenlift {

/// A column-major matrix in the memory of a context's device. Rows and Cols are each Eigen::Dynamic or 1.
///
/// It is a value: a copy shares storage until either is written. It is also a dense Eigen expression, so assigning
/// it to a host matrix is one download, and any read-only operation without a device form runs on a host mirror.
template <class T, int Rows, int Cols>
class GpuMatrix : public detail::Handle<T, Rows, Cols, Eigen::MatrixXpr, true> {
  static_assert(Rows == detail::vector_or_dynamic(Rows) && Cols == detail::vector_or_dynamic(Cols),
                "each of a GpuMatrix's Rows and Cols is Eigen::Dynamic or 1");
  using Base = detail::Handle<T, Rows, Cols, Eigen::MatrixXpr, true>;
  using Expression = detail::Handle<T, Rows, Cols, Eigen::MatrixXpr>;
  using Base::place_;

 public:
  GpuMatrix() noexcept(Rows != 1 || Cols != 1) : Base(nothing()) {
    if constexpr (Rows == 1 && Cols == 1) *this = Zero(1, 1);
  }

  /// A matrix or vector of zeros.
  GpuMatrix(Eigen::Index rows, Eigen::Index cols) : GpuMatrix(Zero(rows, cols)) {}
  explicit GpuMatrix(Eigen::Index size) : GpuMatrix(Zero(size)) {}

  /// Uploads a host expression, or evaluates a device one. Throws ShapeError if a vector cannot take its shape.
  template <class Derived>
  GpuMatrix(const Eigen::DenseBase<Derived>& source) : Base(stored(source)) {}

  /// Takes the dense form of a triangular view, a diagonal or a permutation.
  template <class Derived, std::enable_if_t<!detail::is_dense<Derived>, int> = 0>
  GpuMatrix(const Eigen::EigenBase<Derived>& source) : GpuMatrix(typename Base::PlainObject(source.derived())) {}

  /// Adopts a result of the compiled library.
  explicit GpuMatrix(detail::Value result) : Base(std::move(result)) {}

  GpuMatrix(const GpuMatrix& other) : Base(stored(other)) {}
  GpuMatrix(GpuMatrix&& other) noexcept : Base(std::exchange(other.place_, nothing())) {}
  ~GpuMatrix() = default;

  GpuMatrix& operator=(const GpuMatrix& other) {
    if (this != &other) place_.replace(stored(other));
    return *this;
  }
  GpuMatrix& operator=(GpuMatrix&& other) {  // NOLINT(performance-noexcept-move-constructor): it may allocate a slot.
    if (this != &other) place_.replace(std::exchange(other.place_, nothing()).read());
    return *this;
  }
  template <class Derived>
  GpuMatrix& operator=(const Eigen::DenseBase<Derived>& source) {
    place_.replace(stored(source));
    return *this;
  }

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

  /// Exchanges storage, and with it the views.
  void swap(GpuMatrix& other) noexcept { std::swap(place_, other.place_); }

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
    GpuMatrix identity(rows, cols);
    identity.diagonal().setOnes();
    return Expression(identity.place_);
  }

  using Base::setConstant;
  using Base::setIdentity;
  using Base::setOnes;
  using Base::setZero;
  GpuMatrix& setConstant(Eigen::Index rows, Eigen::Index cols, const T& value) {
    return *this = Constant(rows, cols, value);
  }
  GpuMatrix& setConstant(Eigen::Index size, const T& value) { return *this = Constant(size, value); }
  GpuMatrix& setZero(Eigen::Index rows, Eigen::Index cols) { return *this = Zero(rows, cols); }
  GpuMatrix& setZero(Eigen::Index size) { return *this = Zero(size); }
  GpuMatrix& setOnes(Eigen::Index rows, Eigen::Index cols) { return *this = Ones(rows, cols); }
  GpuMatrix& setOnes(Eigen::Index size) { return *this = Ones(size); }
  GpuMatrix& setIdentity(Eigen::Index rows, Eigen::Index cols) { return *this = Identity(rows, cols); }

  /// A new shape gives zeros; the present one keeps the coefficients.
  void resize(Eigen::Index rows, Eigen::Index cols) {
    if (rows != this->rows() || cols != this->cols()) *this = Zero(rows, cols);
  }
  void resize(Eigen::Index size) {
    if (size != this->size()) *this = Zero(size);
  }

 private:
  static detail::Place nothing() noexcept {
    return {detail::scalar_type<T>, Rows == 1 && Cols != 1 ? 1 : 0, Cols == 1 ? 1 : 0};
  }

  static void check_shape(Eigen::Index rows, Eigen::Index cols) {
    if ((Rows == 1 && rows != 1) || (Cols == 1 && cols != 1)) detail::throw_cannot_assign(rows, cols, Rows, Cols);
  }

  template <class Derived>
  static detail::Value stored(const Eigen::DenseBase<Derived>& source) {
    const detail::Operand operand = detail::to_source<Rows, Cols, T>(source);
    check_shape(operand.rows, operand.cols);
    return detail::store(operand);
  }
};

template <class T>
using GpuVector = GpuMatrix<T, Eigen::Dynamic, 1>;
template <class T>
using GpuRowVector = GpuMatrix<T, 1, Eigen::Dynamic>;

}  // namespace eigenlift
