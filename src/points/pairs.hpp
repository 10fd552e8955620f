// A DistanceJob as kernels see it: where each point and each pair's result lie.
#pragma once

#include "src/metrics/protocol.hpp"
#include "src/points/condensed.hpp"

namespace eigenlift::detail {

template <class T>
struct Pairs {
  Strided<const T> x;
  Strided<const T> y;
  Strided<T> out;
  Index n;
  Index m;
  Index d;
  Index count;
  bool condensed;

  /// A template, since NVRTC cannot read the definition of a DistanceJob.
  template <class Job, class = decltype(Job::metric)>
  explicit Pairs(const Job& job)
      : x(job.x),
        y(job.y),
        out(job.out),
        n(job.x.rows),
        m(job.y.rows),
        d(job.x.cols),
        count(job.out.count),
        condensed(job.condensed) {}

  /// The first row of column j that has a result.
  EIGENLIFT_HOST_DEVICE Index first_row(Index j) const { return condensed ? j + 1 : 0; }

  /// The offset in `out` of row i in column j. Those of later rows follow at `out.row_stride`.
  EIGENLIFT_HOST_DEVICE Index offset(Index i, Index j, Index member) const {
    return condensed ? condensed_index(n, i, j) : i * out.row_stride + j * out.col_stride + member * out.batch_stride;
  }

  template <class Metric>
  EIGENLIFT_HOST_DEVICE void redo(const Metric& metric, Index i, Index j, Index member) const {
    out.data[offset(i, j, member)] =
        metric.redo(Point<T>{&x(i, 0, member), x.col_stride, d}, Point<T>{&y(j, 0, member), y.col_stride, d});
  }
};

/// The value after the d coordinates of a point, if the metric takes it and the point exists.
template <class Metric, class T>
EIGENLIFT_HOST_DEVICE T summary_of(const Strided<const T>& points, Index i, Index d, Index member, bool exists) {
  return Metric::summarized && exists ? points(i, d, member) : T(0);
}

}  // namespace eigenlift::detail
