// Exact searches for neighbors among points, which are the rows of a matrix.
#pragma once

#include "eigenlift/core/distance.hpp"
#include "eigenlift/detail/points.hpp"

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
  detail::PointArguments sides(queries, points, metric);
  return detail::to_neighbors<detail::PointScalar<X, Y>>(detail::nearest_points(sides.x, sides.y(), k, sides.metric));
}

/// The k other rows of X nearest to each of its rows. It leaves out a point's own index, but not its duplicates.
/// Throws as `knn` does, except that k must be less than the number of points.
template <class X>
auto knn_graph(const Eigen::DenseBase<X>& x, Eigen::Index k, const Metric& metric = Metric::euclidean()) {
  const detail::PointArguments points(x, x, metric);
  return detail::to_neighbors<detail::PointScalar<X>>(detail::nearest_others(points.x, k, points.metric));
}

/// The rows of `points` at a distance of at most `radius` from each row of `queries`. Throws ShapeError if the columns
/// differ, ArgumentError if the radius is NaN or negative where no distance is, and OutOfMemory, with their length, if
/// the lists cannot fit.
template <class X, class Y>
auto radius_neighbors(const Eigen::DenseBase<X>& queries, const Eigen::DenseBase<Y>& points,
                      detail::PointScalar<X, Y> radius, const Metric& metric = Metric::euclidean()) {
  detail::PointArguments sides(queries, points, metric);
  return detail::to_lists<decltype(radius)>(detail::points_within(sides.x, sides.y(), radius, sides.metric));
}

/// The same within X. It leaves out a point's own index, but not its duplicates.
template <class X>
auto radius_graph(const Eigen::DenseBase<X>& x, detail::PointScalar<X> radius,
                  const Metric& metric = Metric::euclidean()) {
  const detail::PointArguments points(x, x, metric);
  return detail::to_lists<decltype(radius)>(detail::others_within(points.x, radius, points.metric));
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
  explicit NeighborIndex(const Eigen::DenseBase<X>& points, const Metric& metric = Metric::euclidean()) {
    check_scalar<X>();
    const detail::PointArguments own(points, points, metric);
    index_ = detail::make_index(own.x, own.metric);
    packed_bits_ = own.metric.packed_bits;
  }

  /// A move copies too, so that no index is ever without its points.
  NeighborIndex(const NeighborIndex&) = default;
  /// The same.
  NeighborIndex& operator=(const NeighborIndex&) = default;
  ~NeighborIndex() = default;

  /// The number of points.
  Eigen::Index size() const { return detail::size_of(*index_); }
  /// The number of their coordinates.
  Eigen::Index dimensions() const { return packed_bits_ > 0 ? packed_bits_ : detail::dimensions_of(*index_); }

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
  static void check_scalar() {
    static_assert(std::is_same_v<detail::PointScalar<X>, T>,
                  "eigenlift: the points must have the index's scalar type; convert them with .cast<T>()");
  }

  template <class X>
  detail::Operand operand(const Eigen::DenseBase<X>& points) const {
    check_scalar<X>();
    if (packed_bits_ == 0) return detail::to_points(points);
    if constexpr (detail::is_bits<X>) {
      if (points.cols() == packed_bits_) return detail::words_of(detail::to_points(points));
    }
    detail::throw_bad_shape("NeighborIndex", points.rows(), points.cols(),
                            "bits() of as many bytes as the index's points");
  }

  detail::IndexHandle index_;
  Eigen::Index packed_bits_ = 0;
};

/// An index takes the scalar type of its points.
template <class X, class... Rest>
NeighborIndex(const Eigen::DenseBase<X>&, const Rest&...) -> NeighborIndex<detail::PointScalar<X>>;

}  // namespace eigenlift
