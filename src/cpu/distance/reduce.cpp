// A thread computes a block of distances that stays in its cache, reduces it, and goes on to the next.
#include <algorithm>
#include <array>
#include <vector>

#include "src/cpu/areas.hpp"
#include "src/cpu/distance/scratch.hpp"
#include "src/cpu/tallies.hpp"

namespace eigenlift::detail::cpu {

void reduce_distances(const Formula& metric, const View& x, const View& y, const Pass& given) {
  constexpr Index height = DistanceBlock::most_points;  // Results, which lie along the lanes.
  constexpr Index width = 64;
  constexpr Index enough_tasks = 64;  // The cuts depend on the shape alone, and so do the bits.
  const Index groups = divide_up(y.rows, height);
  const Index span = round_up(divide_up(x.rows, divide_up(enough_tasks, groups)), 4 * width);
  const Index splits = divide_up(x.rows, span);
  std::vector<Accumulator> tallies(static_cast<std::size_t>(splits * y.rows));

  const int threads = threads_for(distance_nanoseconds(x.rows, y.rows, x.cols));
  parallel_for_with({y, height, width}, groups * splits, threads, [&](Index task, Scratch& scratch) {
    const Index row = task % groups * height;
    const Index first = task / groups * span;
    const Window area{std::min(height, y.rows - row), std::min(span, x.rows - first), {row, first}};
    Accumulator* const totals = tallies.data() + task / groups * y.rows + row;
    Pass pass = given;
    pass.transpose();
    alignas(64) std::array<double, height * width> memory;
    std::array<Accumulator, height> parts;
    TileGrid{area, height, width}.for_each([&](const Window& tile) {
      const Index col = tile.origin.col;
      const View block{memory.data(), x.type, tile.rows, tile.cols, 1, height};
      scratch.compute({metric, rows_of(y, row, tile.rows), rows_of(x, col, tile.cols), block}, 0,
                      {tile.rows, tile.cols});
      for (int s = 0; s < pass.size; ++s) {
        if (given.steps[s].source == Source::distance) pass.steps[s].set_memory(block.block(-row, -col, 0, 0));
      }
      kernels().evaluate({pass, row, col, tile.rows, tile.cols, true, parts.data()});
      with_reducer<ComplexLanes>(pass, [&](auto reducer) {
        for (Index i = 0; i < tile.rows; ++i)
          totals[i].merge(reducer, parts[static_cast<std::size_t>(i)].read(reducer));
      });
    });
  });
  deliver_tallies(given, tallies, y.rows);
}

}  // namespace eigenlift::detail::cpu
