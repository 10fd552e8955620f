// What the ranks learn of each other's arguments before any point moves.
#pragma once

#include <optional>
#include <vector>

#include "src/mpi/team.hpp"

namespace eigenlift::detail {

/// The same on every rank.
struct Partition {
  Index x_rows = 0;              ///< Of all ranks together.
  std::vector<Index> starts{0};  ///< The index of each rank's first point of y, and then the number of all.
  Index largest_share = 0;       ///< Of y.
  Index block_bytes = 0;
  int message_bytes = 0;

  Index y_rows() const { return starts.back(); }
};

/// Collective, for arguments that have passed `check_coordinates`. `k` is that of a search. Throws ShapeError or
/// ArgumentError on a rank whose call differs from rank 0's in more than its points.
Partition gather_partition(Team& team, const Operand& x, const Operand& y, std::optional<Index> k,
                           const MetricDefinition& metric, const mpi::Options& options);

}  // namespace eigenlift::detail
