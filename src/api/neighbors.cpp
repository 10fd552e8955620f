// knn and knn_graph.
#include "eigenlift/core/distance.hpp"
#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/search/search.hpp"

namespace eigenlift::detail {
namespace {

std::pair<Value, Value> search(const char* function, const Arguments& points, Index k, const MetricDefinition& metric,
                               bool without_self) {
  const FloatModeScope standard;
  const Operation operation(function);
  const NeighborArrays result(function, current_device(), points.x, points.y.rows, k);
  if (points.x.rows > 0) {
    Preparation preparation(function, current_device(), metric, points.y.type, points.y.cols);
    find_nearest(preparation, points.x, points.y, result, without_self);
  }
  return {adopt(result.indices), adopt(result.distances)};
}

}  // namespace

std::pair<Value, Value> nearest_points(const Operand& queries, const Operand& points, Index k,
                                       const MetricDefinition& metric) {
  check_coordinates("knn", Argument(queries), Argument(points), metric, "queries", "points");
  return search("knn", {queries, points}, k, metric, false);
}

std::pair<Value, Value> nearest_others(const Operand& points, Index k, const MetricDefinition& metric) {
  check_coordinates("knn_graph", Argument(points), Argument(points), metric);
  if (k < 1 || k >= points.rows)
    throw ArgumentError(message("knn_graph: k is ", k, ", but must be at least 1 and less than the number of points, ",
                                points.rows, ", since none is its own neighbor"));
  return search("knn_graph", {points, points}, k, metric, true);
}

}  // namespace eigenlift::detail
