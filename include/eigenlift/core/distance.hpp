// The compiled half of eigenlift/distance.hpp and eigenlift/neighbors.hpp.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "eigenlift/core/graph.hpp"
#include "eigenlift/core/metric.hpp"
#include "eigenlift/core/progress.hpp"

namespace eigenlift {

/// Whether `squareform_inverse` checks that it was given a distance matrix.
enum class Checks { off, on };

namespace detail {

/// Host memory, or a device matrix.
using Destination = std::variant<View, Place>;

/// Makes column-major words of column-major bytes or halves.
void interleave_columns(Narrow narrow, const void* scalars, Index rows, Index cols, Index col_stride,
                        std::uint32_t* words);

// One object passed as both operands is uploaded and prepared once.

Value cross_distances(const Operand& x, const Operand& y, const MetricDefinition& metric);
Value lazy_distances(const Operand& x, const Operand& y, const MetricDefinition& metric);
Value paired_distances(const Operand& x, const Operand& y, const MetricDefinition& metric);
Value condensed_distances(const Operand& x, const MetricDefinition& metric);
Value expand_condensed(const Operand& condensed);
Value condense_square(const Operand& square, Checks checks);

std::pair<Value, Value> distance_gradients(const Operand& x, const Operand& y, const Operand& weights,
                                           const MetricDefinition& metric);

/// Calls each function once, with arguments that have no values. Throws ArgumentError.
std::shared_ptr<const CustomMetric> trace_metric(const std::function<Value(const Value&, const Value&)>& term,
                                                 const std::function<Value(const Value&)>& finish);

void stream_cross_distances(const Destination& out, Operand& x, Operand& y, const MetricDefinition& metric,
                            const Progress& progress);
void stream_condensed_distances(const Destination& out, Operand& x, const MetricDefinition& metric,
                                const Progress& progress);

/// The indices and the distances.
std::pair<Value, Value> nearest_points(const Operand& queries, const Operand& points, Index k,
                                       const MetricDefinition& metric);
std::pair<Value, Value> nearest_others(const Operand& points, Index k, const MetricDefinition& metric);
std::pair<Value, Value> least_in_rows(const Operand& a, Index k);

struct ListValues {
  Value offsets;
  Value indices;
  Value distances;
};

ListValues points_within(const Operand& queries, const Operand& points, double radius, const MetricDefinition& metric);
ListValues others_within(const Operand& points, double radius, const MetricDefinition& metric);

class PointIndex;
using IndexHandle = std::shared_ptr<const PointIndex>;

IndexHandle make_index(const Operand& points, const MetricDefinition& metric);
IndexHandle extend_index(const PointIndex& index, const Operand& points);
Index size_of(const PointIndex& index);
Index dimensions_of(const PointIndex& index);
std::pair<Value, Value> nearest_points(const PointIndex& index, const Operand& queries, Index k,
                                       std::optional<double> max_distance);
ListValues points_within(const PointIndex& index, const Operand& queries, double radius);
Value count_points_within(const PointIndex& index, const Operand& queries, double radius);

}  // namespace detail
}  // namespace eigenlift
