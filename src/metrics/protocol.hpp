// What the kernels ask of a metric. Each is a small struct that serves both back ends and every form of output.
//
// A kernel starts a pair's State at zero, and calls `step` on each coordinate. Every `chunk` coordinates it calls
// `fold`, and at the end `finish`. Each metric is symmetric to the bit, so a step adds products with `add_product`.
#pragma once

#include <cmath>

#include "src/metrics/arithmetic.hpp"
#include "src/metrics/weights.hpp"

namespace eigenlift::detail {

/// A prepared point. Its preparation may have left more values after the `size` that kernels step through.
template <class T>
struct Point {
  const T* data;
  Index stride;
  Index size;

  EIGENLIFT_HOST_DEVICE T operator[](Index k) const { return data[k * stride]; }
};

/// The defaults: one sum, with none of the options.
template <class T>
struct Summed {
  using Scalar = T;
  using State = T;
  /// 128 roundings of a running float sum stay below 7.7e-6. Folding adds no error that grows with d.
  static constexpr int chunk = 128;
  /// The columns of a prepared point that make one coordinate. With two, `step` takes both of x and then both of y.
  static constexpr int span = 1;
  /// Whether `step` also takes the coordinate's entry in `weights`.
  static constexpr bool weighted = false;
  /// Whether `finish` also takes, for each point, the value after its coordinates.
  static constexpr bool summarized = false;
  /// Whether the fast arithmetic can fail on rare pairs: `doubtful` picks them out, and `redo` takes another way.
  static constexpr bool guarded = false;
  /// Whether it has a `ceiling(distance)`, above which no sum gives at most that distance. It saves finishing the
  /// pairs that cannot be neighbors.
  static constexpr bool screened = false;
  /// Whether it grows with each |x − y|, so that boxes bound it. Then it has a `ceiling`, if only a loose one.
  static constexpr bool monotone = false;
  /// Whether a coordinate wraps around. Its entry in `weights` is then half its period.
  static constexpr bool wraps = false;
  /// Whether a step costs so much more than loading its operands that large register tiles gain nothing.
  static constexpr bool costly = false;
  /// Whether it is used enough to be compiled for every shape of job.
  static constexpr bool common = false;

  EIGENLIFT_HOST_DEVICE void fold(State& total, State& part) const { carry(total, part); }
  EIGENLIFT_HOST_DEVICE T finish(State sum) const { return sum; }
  /// Whether a coordinate is so near zero that its tile's sums may have lost terms to underflow.
  EIGENLIFT_HOST_DEVICE bool delicate(T /*x*/) const { return false; }
};

/// A metric's weights as its kernels read them. Without any, each is 1.
template <class T>
struct WeightsOf {
  const T* values;
  const double* logs;

  EIGENLIFT_HOST_DEVICE explicit WeightsOf(const Weights& weights)
      : values(static_cast<const T*>(weights.values)), logs(weights.logs) {}
  EIGENLIFT_HOST_DEVICE T operator[](Index k) const { return values == nullptr ? T(1) : values[k]; }
  EIGENLIFT_HOST_DEVICE double log(Index k) const { return logs == nullptr ? 0 : logs[k]; }
};

template <class Metric>
EIGENLIFT_HOST_DEVICE typename Metric::Scalar weight_of(const Metric& metric, Index k) {
  if constexpr (Metric::weighted) {
    return metric.weights[k];
  } else {
    return 1;
  }
}

/// Steps with what the metric takes, of a coordinate's first and last columns and its weight.
template <class Metric, class T>
EIGENLIFT_HOST_DEVICE void take_step(const Metric& metric, typename Metric::State& state, T x, T x_last, T y, T y_last,
                                     T weight) {
  if constexpr (Metric::span == 2) {
    metric.step(state, x, x_last, y, y_last);
  } else if constexpr (Metric::weighted) {
    metric.step(state, x, y, weight);
  } else {
    metric.step(state, x, y);
  }
}

template <class Metric, class T>
EIGENLIFT_HOST_DEVICE T take_finish(const Metric& metric, const typename Metric::State& state, T x_summary,
                                    T y_summary) {
  if constexpr (Metric::summarized) {
    return metric.finish(state, x_summary, y_summary);
  } else {
    return metric.finish(state);
  }
}

/// Whether a guarded pair with this sum is redone, for a kernel that does not know if its tile is delicate.
template <class Metric, class T>
EIGENLIFT_HOST_DEVICE bool needs_redoing(const Metric& metric, T sum, Point<T> x, Point<T> y) {
  if (!metric.doubtful(sum, true)) return false;
  bool differs = false;
  for (Index k = 0; k < x.size; ++k) differs |= x[k] != y[k];
  return metric.doubtful(sum, differs);
}

}  // namespace eigenlift::detail
