#include "src/search/search.hpp"

#include <algorithm>

#include "src/search/backend.hpp"

namespace eigenlift::detail {

NeighborArrays::NeighborArrays(const char* function, Device& device, const InputShape& queries, Index points, Index k) {
  if (k < 1 || k > points)
    throw ArgumentError(message(function, ": k is ", k, ", but must be from 1 to the number of points, ", points));
  if (points > most_neighbor_points)
    throw ShapeError(message(function, ": there are ", points, " points, but it takes at most 2^39"));
  const std::string purpose = message(function, ": the result");
  indices = allocate(device, ScalarType::index, queries.rows, k, purpose.c_str());
  distances = allocate(device, queries.type, queries.rows, k, purpose.c_str());
}

Index reserved_for_candidates(const char* function, Index k, const Budget& budget) {
  constexpr Index least_workspace = 4096;
  constexpr Index bytes_per_neighbor = 66;  // For one query: its seeds and its new finalists, twice for their sort.
  if (budget.left() < least_workspace) budget.refuse(function, least_workspace);
  const Index share = budget.share(Use::candidates);
  return std::clamp(least_workspace + bytes_per_neighbor * k, share, 3 * share);
}

TileVisitor keep_nearest(const Preparation& preparation, const NeighborArrays& result, bool without_self,
                         const Budget& budget) {
  return [&, without_self, seeded_rows = Index{0}](const Window& tile, const View& x, const View& y) mutable {
    const auto [row, col] = tile.origin;
    preparation.device().search().nearest(
        {preparation.formula(), x, y, col, without_self ? std::optional(row) : std::nullopt,
         rows_of(result.indices, row, x.rows), rows_of(result.distances, row, x.rows), row < seeded_rows, budget});
    seeded_rows = std::max(seeded_rows, row + x.rows);
  };
}

void find_nearest(Preparation& preparation, const Input& queries, const Input& points, const NeighborArrays& result,
                  bool without_self) {
  within_free_memory(preparation.device(), bytes_to_hold(preparation, queries, points), [&](const Budget& budget) {
    const Index reserved = reserved_for_candidates(preparation.function(), result.indices.cols, budget);
    const PointSets sets(preparation, queries, points, block_heights(preparation, queries, points, budget, reserved));
    sets.estimate(false);
    sets.for_each_tile(keep_nearest(preparation, result, without_self, budget));
  });
}

}  // namespace eigenlift::detail
