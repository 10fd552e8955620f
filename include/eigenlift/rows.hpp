// Functions of each row of a matrix, and moving rows by index. An expression is reduced in one pass, and not stored.
#pragma once

#include <type_traits>

#include "eigenlift/gpu_batch.hpp"

namespace eigenlift {
namespace detail {

template <class A>
auto locate_each(Reduction reduction, const Eigen::DenseBase<A>& a) {
  static_assert(has_step<Op::min, typename A::Scalar>,
                "argmin_rows and argmax_rows take float, double, int or Eigen::Index: convert with .cast<T>()");
  return GpuVector<Index>(locate_in_rows(reduction, to_operand(a)));
}

template <class Indices>
decltype(auto) as_indices(const Indices& indices) {
  using Scalar = typename Indices::Scalar;
  static_assert(std::is_integral_v<Scalar> && !std::is_same_v<Scalar, bool>,
                "row indices must be integers: convert them with .cast<Eigen::Index>()");
  if constexpr (std::is_same_v<Scalar, Index>) {
    return indices;
  } else {
    return indices.template cast<Index>();
  }
}

/// Some rows of an A: a vector from a vector.
template <class A>
using RowsOf = GpuMatrix<typename A::Scalar, Dynamic, vector_or_dynamic(A::ColsAtCompileTime)>;

}  // namespace detail

/// The column of each row's least coefficient: the first of equals, and a NaN only if the row has nothing else.
/// Throws ShapeError if the rows are empty.
template <class A>
GpuVector<Eigen::Index> argmin_rows(const Eigen::DenseBase<A>& a) {
  return detail::locate_each(detail::Reduction::min, a);
}

/// The same for the greatest coefficient.
template <class A>
GpuVector<Eigen::Index> argmax_rows(const Eigen::DenseBase<A>& a) {
  return detail::locate_each(detail::Reduction::max, a);
}

/// log Σ exp over each row, with no overflow or underflow on the way. An empty row gives −∞.
template <class A>
auto logsumexp_rows(const Eigen::DenseBase<A>& a) {
  using T = typename A::Scalar;
  static_assert(detail::is_real<T>, "logsumexp_rows takes float or double: convert with .cast<T>()");
  return GpuVector<T>(detail::reduce_each(detail::Each::row, detail::Reduction::logsumexp, detail::to_operand(a)));
}

/// The matrix whose row i is row indices[i] of A. Throws ShapeError unless `indices` is a vector, and ArgumentError if
/// one of them names no row.
template <class A, class Indices>
auto gather_rows(const Eigen::DenseBase<A>& a, const Eigen::DenseBase<Indices>& indices) {
  return detail::RowsOf<A>(
      detail::gather(detail::to_operand(a), detail::to_operand(detail::as_indices(indices.derived()))));
}

/// For an n × k matrix of indices, such as those of `knn`, the n matrices of the k rows of A that they name.
/// Throws ArgumentError if one of them names no row.
template <class A, class Indices>
auto gather_batch(const Eigen::DenseBase<A>& a, const Eigen::DenseBase<Indices>& indices) {
  return GpuBatch<typename A::Scalar>(
      detail::gather_members(detail::to_operand(a), detail::to_operand(detail::as_indices(indices.derived()))),
      indices.rows(), indices.cols());
}

/// The places of a vector's true or non-zero coefficients, ascending. Throws ShapeError unless it is a vector.
template <class Mask>
GpuVector<Eigen::Index> find(const Eigen::DenseBase<Mask>& mask) {
  static_assert(detail::is_storable<typename Mask::Scalar>, "find takes bools: compare the coefficients with 0");
  return GpuVector<Eigen::Index>(detail::true_places(detail::to_operand(mask)));
}

/// The matrix of `rows` rows whose row r is the sum of A's rows of index r. The same call gives the same bits.
/// Throws ShapeError unless each row of A has one index, and ArgumentError if one is negative or not below `rows`.
template <class A, class Indices>
auto scatter_add_rows(const Eigen::DenseBase<A>& a, const Eigen::DenseBase<Indices>& indices, Eigen::Index rows) {
  using T = typename A::Scalar;
  static_assert(detail::is_real<T> || detail::is_complex<T>,
                "scatter_add_rows takes float, double or their std::complex: convert with .cast<T>()");
  return detail::RowsOf<A>(
      detail::scatter_add(detail::to_operand(a), detail::to_operand(detail::as_indices(indices.derived())), rows));
}

}  // namespace eigenlift
