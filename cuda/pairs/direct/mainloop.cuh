// The direct main loop: tiles of distances from differences, for every metric and layout, and any use of them.
#pragma once

#include "cuda/pairs/direct/tiling.cuh"
#include "src/points/pairs.hpp"

namespace eigenlift::detail::gpu {

/// A block's pairs.
struct Tile {
  Index row;
  Index col;
  Index member;
  int height;
  int width;
};

template <class Tiling, class T>
__device__ Tile tile_at(const Pairs<T>& pairs, Index row, Index col, Index member) {
  return {row, col, member, static_cast<int>(smaller<Index>(Tiling::Rows::points, pairs.n - row)),
          static_cast<int>(smaller<Index>(Tiling::Cols::points, pairs.m - col))};
}

/// A thread's share of a tile: the states of its pairs, in registers.
template <class Metric, class Tiling>
class ThreadTile {
  using T = typename Metric::Scalar;
  using State = typename Metric::State;
  using Rows = typename Tiling::Rows;
  using Cols = typename Tiling::Cols;

 public:
  struct alignas(Rows::each * sizeof(State) < 16 ? sizeof(State) : 16) Column {
    State states[Rows::each];
  };

  /// Steps through coordinate k of slabs whose first is `start`, in its first `Columns`.
  template <int Columns, class XSlab, class YSlab>
  __device__ void step(const Metric& metric, const XSlab& x_slab, const YSlab& y_slab, int k, Index start) {
    constexpr int span = Metric::span;
    T x[span][Rows::each];
    T y[span][Cols::each];
#pragma unroll
    for (int part = 0; part < span; ++part) {
      x_slab.read(k + part, row_lane(), x[part]);
      y_slab.read(k + part, col_lane(), y[part]);
    }
    const T weight = weight_of(metric, start + k);
#pragma unroll
    for (int c = 0; c < Columns; ++c) {
#pragma unroll
      for (int r = 0; r < Rows::each; ++r)
        take_step(metric, columns_[c].states[r], x[0][r], x[span - 1][r], y[0][c], y[span - 1][c], weight);
    }
  }

  __device__ const Column& column(int c) const { return columns_[c]; }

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

  static __device__ int row_lane() { return threadIdx.x % Rows::lanes; }
  static __device__ int col_lane() { return threadIdx.x / Rows::lanes; }

 private:
  Column columns_[Cols::each] = {};
};

/// Takes a block of `Tiling::threads` through one tile or several, and hands each to an epilogue, which has
///   unroll                       how many steps of a full slab are unrolled
///   columns()                    how many of a thread's columns it wants; if none or one, the others are skipped
///   advance(tile)                moves on to the block's next tile, or returns false
///   apply(own, tile, delicate, spare)
/// `delicate` is as for a metric's `doubtful`, and `spare` is memory with room for the thread's columns.
///
/// A slab of each side is fetched into registers while the last is used, even if that is of the tile before. It is then
/// stored in the other of two buffers, which every thread left before the last barrier. So one barrier a slab is
/// enough.
template <class Tiling, class Metric, class Epilogue, class T = typename Metric::Scalar>
__device__ __forceinline__ void mainloop(const Pairs<T>& pairs, ReadOrder order, const Metric& metric, Tile next,
                                         Epilogue& epilogue) {
  using Rows = typename Tiling::Rows;
  using Cols = typename Tiling::Cols;
  constexpr int depth = Tiling::depth;
  static_assert(Metric::chunk % depth == 0, "every tiling must fold at the same coordinates, to give the same bits");
  __shared__ Slab<T, Rows, depth> x_slabs[2];
  __shared__ Slab<T, Cols, depth> y_slabs[2];

  using XLoader = SlabLoader<T, Rows, depth, Tiling::threads>;
  using YLoader = SlabLoader<T, Cols, depth, Tiling::threads>;
  const auto x_loader = [&] { return XLoader(pairs.x, next.row, next.member, next.height, order.x_by_coordinates); };
  const auto y_loader = [&] { return YLoader(pairs.y, next.col, next.member, next.width, order.y_by_coordinates); };
  XLoader x = x_loader();
  YLoader y = y_loader();
  const auto fetch = [&](Index left) {
    x.fetch(smaller<Index>(depth, left));
    y.fetch(smaller<Index>(depth, left));
  };
  fetch(pairs.d);

  // The totals are touched once a chunk and must not take registers. Hiding their address keeps them in memory.
  typename ThreadTile<Metric, Tiling>::Column totals_storage[Cols::each];
  auto* totals = totals_storage;
  asm("" : "+l"(totals));

  int buffer = 0;
  bool more = false;
#pragma unroll 1
  do {
    const Tile tile = next;
    EIGENLIFT_ASSERT(tile.height > 0 && tile.width > 0 && pairs.d > 0);
    ThreadTile<Metric, Tiling> own;
    bool delicate = false;
    const auto publish = [&] {
      buffer ^= 1;
      x.store(x_slabs[buffer], metric, delicate);
      y.store(y_slabs[buffer], metric, delicate);
      __syncthreads();
    };
    const auto step_through = [&](auto unroll, int steps, Index start) {
      if (epilogue.columns() > 1) {
#pragma unroll(decltype(unroll)::value)
        for (int k = 0; k < steps; k += Metric::span)
          own.template step<Cols::each>(metric, x_slabs[buffer], y_slabs[buffer], k, start);
      } else if (epilogue.columns() == 1) {
#pragma unroll 1
        for (int k = 0; k < steps; k += Metric::span)
          own.template step<1>(metric, x_slabs[buffer], y_slabs[buffer], k, start);
      }
    };

    // The last slab comes after this loop, unless it is full and unrolling it gains anything.
    Index left = pairs.d;
    publish();
    for (int in_chunk = 0; left >= depth + (Epilogue::unroll == 1);) {
      const Index start = pairs.d - left;
      left -= depth;
      fetch(left);
      step_through(std::integral_constant<int, Epilogue::unroll>(), depth, start);
      if (left == 0) break;
      publish();
      if ((in_chunk += depth) == Metric::chunk) {
        if (epilogue.columns() > 0) own.template fold<false>(metric, totals, pairs.d - left == Metric::chunk);
        in_chunk = 0;
      }
    }
    more = epilogue.advance(next);
    if (more) {
      x = x_loader();
      y = y_loader();
      fetch(pairs.d);
    }
    step_through(std::integral_constant<int, 1>(), static_cast<int>(left), pairs.d - left);
    if (pairs.d > Metric::chunk && epilogue.columns() > 0) own.template fold<true>(metric, totals, false);
    if constexpr (Metric::guarded) delicate = __syncthreads_or(delicate) != 0;
    if (epilogue.columns() > 0) epilogue.apply(own, tile, delicate, totals);
  } while (more);
}

}  // namespace eigenlift::detail::gpu
