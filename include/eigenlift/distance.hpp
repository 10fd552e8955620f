// Distances between points, which are the rows of a matrix.
#pragma once

#include "eigenlift/core/distance.hpp"
#include "eigenlift/gpu_batch.hpp"

namespace eigenlift {

/// The n × m distances between the rows of X (n × d) and of Y (m × d): a GpuMatrix, or a GpuBatch if either is one.
/// Throws ShapeError if the columns or batch sizes differ, and OutOfMemory if the result cannot fit.
template <class X, class Y, detail::IfMatricesOrBatches<X, Y> = 0>
auto cdist(const X& x, const Y& y, const Metric& metric = Metric::euclidean()) {
  using T = detail::DistanceScalar<X, Y>;
  const detail::Operand a = detail::to_operand(x);
  const detail::Operand b = detail::to_operand(y);
  const bool same = std::is_same_v<X, Y> && static_cast<const void*>(&x) == static_cast<const void*>(&y);
  return detail::matrix_or_batch<T, X, Y>(detail::cross_distances(a, same ? a : b, spec_of(metric)), a, b, a.rows);
}

/// The n(n − 1)/2 distances between the rows of X, in SciPy's order: (0, 1), (0, 2) … (1, 2) …
/// Throws OutOfMemory if the result cannot fit.
template <class X>
auto pdist(const Eigen::DenseBase<X>& x, const Metric& metric = Metric::euclidean()) {
  return GpuVector<detail::DistanceScalar<X>>(detail::condensed_distances(detail::to_operand(x), spec_of(metric)));
}

/// The symmetric matrix, zero on its diagonal, that holds a result of `pdist`. An empty vector gives the 1 × 1 zero.
/// Throws ShapeError unless it is given a vector of length n(n − 1)/2.
template <class X>
auto squareform(const Eigen::DenseBase<X>& condensed) {
  return GpuMatrix<detail::DistanceScalar<X>>(detail::expand_condensed(detail::to_operand(condensed)));
}

/// The entries above the diagonal, in the order of `pdist`. Throws ShapeError unless the matrix is square, and with
/// checks on, ArgumentError unless it is symmetric with a zero diagonal.
template <class X>
auto squareform_inverse(const Eigen::DenseBase<X>& square, Checks checks = Checks::on) {
  return GpuVector<detail::DistanceScalar<X>>(detail::condense_square(detail::to_operand(square), checks));
}

}  // namespace eigenlift
