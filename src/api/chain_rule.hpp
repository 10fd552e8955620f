// The derivatives of the metrics. A pair adds to each coordinate of its points one factor, times that coordinate's
// slope.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "eigenlift/core/graph.hpp"
#include "eigenlift/core/metric.hpp"
#include "src/metrics/traits.hpp"

namespace eigenlift::detail {

/// One coordinate of each pair's two points.
struct Coordinate {
  Value x;
  Value y;
  Value half_side;  ///< None unless it wraps. The points are then within the box.
  Value divisor;    ///< The pair's distance, or 1 where that is 0.
};

/// The pairs of some rows of X with some rows of Y.
struct PairTile {
  Value x;
  Value y;
  Value weights;
  std::vector<double> half_sides = {};  ///< Of a periodic box.

  Coordinate coordinate(Index k, const Value& divisor) const;
};

/// It leaves out the metric's weight of a coordinate, and the 2 of `sqeuclidean`.
struct ChainRule {
  Value factor;
  Value distances;  ///< None unless there is a divisor.
  /// With respect to x, or with `for_y`, to y. Nothing if it is 0 everywhere.
  std::function<std::optional<Value>(const Coordinate&, bool for_y)> slope;
  bool divides = false;  ///< The slope is still to be divided by the divisor.
};

using Measure = Value (*)(const Operand& x, const Operand& y, const MetricDefinition& metric);

/// It refers to the metric, which is of the Minkowski family or custom.
ChainRule chain_rule(const PairTile& tile, const MetricDefinition& metric, Measure measure);

/// The divisor of some distances.
Value nonzero(const Value& distances);

inline bool is_left_out(const MetricDefinition& metric, Index k) {
  return metric.weights && metric.weights->values[static_cast<std::size_t>(k)] == 0;
}

/// Whether only the largest difference counts. Weights then only leave coordinates out.
inline bool takes_largest(const MetricSpec& metric) { return unwrapped_traits_of(metric).p > 0x1p60; }

}  // namespace eigenlift::detail
