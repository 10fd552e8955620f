// The distance kernel: one register-tiled loop for every metric, layout and form of output.
#pragma once

#include <algorithm>

#include "cuda/distance/tiling.cuh"
#include "cuda/runtime/launcher.cuh"
#include "src/distance/pairs.hpp"

namespace eigenlift::detail::gpu {

/// Where a launch starts, and how it reads the points.
struct TileGrid {
  Index first_col;
  Index first_member;
  bool x_by_coordinates;
  bool y_by_coordinates;
};

/// A block's pairs.
struct Tile {
  Index row;
  Index col;
  Index member;
  int height;
  int width;
};

/// A thread's share of a tile: the states of its pairs, in registers.
template <class Metric, class Tiling>
class ThreadTile {
  using T = typename Metric::Scalar;
  using State = typename Metric::State;
  using Rows = typename Tiling::Rows;
  using Cols = typename Tiling::Cols;
  static_assert(Rows::each * Cols::each <= 64, "doubtful pairs are marked in one word");

 public:
  struct alignas(Rows::each * sizeof(State) < 16 ? sizeof(State) : 16) Column {
    State states[Rows::each];
  };

  template <class XSlab, class YSlab>
  __device__ void step(const Metric& metric, const XSlab& x_slab, const YSlab& y_slab, int k) {
    T x[Rows::each];
    T y[Cols::each];
    x_slab.read(k, row_lane(), x);
    y_slab.read(k, col_lane(), y);
#pragma unroll
    for (int c = 0; c < Cols::each; ++c) {
#pragma unroll
      for (int r = 0; r < Rows::each; ++r) metric.step(columns_[c].states[r], x[r], y[c]);
    }
  }

  /// Folds a chunk into `totals`, which the first does not read. After the last, the states are the totals.
  template <bool Last>
  __device__ void fold(const Metric& metric, Column* totals, bool first) {
#pragma unroll
    for (int c = 0; c < Cols::each; ++c) {
      Column total = {};
      if (!first) total = totals[c];
#pragma unroll
      for (int r = 0; r < Rows::each; ++r) metric.fold(total.states[r], columns_[c].states[r]);
      (Last ? columns_[c] : totals[c]) = total;
    }
  }

  /// Stores the results, and redoes the rare doubtful ones. `Plain` promises a whole tile with adjacent rows.
  template <bool Plain>
  __device__ void store(const Metric& metric, const Pairs<T>& pairs, const Tile& tile, bool delicate) const {
    const Index first_row = tile.row + row_lane();
    const Index first_col = tile.col + col_lane();
    const Index row_step = Rows::lanes * (Plain ? 1 : pairs.out.row_stride);
    const int rows_end = tile.height - row_lane();
    std::uint64_t doubtful = 0;
#pragma unroll
    for (int c = 0; c < Cols::each; ++c) {
      if (!Plain && col_lane() + c * Cols::lanes >= tile.width) break;
      const Index j = first_col + c * Cols::lanes;
      const int rows_begin = smaller<Index>(larger<Index>(pairs.first_row(j) - first_row, 0), Rows::points);
      T* out = pairs.out.data + pairs.offset(first_row, j, tile.member);
#pragma unroll
      for (int r = 0; r < Rows::each; ++r, out += row_step) {
        const State state = columns_[c].states[r];
        const bool exists = Plain || (r * Rows::lanes >= rows_begin && r * Rows::lanes < rows_end);
        const T distance = metric.finish(state);
        if (exists) __stcs(out, distance);
        if constexpr (Metric::guarded) {
          if (exists & metric.doubtful(state, delicate)) doubtful |= std::uint64_t{1} << (c * Rows::each + r);
        }
      }
    }
    if constexpr (Metric::guarded) {
      if (doubtful != 0) redo(metric, pairs, first_row, first_col, tile.member, doubtful);
    }
  }

 private:
  static __device__ int row_lane() { return threadIdx.x % Rows::lanes; }
  static __device__ int col_lane() { return threadIdx.x / Rows::lanes; }

  static __device__ __noinline__ void redo(const Metric& metric, const Pairs<T>& pairs, Index first_row,
                                           Index first_col, Index member, std::uint64_t marked) {
    for (; marked != 0; marked &= marked - 1) {
      const int pair = __ffsll(static_cast<long long>(marked)) - 1;
      pairs.redo(metric, first_row + pair % Rows::each * Rows::lanes, first_col + pair / Rows::each * Cols::lanes,
                 member);
    }
  }

