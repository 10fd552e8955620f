// Orders points along a Hilbert curve, in rounds. The first lays a grid over all the points. Each later one lays a
// finer grid over every cell that is still crowded, so neither outliers nor tight clusters spoil the order.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "src/runtime/array.hpp"
#include "src/runtime/kernels.hpp"
#include "src/search/box_tree.hpp"

namespace eigenlift::detail {

/// The place of a cell on the curve, by Skilling's method. `cell` has d coordinates of so many bits, the first lowest.
EIGENLIFT_HOST_DEVICE std::uint64_t hilbert_index(std::uint64_t cell, int d, int bits) {
  std::uint64_t code = 0;
  for (int bit = bits - 1; bit >= 0; --bit) {
    const std::uint64_t lower = (std::uint64_t{1} << bit) - 1;
    for (int shift = 0; shift < d * bits; shift += bits) {
      const std::uint64_t set = cell >> (shift + bit) & 1;
      const std::uint64_t swapped = (cell ^ cell >> shift) & lower & (set - 1);
      cell ^= (lower & (0 - set)) ^ swapped ^ swapped << shift;
      code = code << 1 | set;
    }
  }
  for (int shift = 1; shift < 64; shift *= 2) code ^= code >> shift;
  return code;
}

template <class T>
struct CurveRound {
  /// A cell with more points than this is crowded, unless they are all equal.
  static constexpr Index crowd = 128;

  /// How a grid lies along one axis. The numbers are of halved coordinates, whose differences cannot overflow.
  struct Axis {
    double middle;
    double weight;
    double extent;  ///< Times the weight.
  };
  /// The places of the points that have one key.
  struct Run {
    Index begin;
    Index end;

    EIGENLIFT_HOST_DEVICE Index grid() const { return divide_up(begin, crowd); }
  };

  Strided<const T> points;
  Index size;
  int d;
  Weights weights;
  double p;
  Axis* grids;
  std::uint64_t* keys;
  Row* rows;
  int bits = 0;                                ///< Of a cell's coordinate.
  const std::uint64_t* sorted_keys = nullptr;  ///< By the round before, if there was one.
  const Row* sorted_rows = nullptr;

  EIGENLIFT_HOST_DEVICE Row row(Index place) const { return sorted_rows == nullptr ? Row(place) : sorted_rows[place]; }

  EIGENLIFT_HOST_DEVICE Run run_at(Index place) const {
    if (sorted_keys == nullptr) return {0, size};
    const auto reach = [&](Index direction) {
      const auto shares_key = [&](Index steps) {
        const Index other = place + direction * steps;
        return other >= 0 && other < size && sorted_keys[other] == sorted_keys[place];
      };
      Index step = 1;
      while (shares_key(step)) step *= 2;
      Index steps = step / 2;
      for (step /= 4; step > 0; step /= 2) steps += shares_key(steps + step) ? step : 0;
      return steps;
    };
    return {place - reach(-1), place + reach(1) + 1};
  }

  /// Fits one axis of a run's grid to a sample of its points, which leaves out all but common outliers.
  EIGENLIFT_HOST_DEVICE void fit_grid(Index grid, Index k) const {
    constexpr std::uint64_t samples = 64;
    const Run run = run_at(grid * crowd);
    if (run.grid() != grid) return;
    double low = Format<double>::infinity;
    double high = -low;
    for (std::uint64_t draw = 0; draw < samples; ++draw) {
      const std::uint64_t fraction = (draw * 0x9e3779b9) & 0xffffffff;  // Golden sections of 2³².
      const double x = double{points(row(run.begin + Index(fraction * (run.end - run.begin) >> 32)), k)} / 2;
      low = is_finite(x) ? smaller(low, x) : low;
      high = is_finite(x) ? larger(high, x) : high;
    }
    const double weight = weights.logs == nullptr ? 1 : exp2((weights.logs[k] - weights.greatest_log) / p);
    grids[grid * d + k] = {(low + high) / 2, weight, (high - low) * weight};
  }

