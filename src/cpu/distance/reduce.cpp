// A thread computes a block of distances that stays in its cache, reduces it, and goes on to the next.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "src/cpu/areas.hpp"
#include "src/cpu/distance/scratch.hpp"
#include "src/cpu/tallies.hpp"
#include "src/metrics/dispatch.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// If a pass counts the distances within a radius, the greatest sum of a pair that it counts. No distance then needs
/// finishing, and with a moderate radius none that overflows or underflows needs redoing.
template <class T>
std::optional<double> counted_ceiling(const Formula& formula, Index d, const Pass& pass) {
  const Step& test = pass.steps[1];
  if (pass.size != 2 || pass.reduction != Reduction::sum || pass.steps[0].source != Source::distance ||
      (test.op != Op::less && test.op != Op::less_equal) || test.source != Source::constant || test.swapped)
    return std::nullopt;
  T radius;
  std::memcpy(&radius, test.constant, sizeof(T));
  if (!(radius >= 0x1p-40 && radius <= 0x1p40)) return std::nullopt;
  if (test.op == Op::less) radius = std::nextafter(radius, T(0));

  std::optional<double> found;
  with_metric<T>(formula, d, [&](const auto& metric) {
    if constexpr (std::decay_t<decltype(metric)>::common) {
      T ceiling = metric.ceiling(radius);
      if (d > metric.chunk || std::isinf(ceiling)) return;
      while (metric.finish(ceiling) > radius) ceiling = std::nextafter(ceiling, T(0));
      found = ceiling;
    }
  });
  return found;
}

class BlockReduction {
 public:
  static constexpr Index height = DistanceBlock::most_points;  ///< Results, which lie along the lanes.
  static constexpr Index width = 64;

  BlockReduction(const Formula& metric, const View& x, const View& y, const Pass& pass)
      : metric_(metric), x_(x), y_(y), pass_(pass) {}

  // These take an area of y's points by x's, and leave the state of each of its rows in `totals`.

  void interpret(const Window& area, Scratch& scratch, Accumulator* totals) const {
    Pass pass = pass_;
    pass.transpose();
    alignas(64) std::array<double, height * width> memory;
    std::array<Accumulator, height> parts;
    TileGrid{area, height, width}.for_each([&](const Window& tile) {
      const auto [row, col] = tile.origin;
      const View block{memory.data(), x_.type, tile.rows, tile.cols, 1, height};
      scratch.compute({metric_, rows_of(y_, row, tile.rows), rows_of(x_, col, tile.cols), block}, 0,
                      {tile.rows, tile.cols});
      for (int s = 0; s < pass.size; ++s) {
        if (pass_.steps[s].source == Source::distance) pass.steps[s].set_memory(block.block(-row, -col, 0, 0));
      }
      kernels().evaluate({pass, row, col, tile.rows, tile.cols, true, parts.data()});
      with_reducer<ComplexLanes>(pass, [&](auto reducer) {
        for (Index i = 0; i < tile.rows; ++i)
          totals[i].merge(reducer, parts[static_cast<std::size_t>(i)].read(reducer));
      });
    });
  }

  void count(const Window& area, Scratch& scratch, Accumulator* totals, double ceiling) const {
    std::array<Index, height> counts{};
    TileGrid{area, height, height}.for_each([&](const Window& tile) {
      scratch.compute({metric_, y_, x_, {nullptr, x_.type}}, 0, tile, counts.data(), ceiling);
    });
    for (Index i = 0; i < area.rows; ++i)
      totals[i].write(Sum<float, Index>::State{static_cast<double>(counts[static_cast<std::size_t>(i)]), 0});
  }

 private:
  const Formula& metric_;
  const View& x_;
  const View& y_;
  const Pass& pass_;
};

}  // namespace

void reduce_distances(const Formula& metric, const View& x, const View& y, const Pass& pass) {
  constexpr Index height = BlockReduction::height;
  const auto ceiling = (is_single(x.type) ? counted_ceiling<float> : counted_ceiling<double>)(metric, x.cols, pass);
  const int threads = threads_for(distance_nanoseconds(x.rows, y.rows, x.cols));
  // A sum's bits depend on the cuts, so those depend on the shape alone. A count's do not, and fewer spare it merging.
  const Index enough_tasks = ceiling ? 4 * threads : 64;
  const Index groups = divide_up(y.rows, height);
  const Index span = round_up(divide_up(x.rows, divide_up(enough_tasks, groups)), height);
  const Index splits = divide_up(x.rows, span);
  std::vector<Accumulator> tallies(static_cast<std::size_t>(splits * y.rows));

  const BlockReduction reduction(metric, x, y, pass);
  const Scratch empty(y, height, ceiling ? height : BlockReduction::width);
  parallel_for_with(empty, groups * splits, threads, [&](Index task, Scratch& scratch) {
    const Index row = task % groups * height;
    const Index first = task / groups * span;
    const Window area{std::min(height, y.rows - row), std::min(span, x.rows - first), {row, first}};
    Accumulator* const totals = tallies.data() + task / groups * y.rows + row;
    ceiling ? reduction.count(area, scratch, totals, *ceiling) : reduction.interpret(area, scratch, totals);
  });
  deliver_tallies(pass, tallies, y.rows);
}

}  // namespace eigenlift::detail::cpu
