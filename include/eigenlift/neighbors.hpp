// Exact nearest neighbors among points, which are the rows of a matrix.
#pragma once

#include "eigenlift/core/distance.hpp"
#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift {

/// A row for each query, with its k neighbors: nearest first, ties by lower index, and NaN last.
template <class T>
struct Neighbors {
  GpuMatrix<Eigen::Index> indices;  ///< Rows of the points.
  GpuMatrix<T> distances;           ///< To those points.
};

namespace detail {

template <class X, class Y>
bool same_object(const X& x, const Y& y) {
  return std::is_same_v<X, Y> && static_cast<const void*>(&x) == static_cast<const void*>(&y);
}

template <class T>
Neighbors<T> to_neighbors(std::pair<Value, Value> found) {
  return {GpuMatrix<Eigen::Index>(std::move(found.first)), GpuMatrix<T>(std::move(found.second))};
}

}  // namespace detail

/// The k rows of `points` nearest to each row of `queries`. The distance matrix is never stored, and host arguments
/// stream through the device if they do not fit it. Throws ShapeError if the columns differ, ArgumentError unless k is
/// from 1 to the number of points, and OutOfMemory if the result and one tile cannot fit.
template <class X, class Y>
auto knn(const Eigen::DenseBase<X>& queries, const Eigen::DenseBase<Y>& points, Eigen::Index k,
         const Metric& metric = Metric::euclidean()) {
  const detail::Operand a = detail::to_operand(queries);
  const detail::Operand b = detail::to_operand(points);
  return detail::to_neighbors<detail::DistanceScalar<X, Y>>(
      detail::nearest_points(a, detail::same_object(queries, points) ? a : b, k, spec_of(metric)));
}

/// The k other rows of X nearest to each of its rows. It leaves out a point's own index, but not its duplicates.
/// Throws as `knn` does, except that k must be less than the number of points.
template <class X>
auto knn_graph(const Eigen::DenseBase<X>& x, Eigen::Index k, const Metric& metric = Metric::euclidean()) {
  return detail::to_neighbors<detail::DistanceScalar<X>>(
      detail::nearest_others(detail::to_operand(x), k, spec_of(metric)));
}

}  // namespace eigenlift
