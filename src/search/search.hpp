// Nearest neighbors among points of any number, within the free memory.
#pragma once

#include "src/points/point_set.hpp"

namespace eigenlift::detail {

/// A row for each query and a column for each of its k neighbors.
struct NeighborArrays {
  Array indices;
  Array distances;

  /// Throws ArgumentError or ShapeError, naming `function`, unless k neighbors can be found among so many points.
  NeighborArrays(const char* function, Device& device, const InputShape& queries, Index points, Index k);
};

/// What a search keeps of its budget for the back end's candidates. The points may take the rest.
Index reserved_for_candidates(const char* function, Index k, const Budget& budget);

/// Adds each tile's points to its queries' neighbors. The first tiles of the queries must come in the order of their
/// rows. With `without_self`, query i passes over point i.
TileVisitor keep_nearest(const Preparation& preparation, const NeighborArrays& result, bool without_self,
                         const Budget& budget);

/// The whole search, for queries that have rows.
void find_nearest(Preparation& preparation, const Input& queries, const Input& points, const NeighborArrays& result,
                  bool without_self);

}  // namespace eigenlift::detail