  /// A key has the start of the point's run, and then its place on the run's curve.
  EIGENLIFT_HOST_DEVICE void make_key(Index place) const {
    const Run run = run_at(place);
    const Row own = rows[place] = row(place);
    keys[place] = std::uint64_t(run.begin) << d * bits;
    if (sorted_keys != nullptr && run.end - run.begin <= crowd) return;

    const Axis* const axes = grids + run.grid() * d;
    double side = Format<double>::smallest;
    for (int k = 0; k < d; ++k) side = larger(side, axes[k].extent);
    const double scale = 1 / side / (1 + bits / 6.0);  // A fine grid can spare a wide margin around the sample.
    const auto cells = static_cast<double>(std::uint64_t{1} << bits);
    std::uint64_t cell = 0;
    bool finite = true;
    for (int k = 0; k < d; ++k) {
      const double x = double{points(own, k)} / 2;
      const double at = cells * (0.5 + (x - axes[k].middle) * axes[k].weight * scale);
      cell |= std::uint64_t(at > 0 ? smaller(at, cells - 1) : 0) << k * bits;
      finite &= is_finite(x);
    }
    // In space, constants make this three times as quick.
    if (finite) keys[place] |= d == 3 && bits == 13 ? hilbert_index(cell, 3, 13) : hilbert_index(cell, d, bits);
    if (!finite && sorted_keys == nullptr) keys[place] = std::uint64_t{1} << d * bits;
  }

  /// Of the sorted points.
  EIGENLIFT_HOST_DEVICE bool starts_crowd(Index place) const {
    if (sorted_keys[place] != sorted_keys[place + crowd]) return false;
    bool differs = false;
    bool finite = true;
    for (int k = 0; k < d; ++k) {
      differs |= points(row(place), k) != points(row(place + crowd), k);
      finite &= is_finite(points(row(place), k));
    }
    return differs && finite;
  }
};

/// A stable sort by so many bits of the keys, from the first column of each array to the second.
using SortPairs = std::function<void(const View& keys, const View& rows, int bits)>;

template <class T, class Launcher>
Array order_along_curve(const Launcher& launcher, Device& device, const Formula& metric, const View& points,
                        const SortPairs& sort) {
  using Round = CurveRound<T>;
  constexpr const char* purpose = "the order of the points";
  constexpr int most_rounds = 8;
  const Index n = points.rows;
  const auto d = static_cast<int>(points.cols);
  const Index grid_count = divide_up(n, Round::crowd);
  const Array grids = allocate(device, ScalarType::float64, 3 * points.cols, grid_count, purpose);
  const Array keys = allocate(device, ScalarType::index, n, 2, purpose);
  const Array rows = allocate(device, ScalarType::int32, n, 2, purpose);
  Round round{Strided<const T>(points),
              n,
              d,
              metric.weights,
              traits_of(metric).p > 0 ? traits_of(metric).p : 2,
              static_cast<typename Round::Axis*>(grids.data),
              static_cast<std::uint64_t*>(keys.data),
              static_cast<Row*>(rows.data)};

  const int place_bits = std::ilogb(n) + 1;
  for (int done = 0; done < most_rounds; ++done) {
    const int run_bits = done == 0 ? 1 : place_bits;
    // Enough for points on a surface, and no more, since the sort takes a pass for every eight.
    round.bits = std::min(std::max(39 / d, d <= 3 ? 0 : place_bits / 2 + 3), (64 - run_bits) / d);
    launcher.for_each({done == 0 ? 1 : grid_count, d, 1, 300},
                      [=] EIGENLIFT_KERNEL(Index grid, Index k, Index /*member*/) { round.fit_grid(grid, k); });
    launcher.for_each({n, 1, 1, 100},
                      [=] EIGENLIFT_KERNEL(Index place, Index /*col*/, Index /*member*/) { round.make_key(place); });
    sort(keys, rows, run_bits + d * round.bits);
    round.sorted_keys = round.keys + n;
    round.sorted_rows = round.rows + n;
    const auto crowded = [=] EIGENLIFT_KERNEL(Index place, Index /*col*/, Index /*member*/) {
      return round.starts_crowd(place) ? std::uint64_t{1} : std::uint64_t{0};
    };
    if (n <= Round::crowd || launcher.largest({n - Round::crowd, 1}, crowded) == 0) break;
  }
  return rows.showing(rows.block(0, 1, n, 1));
}

}  // namespace eigenlift::detail
