#include "src/search/search.hpp"

#include <algorithm>

namespace eigenlift::detail {
namespace {

PointBlock block_for(const Preparation& preparation, const View& points, Index first, Workload workload,
                     const Budget& budget) {
  return {preparation.device(), preparation.formula(), {points, nullptr}, first, workload, budget};
}

std::optional<Index> self_of(Index first_query, bool without_self) {
  return without_self ? std::optional(first_query) : std::nullopt;
}

SearchVisitor add_nearest(const Preparation& preparation, const NeighborArrays& result, bool without_self,
                          double radius, const Budget& budget) {
  return [&, without_self, radius, seeded_rows = Index{0}](const View& x, Index row, const PointBlock& y) mutable {
    y.nearest({preparation.formula(), x, y.points(), y.first_index(), self_of(row, without_self),
               rows_of(result.indices, row, x.rows), rows_of(result.distances, row, x.rows), row < seeded_rows, budget},
              radius);
    seeded_rows = std::max(seeded_rows, row + x.rows);
  };
}

void add_within(const Meeting& meet, const SearchSides& sides, double radius, const Collector& to,
                const Budget& budget) {
  meet([&](const View& x, Index row, const PointBlock& y) {
    y.within(x, radius, self_of(row, sides.without_self), {to.cursors + row, to.indices, to.distances}, budget);
  });
}

/// Counts into `counts`, and calls `then(meeting, budget)` if there are any pairs. All of it may start over.
template <class Then>
void count_and(const char* function, const SearchSides& sides, double radius, const View& counts, const Then& then) {
  Device& device = sides.preparation.device();
  within_free_memory(device, sides.demand, [&](const Budget& budget) {
    fill(device, counts, {});
    if (sides.queries == 0 || sides.points == 0) return;
    const Meeting meet = sides.cut(budget, reserved_for_candidates(function, 0, budget), 0);
    add_within(meet, sides, radius, {static_cast<Index*>(counts.data)}, budget);
    then(meet, budget);
  });
}

}  // namespace

SearchSides sides_of(Preparation& preparation, const Input& queries, const Input& points, bool without_self) {
  const auto cut = [&](const Budget& budget, Index reserved, Index k) -> Meeting {
    const PointSets sets(preparation, queries, points, block_heights(preparation, queries, points, budget, reserved));
    sets.estimate(false);
    // Points that are held whole keep their tree.
    return [&, sets, k, block = std::optional<PointBlock>()](const SearchVisitor& visit) mutable {
      const bool whole = sets.y->height() >= points.rows;
      sets.for_each_tile([&](const Window& tile, const View& x, const View& y) {
        if (!block) block = block_for(preparation, y, tile.origin.col, {whole ? queries.rows : x.rows, k}, budget);
        visit(x, tile.origin.row, *block);
        if (!whole) block.reset();
      });
    };
  };
  return {preparation, queries.rows, points.rows, without_self, bytes_to_hold(preparation, queries, points), cut};
}

void check_neighbor_count(const char* function, Index points, Index k) {
  if (k < 1 || k > points)
    throw ArgumentError(message(function, ": k is ", k, ", but must be from 1 to the number of points, ", points));
  if (points > most_neighbor_points)
    throw ShapeError(message(function, ": there are ", points, " points, but it takes at most 2^39"));
}

NeighborArrays::NeighborArrays(const char* function, Device& device, const InputShape& queries, Index k) {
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

TileVisitor keep_nearest(const Preparation& preparation, const NeighborArrays& result, const Budget& budget) {
  return [&, add = add_nearest(preparation, result, false, Scope().radius, budget)](const Window& tile, const View& x,
                                                                                    const View& y) {
    add(x, tile.origin.row, block_for(preparation, y, tile.origin.col, {x.rows, result.indices.cols}, budget));
  };
}

void find_nearest(const char* function, const SearchSides& sides, const NeighborArrays& result,
                  std::optional<double> max_distance) {
  if (sides.queries == 0) return;
  Device& device = sides.preparation.device();
  const Index k = result.indices.cols;
  if (sides.points == 0) {
    fill(device, result.distances, number(result.distances.type, Format<double>::nan));
  } else {
    within_free_memory(device, sides.demand, [&](const Budget& budget) {
      const Meeting meet = sides.cut(budget, reserved_for_candidates(function, k, budget), k);
      meet(add_nearest(sides.preparation, result, sides.without_self, max_distance.value_or(Scope().radius), budget));
    });
  }
  if (max_distance) device.search().cut_off(result.indices, result.distances, *max_distance);
}

Array count_within(const char* function, const SearchSides& sides, double radius) {
  Array counts = allocate(sides.preparation.device(), ScalarType::index, sides.queries, 1,
                          message(function, ": the result").c_str());
  if (!counts.empty())
    count_and(function, sides, radius, counts, [](const Meeting& /*meet*/, const Budget& /*budget*/) {});
  return counts;
}

ListArrays find_within(const char* function, const SearchSides& sides, double radius) {
  Device& device = sides.preparation.device();
  const Index n = sides.queries;
  ListArrays lists{allocate(device, ScalarType::index, n + 1, 1, message(function, ": the offsets").c_str()), {}, {}};
  const auto allocate_lists = [&](Index total) {
    const std::string purpose = message(function, ": the list of ", total, " neighbors");
    Array indices = allocate(device, ScalarType::index, total, 1, purpose.c_str());
    lists.distances = allocate(device, sides.preparation.type(), total, 1, purpose.c_str());
    lists.indices = std::move(indices);
  };
  allocate_lists(0);
  count_and(function, sides, radius, lists.offsets, [&](const Meeting& meet, const Budget& budget) {
    device.search().accumulate(device, lists.offsets);
    const Array cursors = allocate(device, ScalarType::index, n, 1, message(function, ": the offsets").c_str());
    copy(device, rows_of(lists.offsets, 0, n), cursors);
    allocate_lists(0);  // Frees those of an attempt that failed.
    allocate_lists(peek<Index>(device, rows_of(lists.offsets, n, 1)).front());
    if (lists.indices.empty()) return;
    const Collector to{static_cast<Index*>(cursors.data), static_cast<Index*>(lists.indices.data),
                       lists.distances.data};
    add_within(meet, sides, radius, to, budget);
    device.search().sort_lists(device, {lists.offsets, lists.indices, lists.distances}, budget);
  });
  return lists;
}

}  // namespace eigenlift::detail
