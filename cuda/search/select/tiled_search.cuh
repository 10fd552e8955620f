// The direct main loop's epilogue for searches, in any metric and any number of coordinates.
#pragma once

#include "cuda/search/select/selection.cuh"

namespace eigenlift::detail::gpu {

/// Points run along a warp's lanes, and each warp has queries of its own. States take at most 64 registers, unless
/// one alone takes 8.
template <class Metric, int Bytes = sizeof(typename Metric::State)>
using SearchTiles =
    std::conditional_t<Metric::costly || (Bytes > 8), Tiling<Side<warp_size, 4>, Side<8, 4>, 8, (Bytes > 16 ? 1 : 2)>,
                       Tiling<Side<warp_size, (Metric::common && Bytes == 4 ? 8 : 4)>, Side<8, 8>, 8, 2>>;

/// Takes a block through the tiles of its split, and each warp's pairs to its lists.
template <class Metric, class Tiling>
struct SelectFromTiles : Selection<Metric, Tiling::Cols::lanes> {
  using Own = ThreadTile<Metric, Tiling>;
  static constexpr int height = Tiling::Rows::points;
  static constexpr int unroll = 1;

  const SearchArguments<typename Metric::Scalar>& job;
  unsigned visit = 0;

  __device__ bool advance(Tile& tile) {
    tile = tile_at<Tiling>(job.pairs, job.plan.order.after(tile.row / height) * height, tile.col, 0);
    return ++visit < this->visits();
  }

  /// The columns that pass the screen move to `spare` memory, which frees the tile's registers.
  __device__ __forceinline__ void apply(const Own& own, const Tile& tile, bool delicate, typename Own::Column* spare) {
    const auto limits = this->limits(tile.row);
    unsigned passing = 0;
#pragma unroll
    for (int c = 0; c < Tiling::Cols::each; ++c) {
      if (this->passes_screen(own.column(c).states, __shfl_sync(whole_warp, limits, c))) passing |= 1U << c;
    }
    passing = warp_union(passing) & ((1U << this->columns()) - 1);
#pragma unroll
    for (int c = 0; c < Tiling::Cols::each && passing != 0; ++c) {
      if ((passing >> c & 1) != 0) spare[c] = own.column(c);
    }
    for (; passing != 0; passing &= passing - 1) {
      const int c = __ffs(passing) - 1;
      this->insert(spare[c].states, c, tile.row, __shfl_sync(whole_warp, limits, c), delicate);
    }
    this->end_tile(visit);
  }
};

template <class Metric, class Tiling>
__global__ __launch_bounds__(Tiling::threads, Tiling::blocks) void search_kernel(
    EIGENLIFT_IN_PLACE SearchArguments<typename Metric::Scalar> job, EIGENLIFT_IN_PLACE Metric metric) {
  using Cols = typename Tiling::Cols;
  __shared__ TopK lists[Cols::points];
  const Index first_query = Index{blockIdx.x} * Cols::points;
  const int warp = threadIdx.x / warp_size;
  SelectFromTiles<Metric, Tiling> epilogue{{metric, job, first_query + warp, Cols::each, lists + warp * Cols::each},
                                           job};
  const Tile first = tile_at<Tiling>(job.pairs, epilogue.first_tile() * Tiling::Rows::points, first_query, 0);
  mainloop<Tiling>(job.pairs, job.read_order, metric, first, epilogue);
}

}  // namespace eigenlift::detail::gpu