  Column columns_[Cols::each] = {};
};

template <class Metric, class Tiling>
__global__ __launch_bounds__(Tiling::threads, Tiling::blocks) void pairwise_kernel(
    EIGENLIFT_IN_PLACE Pairs<typename Metric::Scalar> pairs, EIGENLIFT_IN_PLACE Metric metric, TileGrid grid) {
  using T = typename Metric::Scalar;
  using Rows = typename Tiling::Rows;
  using Cols = typename Tiling::Cols;
  constexpr int depth = Tiling::depth;
  static_assert(Metric::chunk % depth == 0, "every tiling must fold at the same coordinates, to give the same bits");

  Tile tile;
  tile.row = Index{blockIdx.x} * Rows::points;
  tile.col = grid.first_col + Index{blockIdx.y} * Cols::points;
  tile.member = grid.first_member + blockIdx.z;
  tile.height = smaller<Index>(Rows::points, pairs.n - tile.row);
  tile.width = smaller<Index>(Cols::points, pairs.m - tile.col);
  if (pairs.first_row(tile.col) >= tile.row + tile.height) return;

  __shared__ Slab<T, Rows, depth> x_slabs[2];
  __shared__ Slab<T, Cols, depth> y_slabs[2];
  SlabLoader<T, Rows, depth, Tiling::threads> x(&pairs.x(tile.row, 0, tile.member), pairs.x.row_stride,
                                                pairs.x.col_stride, grid.x_by_coordinates, tile.height);
  SlabLoader<T, Cols, depth, Tiling::threads> y(&pairs.y(tile.col, 0, tile.member), pairs.y.row_stride,
                                                pairs.y.col_stride, grid.y_by_coordinates, tile.width);
  ThreadTile<Metric, Tiling> own;

  // The totals are touched once a chunk and must not take registers. Hiding their address keeps them in memory.
  typename ThreadTile<Metric, Tiling>::Column totals_storage[Cols::each];
  auto* totals = totals_storage;
  asm("" : "+l"(totals));

  bool delicate = false;
  int buffer = 0;
  const auto fetch = [&](Index left) {
    x.fetch(smaller<Index>(depth, left));
    y.fetch(smaller<Index>(depth, left));
  };
  const auto publish = [&] {
    buffer ^= 1;
    x.store(x_slabs[buffer], metric, delicate);
    y.store(y_slabs[buffer], metric, delicate);
    __syncthreads();
  };

  // Each slab is fetched while the one before it is used, and with two buffers one barrier separates them.
  Index left = pairs.d;
  fetch(left);
  publish();
  for (int in_chunk = 0; left >= depth;) {
    left -= depth;
    fetch(left);
#pragma unroll(Metric::costly ? 1 : depth)
    for (int k = 0; k < depth; ++k) own.step(metric, x_slabs[buffer], y_slabs[buffer], k);
    if (left == 0) break;
    publish();
    if ((in_chunk += depth) == Metric::chunk) {
      own.template fold<false>(metric, totals, pairs.d - left == Metric::chunk);
      in_chunk = 0;
    }
  }
#pragma unroll 1
  for (int k = 0; k < static_cast<int>(left); ++k) own.step(metric, x_slabs[buffer], y_slabs[buffer], k);
  if (pairs.d > Metric::chunk) own.template fold<true>(metric, totals, false);
  if constexpr (Metric::guarded) delicate = __syncthreads_or(delicate) != 0;

  const bool plain = Rows::each > 4 && tile.height == Rows::points && tile.width == Cols::points &&
                     pairs.first_row(tile.col + Cols::points - 1) <= tile.row && pairs.out.row_stride == 1;
  if (plain) {
    own.template store<true>(metric, pairs, tile, delicate);
  } else {
    own.template store<false>(metric, pairs, tile, delicate);
  }
}

/// Whether neighbouring threads should read a point's coordinates. With very few, most of those threads would idle.
inline bool by_coordinates(const View& points) { return runs_along_rows(points) && points.cols > 4; }

template <class Tiling, class Metric>
void launch_pairwise(const Stream& stream, const DistanceJob& job, const Metric& metric) {
  const Pairs<typename Metric::Scalar> pairs(job);
  const Index down = divide_up(pairs.n, Tiling::Rows::points);
  const Index across = divide_up(pairs.m, Tiling::Cols::points);
  constexpr Index most = 65535;  // Of a grid's y and z. Its x takes as many rows as any memory holds.
  for (Index member = 0; member < pairs.count; member += most) {
    for (Index tile = 0; tile < across; tile += most) {
      const dim3 blocks(down, std::min(most, across - tile), std::min(most, pairs.count - member));
      launch(stream, pairwise_kernel<Metric, Tiling>, blocks, Tiling::threads, pairs, metric,
             TileGrid{tile * Tiling::Cols::points, member, by_coordinates(job.x), by_coordinates(job.y)});
    }
  }
}

}  // namespace eigenlift::detail::gpu
