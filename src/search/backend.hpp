// What a back end does for searches.
#pragma once

#include <limits>
#include <optional>

#include "src/metrics/formula.hpp"
#include "src/runtime/budget.hpp"

namespace eigenlift::detail {

/// The index in a place that no point has taken yet. Its distance is NaN, so it ranks after every point.
constexpr Index no_neighbor = std::numeric_limits<Index>::max();

/// The k nearest of a block of points for each query. They are ranked by the direct kernel's distance, with NaN last,
/// and then by index. Both sides are prepared as for a DistanceJob, and a block may have fewer than k points.
struct NeighborJob {
  Formula metric;
  View queries;
  View points;
  Index first_index = 0;      ///< The index of the first row of `points`.
  std::optional<Index> self;  ///< If set, query i passes over the point whose index is `*self + i`.
  View indices;               ///< queries × k, nearest first, at any strides.
  View distances;
  bool seeded = false;  ///< The results already hold the nearest of other points, which these compete with.
  Budget budget;        ///< For the back end's workspace.
};

/// The most points that a NeighborJob may number.
constexpr Index most_neighbor_points = Index{1} << 39;

class SearchBackend {
 public:
  virtual ~SearchBackend() = default;

  /// Throws OutOfMemory if the limit leaves no workspace for even one query.
  virtual void nearest(const NeighborJob& job) = 0;
};

}  // namespace eigenlift::detail
