// Many matrices of one shape, for the functions that work on all of them at once.
#pragma once

#include <utility>
#include <vector>

#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift {

/// Equally shaped matrices in one allocation. A batch of one broadcasts against a larger batch.
template <class T>
class GpuBatch {
 public:
  using Scalar = T;  ///< Of the coefficients.

  GpuBatch() = default;

  /// Uploads the matrices. Throws ShapeError unless they have one shape.
  template <class Matrix, class Allocator>
  GpuBatch(const std::vector<Matrix, Allocator>& members)
      : stacked_(
            detail::stack(detail::scalar_type<typename detail::CommonScalar<GpuBatch, Matrix>::type>,
                          static_cast<Eigen::Index>(members.size()),
                          [&](Eigen::Index k) { return detail::to_operand(members[static_cast<std::size_t>(k)]); })),
        size_(static_cast<Eigen::Index>(members.size())),
        rows_(members.empty() ? 0 : members.front().rows()) {}

  /// Adopts a result of the compiled library.
  GpuBatch(detail::Value stacked, Eigen::Index size, Eigen::Index rows)
      : stacked_(std::move(stacked)), size_(size), rows_(rows) {}

  /// @{
  /// A batch is a value, like a GpuMatrix. A move leaves it empty.
  GpuBatch(const GpuBatch&) = default;
  GpuBatch(GpuBatch&& other) noexcept
      : stacked_(std::move(other.stacked_)),
        size_(std::exchange(other.size_, 0)),
        rows_(std::exchange(other.rows_, 0)) {}
  ~GpuBatch() = default;
  GpuBatch& operator=(GpuBatch other) {
    stacked_ = std::move(other.stacked_);
    size_ = other.size_;
    rows_ = other.rows_;
    return *this;
  }
  /// @}

  /// From `count` matrices stacked one below the other. Throws ShapeError unless `count` divides the rows.
  template <class Derived>
  static GpuBatch from_stacked(const Eigen::DenseBase<Derived>& stacked, Eigen::Index count) {
    const Eigen::Index rows = detail::rows_per_member(stacked.rows(), count);
    return GpuBatch(detail::store(detail::to_source<Eigen::Dynamic, Eigen::Dynamic, T>(stacked)), count, rows);
  }

  /// @{
  /// The number of members, and the shape of each.
  Eigen::Index size() const { return size_; }
  Eigen::Index rows() const { return rows_; }
  Eigen::Index cols() const { return stacked_.cols(); }
  /// @}

  /// @{
  /// A device view of one member. Throws ShapeError if there is no such member.
  auto operator[](Eigen::Index k) { return stacked_.middleRows(first_row(k), rows_); }
  auto operator[](Eigen::Index k) const { return stacked_.middleRows(first_row(k), rows_); }
  /// @}

  /// All members, one below the other. It shares the batch's storage, as any copy does.
  GpuMatrix<T> stacked() const { return stacked_; }

  /// Each member's transpose.
  GpuBatch transpose() const { return {detail::transposed_members(operand()), size_, cols()}; }

  /// Each member less the means of its own columns.
  GpuBatch centered() const {
    static_assert(detail::is_real<T> || detail::is_complex<T>, "centered() takes float, double or their std::complex");
    return {detail::centered_members(operand()), size_, rows_};
  }

  /// @{
  /// Member by member. Throws ShapeError unless the members have one shape, and the batches one size or one of them 1.
  friend GpuBatch operator+(const GpuBatch& a, const GpuBatch& b) { return a.combined(detail::Op::add, b); }
  friend GpuBatch operator-(const GpuBatch& a, const GpuBatch& b) { return a.combined(detail::Op::subtract, b); }
  /// @}

  /// @{
  /// Every coefficient.
  friend GpuBatch operator-(const GpuBatch& a) { return a.holding(-a.stacked_); }
  friend GpuBatch operator*(const GpuBatch& a, const T& scalar) { return a.holding(a.stacked_ * scalar); }
  friend GpuBatch operator*(const T& scalar, const GpuBatch& a) { return a * scalar; }
  friend GpuBatch operator/(const GpuBatch& a, const T& scalar) { return a.holding(a.stacked_ / scalar); }
  /// @}

  /// For the compiled library.
  detail::Operand operand() const {
    detail::Operand all = detail::to_operand(stacked_);
    all.rows = rows_;
    all.count = size_;
    all.batched = true;
    return all;
  }

 private:
  template <class X>
  GpuBatch holding(const X& stacked) const {
    return {detail::store(detail::to_operand(stacked)), size_, rows_};
  }
  GpuBatch combined(detail::Op op, const GpuBatch& other) const {
    return {detail::combine_members(op, operand(), other.operand()), size_ == 1 ? other.size_ : size_, rows_};
  }

  Eigen::Index first_row(Eigen::Index k) const {
    detail::check_member(k, size_);
    return k * rows_;
  }

  GpuMatrix<T> stacked_;
  Eigen::Index size_ = 0;
  Eigen::Index rows_ = 0;
};

namespace detail {

template <class T>
Operand to_operand(const GpuBatch<T>& batch) {
  return batch.operand();
}

template <class X>
inline constexpr bool is_batch = false;
template <class T>
inline constexpr bool is_batch<GpuBatch<T>> = true;

/// Enables a function of two arguments that are each a matrix or a batch.
template <class A, class B>
using IfMatricesOrBatches = std::enable_if_t<(is_dense<A> || is_batch<A>)&&(is_dense<B> || is_batch<B>), int>;

/// The result of such a function, whose members have `rows` rows: a batch if either argument is one.
template <class T, class A, class B>
auto matrix_or_batch(Value result, const Operand& a, const Operand& b, Index rows) {
  if constexpr (is_batch<A> || is_batch<B>) {
    return GpuBatch<T>(std::move(result), a.count == 1 ? b.count : a.count, rows);
  } else {
    return GpuMatrix<T>(std::move(result));
  }
}

}  // namespace detail
}  // namespace eigenlift
