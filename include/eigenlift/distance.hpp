// Distances between points, which are the rows of a matrix.
#pragma once

#include "eigenlift/core/distance.hpp"
#include "eigenlift/custom_metric.hpp"
#include "eigenlift/detail/points.hpp"
#include "eigenlift/neighbors.hpp"

namespace eigenlift {
namespace detail {

template <class T, int Rows, int Cols, class Kind, Writable How>
std::bool_constant<How != Writable::no> writes_through(Handle<T, Rows, Cols, Kind, How>*);
std::false_type writes_through(const void*);

/// Calls `write` with the Destination of a writable Eigen object. One that has no strides is filled through a copy.
template <class Out, class Write>
void write_into(Out& out, const Write& write) {
  using X = std::remove_const_t<Out>;
  if constexpr (is_on_device<X>) {
    static_assert(decltype(writes_through(&out))::value, "the destination must be writable");
    write(place_of(out));
  } else {
    using Derived = std::decay_t<decltype(out.derived())>;
    static_assert((Derived::Flags & Eigen::LvalueBit) != 0 && !(std::is_const_v<Out> && is_resizable<X>),
                  "the destination must be writable");
    if constexpr (is_strided<Derived>) {
      write(view_of(out.derived()));
    } else {
      typename Derived::PlainObject copy;
      copy.resize(out.rows(), out.cols());
      write(view_of(copy));
      out.const_cast_derived() = copy;
    }
  }
}

}  // namespace detail

/// The n × m distances between the rows of X (n × d) and of Y (m × d): a GpuMatrix, or a GpuBatch if either is one.
/// Throws ShapeError if the columns or batch sizes differ, and OutOfMemory if the result cannot fit.
template <class X, class Y, detail::IfMatricesOrBatches<X, Y> = 0>
auto cdist(const X& x, const Y& y, const Metric& metric = Metric::euclidean()) {
  detail::PointArguments points(x, y, metric);
  return detail::matrix_or_batch<detail::PointScalar<X, Y>, X, Y>(
      detail::cross_distances(points.x, points.y(), points.metric), points.x, points.y(), points.x.rows);
}

/// `cdist(x, y, metric)` as an expression that is never stored. Coefficient-wise steps, broadcasts, transposes and
/// blocks keep it so; products and reductions consume it in memory that grows with n + m. It holds the points' present
/// values. Throws ShapeError if the columns differ, and NumericalError if V or VI cannot be estimated.
template <class X, class Y>
auto lazy_cdist(const Eigen::DenseBase<X>& x, const Eigen::DenseBase<Y>& y,
                const Metric& metric = Metric::euclidean()) {
  using Expression = detail::Handle<detail::PointScalar<X, Y>, Eigen::Dynamic, Eigen::Dynamic, Eigen::MatrixXpr>;
  detail::PointArguments points(x, y, metric);
  return Expression(detail::lazy_distances(points.x, points.y(), points.metric));
}

/// The distance from each row of X to the same row of Y. Throws ShapeError unless they have one shape.
template <class X, class Y>
auto paired_distances(const Eigen::DenseBase<X>& x, const Eigen::DenseBase<Y>& y,
                      const Metric& metric = Metric::euclidean()) {
  detail::PointArguments points(x, y, metric);
  return GpuVector<detail::PointScalar<X, Y>>(detail::paired_distances(points.x, points.y(), points.metric));
}

/// A row for each point of X, and of Y.
template <class T>
struct Gradients {
  GpuMatrix<T> dX;  ///< With respect to X.
  GpuMatrix<T> dY;  ///< With respect to Y.
};

/// The gradients of Σ W(i, j) d(xᵢ, yⱼ), with the n × m matrix W held fixed. W may be lazy, and memory grows with n +
/// m. A pair at which the distance has no derivative contributes 0. Throws ShapeError, and ArgumentError unless the
/// metric is of the Minkowski family, `cosine` or custom.
template <class X, class Y, class W>
auto cdist_gradient(const Eigen::DenseBase<X>& x, const Eigen::DenseBase<Y>& y, const Eigen::DenseBase<W>& w,
                    const Metric& metric = Metric::euclidean()) {
  using T = detail::DistanceScalar<X, Y, W>;
  auto [dx, dy] =
      detail::distance_gradients(detail::to_operand(x), detail::to_operand(y), detail::to_operand(w), spec_of(metric));
  return Gradients<T>{GpuMatrix<T>(std::move(dx)), GpuMatrix<T>(std::move(dy))};
}

/// The n(n − 1)/2 distances between the rows of X, in SciPy's order: (0, 1), (0, 2) … (1, 2) …
/// Throws OutOfMemory if the result cannot fit.
template <class X>
auto pdist(const Eigen::DenseBase<X>& x, const Metric& metric = Metric::euclidean()) {
  const detail::PointArguments points(x, x, metric);
  return GpuVector<detail::PointScalar<X>>(detail::condensed_distances(points.x, points.metric));
}

/// Writes `cdist(x, y, metric.direct())` into `out`, a writable n × m Eigen object, tile by tile: neither the points
/// nor the result need fit the device. Before it writes anything it throws ShapeError if a shape is wrong,
/// ArgumentError if `out` is host memory that overlaps x or y, and OutOfMemory if the memory limit has no room for one
/// tile.
template <class Out, class X, class Y>
void cdist_into(Out&& out, const Eigen::DenseBase<X>& x, const Eigen::DenseBase<Y>& y,
                const Metric& metric = Metric::euclidean(), const Progress& progress = {}) {
  static_assert(detail::is_real<detail::DistanceScalar<GpuMatrix<detail::PointScalar<X, Y>>, std::decay_t<Out>>>);
  detail::PointArguments points(x, y, metric);
  detail::write_into(out, [&](const detail::Destination& destination) {
    detail::stream_cross_distances(destination, points.x, points.y(), points.metric, progress);
  });
}

/// The same for `pdist`, into a row or column vector of n(n − 1)/2 entries.
template <class Out, class X>
void pdist_into(Out&& out, const Eigen::DenseBase<X>& x, const Metric& metric = Metric::euclidean(),
                const Progress& progress = {}) {
  static_assert(detail::is_real<detail::DistanceScalar<GpuMatrix<detail::PointScalar<X>>, std::decay_t<Out>>>);
  detail::PointArguments points(x, x, metric);
  detail::write_into(out, [&](const detail::Destination& destination) {
    detail::stream_condensed_distances(destination, points.x, points.metric, progress);
  });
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
