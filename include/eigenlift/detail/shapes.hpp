// The members of a device object that rearrange it, and those of geometry.
#pragma once

#include <type_traits>
#include <utility>

#include "eigenlift/detail/indexing.hpp"
#include "eigenlift/detail/lines.hpp"

namespace eigenlift::detail {

template <class T, int Rows, int Cols, class Kind, Writable How>
class Shapes : public Indexing<T, Rows, Cols, Kind, How> {
  static constexpr Order order = order_for<Rows, Cols, Kind>;
  static constexpr Each line = Rows == 1 && Cols != 1 ? Each::row : Each::column;

  template <Writable Writes = Writable::no>
  auto self() const {
    return Handle<T, Rows, Cols, Kind, Writes>(this->place_);
  }
  auto vector() const {
    static_assert(Rows == 1 || Cols == 1, "this needs a vector; for a matrix, use rowwise() or colwise()");
    return self();
  }

  /// One of the sizes given to `reshaped`.
  template <class Size, class Other>
  Index extent(Size size, Other other) const {
    if constexpr (std::is_same_v<Size, Eigen::AutoSize_t>) {
      return other != 0 ? this->size() / static_cast<Index>(other) : 0;
    } else {
      return static_cast<Index>(size);
    }
  }

  template <Writable Writes, int Reading, class M, class N>
  auto reshaped_to(M rows, N cols) const {
    constexpr bool along_rows = Reading == Eigen::AutoOrder ? (order & row_major) != 0 : Reading == Eigen::RowMajor;
    const auto to = [](const Operand& x, Index m, Index n) {
      return along_rows ? detail::reshaped(transposed(x), n, m).transposed() : detail::reshaped(x, m, n);
    };
    using Eigen::internal::get_fixed_value;
    return assignable<Following<T, get_fixed_value<M>::value, get_fixed_value<N>::value, Kind, order>>(
        to(to_operand(*this), extent(rows, cols), extent(cols, rows)), [to, place = this->place_](const auto& x) {
          Handle<T, Rows, Cols, Kind, Writes> whole(place);
          whole = Handle<T, Rows, Cols, Kind>(to(to_operand(x), whole.rows(), whole.cols()));
        });
  }

  /// The real or imaginary parts.
  template <class X>
  auto parts(Op part, const X& shown) const {
    if constexpr (is_complex<T> && How != Writable::no) {
      return assignable<X>(place_of(shown).read(),
                           [part, place = this->place_](const auto& x) { place.write_parts(part, to_operand(x)); });
    } else {
      return shown;
    }
  }

  /// As in Eigen, zeros stay.
  auto divided_by(RealOf<T> length) const { return (self() / (length > 0 ? length : RealOf<T>(1))).eval(); }

 public:
  using Indexing<T, Rows, Cols, Kind, How>::Indexing;

  template <int Reading = Eigen::ColMajor, class M, class N>
  auto reshaped(M rows, N cols) {
    return reshaped_to<How, Reading>(rows, cols);
  }
  template <int Reading = Eigen::ColMajor, class M, class N>
  auto reshaped(M rows, N cols) const {
    return reshaped_to<Writable::no, Reading>(rows, cols);
  }
  template <int Reading = Eigen::ColMajor>
  auto reshaped() {
    return reshaped<Reading>(this->size(), Eigen::fix<1>);
  }
  template <int Reading = Eigen::ColMajor>
  auto reshaped() const {
    return reshaped<Reading>(this->size(), Eigen::fix<1>);
  }

  auto real() const { return Steps<T, Rows, Cols, Kind>::real(); }
  auto imag() const { return Steps<T, Rows, Cols, Kind>::imag(); }
  auto real() { return parts(Op::real, std::as_const(*this).real()); }
  auto imag() { return parts(Op::imag, std::as_const(*this).imag()); }

  auto reverse() { return reversed(self<How>(), true, true); }
  auto reverse() const { return reversed(self(), true, true); }
  void reverseInPlace() { self<How>() = reverse(); }
  void transposeInPlace() { self<How>() = self().transpose(); }
  void adjointInPlace() { self<How>() = self().adjoint(); }

  /// Exchanges coefficients with another view, or with a host object.
  template <class X>
  void swap(X&& other) {
    const auto mine = self().eval();
    self<How>() = other;
    other = mine;
  }

  /// A view has its shape for good.
  void resize(Index rows, Index cols) const {
    if (rows != this->rows() || cols != this->cols()) throw_cannot_assign(rows, cols, this->rows(), this->cols());
  }
  void resize(Index size) const { Cols == 1 ? resize(size, 1) : resize(1, size); }

  auto normalized() const { return divided_by(this->norm()); }
  auto stableNormalized() const { return divided_by(this->stableNorm()); }
  void normalize() { self<How>() = normalized(); }
  void stableNormalize() { self<How>() = stableNormalized(); }

  auto homogeneous() const { return detail::homogeneous<line>(vector()); }
  auto hnormalized() const { return detail::hnormalized<line>(vector()); }
  template <class X>
  auto cross(const Eigen::MatrixBase<X>& other) const {
    if constexpr (Rows * Cols == 2) {
      return this->derived().cross(other);  // Eigen 5 gives a scalar.
    } else {
      return detail::cross<line>(vector(), other);
    }
  }
};

}  // namespace eigenlift::detail
