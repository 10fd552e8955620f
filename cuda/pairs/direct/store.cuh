// The direct main loop's epilogue for distances that are stored, in any form.
#pragma once

#include "cuda/pairs/direct/mainloop.cuh"
#include "cuda/runtime/warp.cuh"

namespace eigenlift::detail::gpu {

/// Stores one tile's distances, and redoes the rare doubtful ones.
template <class Metric, class Tiling>
struct StoreTile {
  using T = typename Metric::Scalar;
  using Own = ThreadTile<Metric, Tiling>;
  using Rows = typename Tiling::Rows;
  using Cols = typename Tiling::Cols;
  static_assert(Rows::each * Cols::each <= 64, "doubtful pairs are marked in one word");

  const Pairs<T>& pairs;
  const Metric& metric;

  static constexpr int unroll = Metric::costly ? 1 : Metric::common ? Tiling::depth : 4;
  static __device__ constexpr int columns() { return Cols::points; }
  static __device__ constexpr bool advance(Tile& /*tile*/) { return false; }

  __device__ __forceinline__ void apply(const Own& own, const Tile& tile, bool delicate,
                                        typename Own::Column* /*spare*/) const {
    const bool plain = Rows::each > 4 && tile.height == Rows::points && tile.width == Cols::points &&
                       pairs.first_row(tile.col + Cols::points - 1) <= tile.row && pairs.out.row_stride == 1;
    plain ? store<true>(own, tile, delicate) : store<false>(own, tile, delicate);
  }

 private:
  /// `Plain` promises a whole tile with adjacent rows.
  template <bool Plain>
  __device__ void store(const Own& own, const Tile& tile, bool delicate) const {
    const Index first_row = tile.row + Own::row_lane();
    const Index first_col = tile.col + Own::col_lane();
    const Index row_step = Rows::lanes * (Plain ? 1 : pairs.out.row_stride);
    const int rows_end = tile.height - Own::row_lane();
    T x_summaries[Rows::each];
#pragma unroll
    for (int r = 0; r < Rows::each; ++r) {
      x_summaries[r] = summary_of<Metric>(pairs.x, first_row + r * Rows::lanes, pairs.d, tile.member,
                                          Plain || r * Rows::lanes < rows_end);
    }
    std::uint64_t doubtful = 0;
#pragma unroll
    for (int c = 0; c < Cols::each; ++c) {
      if (!Plain && Own::col_lane() + c * Cols::lanes >= tile.width) break;
      const Index j = first_col + c * Cols::lanes;
      const int rows_begin = smaller<Index>(larger<Index>(pairs.first_row(j) - first_row, 0), Rows::points);
      const T y_summary = summary_of<Metric>(pairs.y, j, pairs.d, tile.member, true);
      T* out = pairs.out.data + pairs.offset(first_row, j, tile.member);
#pragma unroll
      for (int r = 0; r < Rows::each; ++r, out += row_step) {
        const auto state = own.column(c).states[r];
        const bool exists = Plain || (r * Rows::lanes >= rows_begin && r * Rows::lanes < rows_end);
        const T distance = take_finish(metric, state, x_summaries[r], y_summary);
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

  static __device__ __noinline__ void redo(const Metric& metric, const Pairs<T>& pairs, Index first_row,
                                           Index first_col, Index member, std::uint64_t marked) {
    for (; marked != 0; marked &= marked - 1) {
      const int pair = __ffsll(static_cast<long long>(marked)) - 1;
      pairs.redo(metric, first_row + pair % Rows::each * Rows::lanes, first_col + pair / Rows::each * Cols::lanes,
                 member);
    }
  }
};

template <class Tiling, class Metric, class T>
__device__ __forceinline__ void store_tile(const Pairs<T>& pairs, ReadOrder order, const Metric& metric, Index row,
                                           Index col, Index member) {
  const Tile tile = tile_at<Tiling>(pairs, row, col, member);
  StoreTile<Metric, Tiling> epilogue{pairs, metric};
  if (pairs.first_row(col) < row + tile.height) mainloop<Tiling>(pairs, order, metric, tile, epilogue);
}

/// A block to each tile, of the columns and members from these on.
template <class Tiling, class Metric, class T>
__device__ __forceinline__ void store_tiles(const Pairs<T>& pairs, const Metric& metric, ReadOrder order,
                                            Index first_col, Index first_member) {
  store_tile<Tiling>(pairs, order, metric, Index{blockIdx.x} * Tiling::Rows::points,
                     first_col + Index{blockIdx.y} * Tiling::Cols::points, first_member + blockIdx.z);
}

}  // namespace eigenlift::detail::gpu
