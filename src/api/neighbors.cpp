// Searches for neighbors: their checks, with or without an index.
#include <cmath>

#include "eigenlift/core/distance.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/in_registers.hpp"
#include "src/eval/lazy.hpp"
#include "src/eval/placement.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/search/point_index.hpp"
#include "src/search/selection.hpp"

namespace eigenlift::detail {
namespace {

std::pair<Value, Value> nearest(const char* function, const Arguments& points, Index k, const MetricDefinition& metric,
                                bool without_self) {
  check_neighbor_count(function, points.y.rows, k);
  const FloatModeScope standard;
  const Operation operation(function);
  const NeighborArrays result(function, current_device(), points.x, k);
  if (points.x.rows > 0) {
    Preparation preparation(function, current_device(), metric, points.y.type, points.y.cols);
    find_nearest(function, sides_of(preparation, points.x, points.y, without_self), result);
  }
  return {adopt(result.indices), adopt(result.distances)};
}

/// Only an inner product, a custom distance, or a value that stands in for an undefined one, can be negative.
void check_radius(const char* function, const char* name, double radius, const MetricSpec& metric) {
  if (std::isnan(radius)) throw ArgumentError(message(function, ": ", name, " is NaN"));
  const bool is_signed = metric.kind == MetricKind::inner_product || metric.kind == MetricKind::custom;
  if (radius < 0 && !is_signed && !(traits_of(metric).is_ratio && metric.undefined < 0))
    throw ArgumentError(
        message(function, ": ", name, " is ", radius, ", but no ", traits_of(metric).name, " distance is negative"));
}

ListValues adopt_lists(const ListArrays& lists) {
  return {adopt(lists.offsets), adopt(lists.indices), adopt(lists.distances)};
}

ListValues within(const char* function, const Arguments& points, double radius, const MetricDefinition& metric,
                  bool without_self) {
  const FloatModeScope standard;
  check_radius(function, "the radius", radius, metric);
  const Operation operation(function);
  Preparation preparation(function, current_device(), metric, points.y.type, points.y.cols);
  return adopt_lists(find_within(function, sides_of(preparation, points.x, points.y, without_self), radius));
}

/// A call of an index, which runs on the device that has its points.
class IndexCall {
 public:
  IndexCall(const char* function, const PointIndex& index, const Operand& given, const char* name)
      : points(given), operation_(function, index.device()) {
    if (given.cols != index.dimensions())
      throw ShapeError(message(function, ": the ", name, " have ", given.cols, " columns but the index has ",
                               index.dimensions(), "; points are rows, so pass ", name,
                               ".transpose() if yours are columns"));
  }

  const Argument points;

 private:
  FloatModeScope standard_;
  OperationScope operation_;
};

}  // namespace

std::pair<Value, Value> nearest_points(const Operand& queries, const Operand& points, Index k,
                                       const MetricDefinition& metric) {
  check_coordinates("knn", Argument(queries), Argument(points), metric, "queries", "points");
  return nearest("knn", {queries, points}, k, metric, false);
}

std::pair<Value, Value> nearest_others(const Operand& points, Index k, const MetricDefinition& metric) {
  check_coordinates("knn_graph", Argument(points), Argument(points), metric);
  if (k < 1 || k >= points.rows)
    throw ArgumentError(message("knn_graph: k is ", k, ", but must be at least 1 and less than the number of points, ",
                                points.rows, ", since none is its own neighbor"));
  return nearest("knn_graph", {points, points}, k, metric, true);
}

std::pair<Value, Value> least_in_rows(const Operand& a, Index k) {
  constexpr const char* function = "smallest_rows";
  if (k < 1 || k > a.cols)
    throw ArgumentError(message(function, ": k is ", k, ", but must be from 1 to the number of columns, ", a.cols));
  const FloatModeScope standard;
  const Operation operation(function, reading(a, a.rows, k));
  Device& device = operation.device();
  const NeighborArrays result(function, device, Argument(a), k);
  if (a.rows > 0) {
    const Value value = settled(unstored(value_of(device, a)));
    const Budget budget(device);
    const NeighborJob job{{}, {}, {}, 0, std::nullopt, result.indices, result.distances, false, budget};
    if (!select_in_registers(device, value, job))
      select_least(device, job, a.cols, lazy_tiles(budget, device, value, size_of(a.type)).size(),
                   [&](const Window& tile, const View& to) { evaluate(device, value.through(tile), to); });
  }
  return {adopt(result.indices), adopt(result.distances)};
}

ListValues points_within(const Operand& queries, const Operand& points, double radius, const MetricDefinition& metric) {
  check_coordinates("radius_neighbors", Argument(queries), Argument(points), metric, "queries", "points");
  return within("radius_neighbors", {queries, points}, radius, metric, false);
}

ListValues others_within(const Operand& points, double radius, const MetricDefinition& metric) {
  check_coordinates("radius_graph", Argument(points), Argument(points), metric);
  return within("radius_graph", {points, points}, radius, metric, true);
}

IndexHandle make_index(const Operand& points, const MetricDefinition& metric) {
  constexpr const char* function = "NeighborIndex";
  const Argument argument(points);
  check_coordinates(function, argument, argument, metric);
  const FloatModeScope standard;
  const Operation operation(function);
  return std::make_shared<const PointIndex>(operation.device(), metric, argument);
}

IndexHandle extend_index(const PointIndex& index, const Operand& points) {
  const IndexCall call("NeighborIndex::add", index, points, "points");
  return std::make_shared<const PointIndex>(index, call.points);
}

Index size_of(const PointIndex& index) { return index.size(); }
Index dimensions_of(const PointIndex& index) { return index.dimensions(); }

std::pair<Value, Value> nearest_points(const PointIndex& index, const Operand& queries, Index k,
                                       std::optional<double> max_distance) {
  constexpr const char* function = "NeighborIndex::knn";
  const IndexCall call(function, index, queries, "queries");
  if (max_distance) {
    check_radius(function, "max_distance", *max_distance, index.preparation().metric());
    if (k < 1) throw ArgumentError(message(function, ": k is ", k, ", but must be at least 1"));
  } else {
    check_neighbor_count(function, index.size(), k);
  }
  const NeighborArrays result(function, index.device(), call.points, k);
  find_nearest(function, index.sides(call.points), result, max_distance);
  return {adopt(result.indices), adopt(result.distances)};
}

ListValues points_within(const PointIndex& index, const Operand& queries, double radius) {
  constexpr const char* function = "NeighborIndex::radius";
  const IndexCall call(function, index, queries, "queries");
  check_radius(function, "the radius", radius, index.preparation().metric());
  return adopt_lists(find_within(function, index.sides(call.points), radius));
}

Value count_points_within(const PointIndex& index, const Operand& queries, double radius) {
  constexpr const char* function = "NeighborIndex::count";
  const IndexCall call(function, index, queries, "queries");
  check_radius(function, "the radius", radius, index.preparation().metric());
  return adopt(count_within(function, index.sides(call.points), radius));
}

}  // namespace eigenlift::detail
