// A tree of bounding boxes, as both back ends' kernels see it. doc/internals/trees.md explains it.
#pragma once

#include <cstdint>

#include "src/metrics/dispatch.hpp"

namespace eigenlift::detail {

/// The number of a point within one block.
using Row = std::uint32_t;

/// The points are in the order of a space-filling curve. Each 32 make a leaf, which has a box on level 0, and each 32
/// boxes of a level make a node, which has a box on the next. A leaf or a node lies coordinate by coordinate, so its
/// members fill the lanes of a warp or of a few vectors.
struct BoxTree {
  static constexpr int width = 32;
  static constexpr int most_levels = 6;
  static constexpr Index most_points = Index{1} << 30;
  /// No metric folds its sum within so many coordinates, so a pair's steps are those of the direct kernels.
  static constexpr int most_d = 32;
  /// The row of a place without a point, and the `copies` of a box without one.
  static constexpr Row none = ~Row{0};

  int d = 0;
  int levels = 0;                        ///< The last has one node, the root.
  Row first_node[most_levels + 1] = {};  ///< Of each level.
  void* points = nullptr;                ///< NaN stands for a point that is not finite.
  Row* rows = nullptr;                   ///< Where each point came from.
  void* boxes = nullptr;                 ///< A node has the lower corners of its boxes, and then the upper ones.
  Row* copies = nullptr;                 ///< Each point in a box has at least this many equal points with lower rows.

  /// Coordinate k of member j is at [k * width + j].
  template <class T>
  EIGENLIFT_HOST_DEVICE T* leaf(Row number) const {
    return static_cast<T*>(points) + std::size_t{number} * (d * width);
  }
  template <class T>
  EIGENLIFT_HOST_DEVICE T* lows(int level, Row node) const {
    return static_cast<T*>(boxes) + std::size_t{first_node[level] + node} * (2 * d * width);
  }
  template <class T>
  EIGENLIFT_HOST_DEVICE T* highs(int level, Row node) const {
    return lows<T>(level, node) + d * width;
  }
  EIGENLIFT_HOST_DEVICE Row& copies_in(int level, Row box) const { return copies[first_node[level] * width + box]; }
};

/// Calls `f` with the struct for a metric, if boxes bound it.
template <class T, class F>
void with_monotone_metric(const Formula& metric, Index d, F&& f) {
  with_metric<T>(metric, d, [&](const auto& chosen) {
    if constexpr (std::decay_t<decltype(chosen)>::monotone) f(chosen);
  });
}

/// Of two intervals, or 0 if they meet.
template <class T>
EIGENLIFT_HOST_DEVICE T gap_between(T low, T high, T other_low, T other_high) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) return fmaxf(fmaxf(low - other_high, other_low - high), 0);  // One instruction each.
#endif
  return larger(larger(low - other_high, other_low - high), T(0));
}

/// Adds to a sum the step for the gap between two intervals of coordinate k. No pair from the two has a smaller step.
template <class Metric, class T>
EIGENLIFT_HOST_DEVICE void step_across(const Metric& metric, T& sum, int k, T low, T high, T other_low, T other_high) {
  const T gap = gap_between(low, high, other_low, other_high);
  if constexpr (Metric::wraps) {
    const T half = weight_of(metric, k);
    metric.add(sum, smaller(gap, (half - larger(-low, high)) + (half - larger(-other_low, other_high))));
  } else {
    take_step(metric, sum, gap, gap, T(0), T(0), weight_of(metric, k));
  }
}

/// No box with a greater sum has a point within this distance. A compiler may fuse a pair's steps and not a box's, so
/// the two sums may differ by 2 d + 1 roundings. A wider margin would let a far query reach many more points.
template <class Metric, class T>
EIGENLIFT_HOST_DEVICE T ceiling_of(const Metric& metric, int d, T distance) {
  constexpr T two_roundings = T(1) / T(typename Format<T>::Bits{1} << Format<T>::fraction_bits);
  return metric.ceiling(distance) * (1 + T(d + 2) * two_roundings);
}

/// Whether a sum is a bound at all. A power may overflow where its weighted term does not.
template <class Metric, class T>
EIGENLIFT_HOST_DEVICE bool is_trusted(T sum) {
  return Metric::screened || sum <= Format<T>::largest;
}

/// Whether a pair or a box with this sum may be within the distance that has this ceiling.
template <class Metric, class T>
EIGENLIFT_HOST_DEVICE bool may_reach(T sum, T ceiling) {
  return (sum <= ceiling) | !is_trusted<Metric>(sum);
}

}  // namespace eigenlift::detail
