// Whole searches among points of any number, within the free memory.
#pragma once

#include "src/points/point_set.hpp"
#include "src/search/point_block.hpp"

namespace eigenlift::detail {

/// Is given some prepared queries, the row of the first, and some of the points.
using SearchVisitor = std::function<void(const View& queries, Index first_query, const PointBlock& points)>;

/// Lets each query meet each point, as often as it is called. The first blocks of the queries come in order.
using Meeting = std::function<void(const SearchVisitor&)>;

/// The two sides of a search, wherever they are kept.
struct SearchSides {
  const Preparation& preparation;
  Index queries;
  Index points;
  bool without_self;  ///< Query i passes over point i.
  Index demand;       ///< Roughly the memory that they would take with no bound.
  /// Cuts them into blocks that leave `reserved` bytes of the budget to a search for k neighbors, or 0 for a radius.
  std::function<Meeting(const Budget& budget, Index reserved, Index k)> cut;
};

/// Arguments that are prepared for this search alone. It refers to all three.
SearchSides sides_of(Preparation& preparation, const Input& queries, const Input& points, bool without_self);

/// Throws ArgumentError or ShapeError, naming `function`, unless k neighbors can be found among so many points.
void check_neighbor_count(const char* function, Index points, Index k);

/// A row for each query and a column for each of its k neighbors.
struct NeighborArrays {
  Array indices;
  Array distances;

  NeighborArrays(const char* function, Device& device, const InputShape& queries, Index k);
};

/// What a search keeps of its budget for the back end's candidates. The points may take the rest.
Index reserved_for_candidates(const char* function, Index k, const Budget& budget);

/// Adds each tile's points to its queries' neighbors. The first tiles of the queries must come in order.
TileVisitor keep_nearest(const Preparation& preparation, const NeighborArrays& result, const Budget& budget);

/// With `max_distance`, each place that no point within it takes gets −1 and infinity.
void find_nearest(const char* function, const SearchSides& sides, const NeighborArrays& result,
                  std::optional<double> max_distance = {});

/// The number of points within the radius of each query.
Array count_within(const char* function, const SearchSides& sides, double radius);

struct ListArrays {
  Array offsets;
  Array indices;
  Array distances;
};

/// Those points. It counts them first, and throws OutOfMemory with their number if they do not fit.
ListArrays find_within(const char* function, const SearchSides& sides, double radius);

}  // namespace eigenlift::detail
