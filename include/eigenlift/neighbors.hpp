// Exact searches for neighbors among points, which are the rows of a matrix.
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

/// A list of neighbors for each query, in that same order. Those of query i are from `offsets(i)` to just before
/// `offsets(i + 1)`.
template <class T>
struct NeighborLists {
  GpuVector<Eigen::Index> offsets;  ///< One more than there are queries.
  GpuVector<Eigen::Index> indices;  ///< Rows of the points.
  GpuVector<T> distances;           ///< To those points.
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

template <class T>
NeighborLists<T> to_lists(ListValues found) {
  return {GpuVector<Eigen::Index>(std::move(found.offsets)), GpuVector<Eigen::Index>(std::move(found.indices)),
          GpuVector<T>(std::move(found.distances))};
}

}  // namespace detail

/// The k least entries of each row of A, with their columns, in the order of Neighbors. A may be lazy.
/// Throws ArgumentError unless k is from 1 to the number of columns.
template <class A>
auto smallest_rows(const Eigen::DenseBase<A>& a, Eigen::Index k) {
  return detail::to_neighbors<detail::DistanceScalar<A>>(detail::least_in_rows(detail::to_operand(a), k));
}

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

/// The rows of `points` at a distance of at most `radius` from each row of `queries`. Throws ShapeError if the columns
/// differ, ArgumentError if the radius is NaN or negative, and OutOfMemory, with their length, if the lists cannot fit.
template <class X, class Y>
auto radius_neighbors(const Eigen::DenseBase<X>& queries, const Eigen::DenseBase<Y>& points,
                      detail::DistanceScalar<X, Y> radius, const Metric& metric = Metric::euclidean()) {
  const detail::Operand a = detail::to_operand(queries);
  const detail::Operand b = detail::to_operand(points);
  return detail::to_lists<decltype(radius)>(
      detail::points_within(a, detail::same_object(queries, points) ? a : b, radius, spec_of(metric)));
}

/// The same within X. It leaves out a point's own index, but not its duplicates.
template <class X>
auto radius_graph(const Eigen::DenseBase<X>& x, detail::DistanceScalar<X> radius,
                  const Metric& metric = Metric::euclidean()) {
  return detail::to_lists<decltype(radius)>(detail::others_within(detail::to_operand(x), radius, spec_of(metric)));
}

/// Points that are prepared once for many searches. Each answer is what sorting `cdist(queries, points,
/// metric.direct())` gives. It stays in the context that made it, and threads may search it at once. Copies are cheap,
/// and `add` changes only one. Each member that takes a matrix throws ShapeError if that has other than `dimensions()`
/// columns.
template <class T>
class NeighborIndex {
 public:
  /// Copies the points. Any V or VI that the metric lacks is estimated from them, once.
  template <class X>
  explicit NeighborIndex(const Eigen::DenseBase<X>& points, const Metric& metric = Metric::euclidean())
      : index_(detail::make_index(operand(points), spec_of(metric))) {}

  /// A move copies too, so that no index is ever without its points.
  NeighborIndex(const NeighborIndex&) = default;
  /// The same.
  NeighborIndex& operator=(const NeighborIndex&) = default;
  ~NeighborIndex() = default;

  /// The number of points.
  Eigen::Index size() const { return detail::size_of(*index_); }
  /// The number of their coordinates.
  Eigen::Index dimensions() const { return detail::dimensions_of(*index_); }

  /// The k nearest points of each query. Throws ArgumentError unless k is from 1 to `size()`.
  template <class X>
  Neighbors<T> knn(const Eigen::DenseBase<X>& queries, Eigen::Index k) const {
    return detail::to_neighbors<T>(detail::nearest_points(*index_, operand(queries), k, std::nullopt));
  }

  /// The k nearest of those within `max_distance`. Places left over hold −1 and infinity, so k may exceed `size()`.
  template <class X>
  Neighbors<T> knn(const Eigen::DenseBase<X>& queries, Eigen::Index k, T max_distance) const {
    return detail::to_neighbors<T>(detail::nearest_points(*index_, operand(queries), k, max_distance));
  }

  /// Every point at a distance of at most r from each query. Throws as `radius_neighbors` does.
  template <class X>
  NeighborLists<T> radius(const Eigen::DenseBase<X>& queries, T r) const {
    return detail::to_lists<T>(detail::points_within(*index_, operand(queries), r));
  }

  /// The lengths of those lists.
  template <class X>
  GpuVector<Eigen::Index> count(const Eigen::DenseBase<X>& queries, T r) const {
    return GpuVector<Eigen::Index>(detail::count_points_within(*index_, operand(queries), r));
  }

  /// Adds points, which are numbered from `size()` on. If it throws, the index is as it was.
  template <class X>
  void add(const Eigen::DenseBase<X>& points) {
    index_ = detail::extend_index(*index_, operand(points));
  }

 private:
  template <class X>
  static detail::Operand operand(const Eigen::DenseBase<X>& points) {
    static_assert(std::is_same_v<detail::DistanceScalar<X>, T>,
                  "eigenlift: the points must have the index's scalar type; convert them with .cast<T>()");
    return detail::to_operand(points);
  }

  detail::IndexHandle index_;
};

/// An index takes the scalar type of its points.
template <class X, class... Rest>
NeighborIndex(const Eigen::DenseBase<X>&, const Rest&...) -> NeighborIndex<detail::DistanceScalar<X>>;

}  // namespace eigenlift
