// Checks and plans the searches for nearest neighbours.
#include "src/distance/neighbours.hpp"

#include <algorithm>

#include "eigenlift/core/distance.hpp"
#include "src/distance/backend.hpp"
#include "src/distance/blocks.hpp"
#include "src/graph/node.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/shortage.hpp"

namespace eigenlift::detail {
namespace {

std::pair<Value, Value> search(const char* function, const Operand& queries, const Operand& points, Index k,
                               const MetricDefinition& metric, bool without_self) {
  check_search(function, k, points.rows);
  const FloatModeScope standard;
  Device& device = current_device();
  const std::string purpose = message(function, ": the result");
  Array indices = allocate(device, ScalarType::index, queries.rows, k, purpose.c_str());
  Array distances = allocate(device, points.type, queries.rows, k, purpose.c_str());
  if (queries.rows > 0) {
    Preparation preparation(function, device, metric, points.type, points.cols);
    within_free_memory(device, bytes_to_hold(preparation, queries, points), [&](Index budget) {
      const Index reserved = reserved_for_candidates(function, device, k, budget);
      const Sides sides(function, device, preparation, queries, points, budget, reserved);
      if (preparation.needs_estimate()) preparation.estimate(sample_of({sides.y.get()}));

      for (Index i = 0; i < queries.rows; i += sides.x->height()) {
        const View x = sides.x->prepared(preparation, i);
        for (Index j = 0; j < points.rows; j += sides.y->height()) {
          device.distance().nearest({preparation.formula(), x, sides.y->prepared(preparation, j), j,
                                     without_self ? std::optional(i) : std::nullopt, indices.block(i, 0, x.rows, k),
                                     distances.block(i, 0, x.rows, k), j > 0, budget});
        }
      }
    });
  }
  return {adopt(std::move(indices)), adopt(std::move(distances))};
}

}  // namespace

void check_search(const char* function, Index k, Index points) {
  if (k < 1 || k > points)
    throw ArgumentError(message(function, ": k is ", k, ", but must be from 1 to the number of points, ", points));
  if (points > most_neighbour_points)
    throw ShapeError(message(function, ": there are ", points, " points, but it takes at most 2^39"));
}

Index reserved_for_candidates(const char* function, const Device& device, Index k, Index budget) {
  constexpr Index least_workspace = 4096;
  constexpr Index bytes_per_neighbour = 66;  // For one query: its seeds and its new finalists, twice for their sort.
  if (budget < least_workspace) throw_no_room_for_a_tile(function, device, least_workspace, budget);
  return std::clamp(least_workspace + bytes_per_neighbour * k, budget / 4, budget / 4 * 3);
}

std::pair<Value, Value> nearest_points(const Operand& queries, const Operand& points, Index k,
                                       const MetricDefinition& metric) {
  check_coordinates("knn", queries, points, metric, "queries", "points");
  return search("knn", queries, points, k, metric, false);
}

std::pair<Value, Value> nearest_others(const Operand& points, Index k, const MetricDefinition& metric) {
  check_coordinates("knn_graph", points, points, metric);
  if (k < 1 || k >= points.rows)
    throw ArgumentError(message("knn_graph: k is ", k, ", but must be at least 1 and less than the number of points, ",
                                points.rows, ", since none is its own neighbour"));
  return search("knn_graph", points, points, k, metric, true);
}

}  // namespace eigenlift::detail
