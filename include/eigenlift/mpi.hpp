// Distances to points that are split by rows over the ranks of an MPI communicator. Link eigenlift::mpi.
//
// The functions are collective. A rank's share may have any number of rows, or none, and shares follow one another in
// rank order. An error on one rank throws on all.
#pragma once

#include <functional>

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/errors.hpp"
#include "eigenlift/core/mpi.hpp"
#include "eigenlift/neighbors.hpp"

namespace eigenlift {
namespace detail {

/// The result of `work(team)`. All that can throw, down to an allocation, happens where the other ranks hear of it.
template <class Result, class Work>
Result together(const char* function, MPI_Comm comm, const Work& work) {
  Result result;
  const auto keep = [&](Team& team) { result = work(team); };
  run_together(function, comm, std::cref(keep));
  return result;
}

}  // namespace detail

namespace mpi {

/// The distances from this rank's rows of X (n × d) to every rank's rows of Y: n × the sum of their numbers.
/// Throws ShapeError if any columns differ, ArgumentError if the ranks' metrics or scalar types do, and OutOfMemory if
/// some rank's result and one block cannot fit.
template <class X, class Y>
auto cdist(MPI_Comm comm, const Eigen::DenseBase<X>& x_local, const Eigen::DenseBase<Y>& y_local,
           const Metric& metric = Metric::euclidean(), const Options& options = {}) {
  using Result = GpuMatrix<detail::PointScalar<X, Y>>;
  return detail::together<Result>("mpi::cdist", comm, [&](detail::Team& team) {
    detail::PointArguments points(x_local, y_local, metric);
    return Result(detail::ring_distances(team, points.x, points.y(), points.metric, options));
  });
}

/// The k nearest of all ranks' points to each of this rank's queries, with indices that count through all the shares.
/// They are those that `eigenlift::knn` finds in one process. Throws as `cdist` does, and ArgumentError unless k is the
/// same on every rank, and from 1 to the number of all points.
template <class X, class Y>
auto knn(MPI_Comm comm, const Eigen::DenseBase<X>& queries_local, const Eigen::DenseBase<Y>& points_local,
         Eigen::Index k, const Metric& metric = Metric::euclidean(), const Options& options = {}) {
  using T = detail::PointScalar<X, Y>;
  return detail::together<Neighbors<T>>("mpi::knn", comm, [&](detail::Team& team) {
    detail::PointArguments points(queries_local, points_local, metric);
    return detail::to_neighbors<T>(detail::ring_nearest(team, points.x, points.y(), k, points.metric, options));
  });
}

}  // namespace mpi
}  // namespace eigenlift
