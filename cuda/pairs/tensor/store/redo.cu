// Computes directly what a product could not vouch for.
#include "cuda/pairs/direct/pairwise.cuh"
#include "cuda/pairs/tensor/mainloop/panels.cuh"
#include "cuda/pairs/tensor/store/output.cuh"

namespace eigenlift::detail::gpu {
namespace {

constexpr int redo_threads = 256;
/// With more marks than this, a cell is cheaper to redo whole.
constexpr unsigned most_sparse = block_points * block_points / redo_cost;

/// Deals the cells to the blocks of the grid, and visits those that are wanted. A warp looks at 32 in one load.
template <class T, class Wanted, class Visit>
__device__ void for_each_cell(const Output<T>& output, Wanted wanted, Visit visit) {
  const unsigned cells = output.cells();
  const auto place = [&](unsigned cell) {
    const unsigned column = cell / output.x_blocks;
    return TilePlace{column / output.y_blocks, cell % output.x_blocks, column % output.y_blocks};
  };
  for (unsigned first = blockIdx.x; first < cells; first += warp_size * gridDim.x) {
    const unsigned own = first + lane_index() * gridDim.x;
    for (unsigned left = __ballot_sync(whole_warp, own < cells && wanted(place(own))); left != 0; left &= left - 1) {
      visit(place(first + (__ffs(left) - 1) * gridDim.x));
      __syncthreads();
    }
  }
}

/// Lanes that share a pair.
constexpr int redo_team = 8;

template <class T>
__global__ __launch_bounds__(redo_threads, 4) void redo_pairs(EIGENLIFT_IN_PLACE Output<T> output) {
  __shared__ unsigned short marked[most_sparse];
  __shared__ unsigned count;
  const Pairs<T>& pairs = output.pairs;
  const auto is_sparse = [&](TilePlace cell) {
    return output.doubts_in(cell.member, cell.x, cell.y) - 1 < most_sparse;
  };
  for_each_cell(output, is_sparse, [&](TilePlace cell) {
    const auto row = [&](int pair) { return Index{cell.x} * block_points + pair % block_points; };
    const auto col = [&](int pair) { return Index{cell.y} * block_points + pair / block_points; };
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    std::uint64_t marks = 0;
#pragma unroll 16
    for (int pass = 0; pass < block_points * block_points / redo_threads; ++pass) {
      const Index i = row(threadIdx.x);
      const Index j = col(threadIdx.x + pass * redo_threads);
      const bool exists = i < pairs.n && j < pairs.m && i >= output.first_row(j);
      const T value = exists ? __ldcs(pairs.out.data + pairs.offset(i, j, cell.member)) : 0;
      marks |= std::uint64_t{value == doubtful_mark} << pass;
    }
    for (; marks != 0; marks &= marks - 1)
      marked[atomicAdd(&count, 1)] = threadIdx.x + (__ffsll(static_cast<long long>(marks)) - 1) * redo_threads;
    __syncthreads();
    EIGENLIFT_ASSERT(count == output.doubts_in(cell.member, cell.x, cell.y));

    // A warp's teams keep in step, so those past the end repeat the last pair.
    for (unsigned first = threadIdx.x / warp_size * (warp_size / redo_team); first < count;
         first += redo_threads / redo_team) {
      const unsigned own = first + lane_index() / redo_team;
      const int pair = marked[smaller(own, count - 1)];
      const Index i = row(pair);
      const Index j = col(pair);
      const T distance = pair_distance<redo_team, T>(output.metric, {&pairs.x(i, 0, cell.member), 1, pairs.d}, true,
                                                     {&pairs.y(j, 0, cell.member), 1, pairs.d}, true);
      if (own >= count || threadIdx.x % redo_team != 0) continue;
      pairs.out.data[pairs.offset(i, j, cell.member)] = distance;
      if (output.mirrored) pairs.out(j, i, cell.member) = distance;
    }
  });
}

/// The direct kernel is symmetric by itself, so a mirrored cell is computed too.
template <class T, class Tiling = LargeTiles<T>>
__global__ __launch_bounds__(Tiling::threads, Tiling::blocks) void redo_cells(EIGENLIFT_IN_PLACE Output<T> output) {
  static_assert(Tiling::Rows::points == block_points);
  const auto is_dense = [&](TilePlace cell) {
    const bool image = output.mirrored && cell.x < cell.y;
    return output.plan->tier == Tier::direct ||
           output.doubts_in(cell.member, image ? cell.y : cell.x, image ? cell.x : cell.y) > most_sparse;
  };
  for_each_cell(output, is_dense, [&](TilePlace cell) {
    const Index end = smaller(Index{cell.y + 1} * block_points, output.pairs.m);
#pragma unroll 1
    for (Index col = Index{cell.y} * block_points; col < end; col += Tiling::Cols::points)
      store_tile<Tiling>(output.pairs, {true, true}, output.metric, Index{cell.x} * block_points, col, cell.member);
  });
}

}  // namespace

template <class T>
void redo_doubtful(const Stream& stream, const Card& card, const Output<T>& output) {
  launch(stream, redo_pairs<T>, 4 * card.multiprocessors, redo_threads, output);
  launch(stream, redo_cells<T>, LargeTiles<T>::blocks * card.multiprocessors, LargeTiles<T>::threads, output);
}

template void redo_doubtful(const Stream&, const Card&, const Output<float>&);
template void redo_doubtful(const Stream&, const Card&, const Output<double>&);

}  // namespace eigenlift::detail::gpu
