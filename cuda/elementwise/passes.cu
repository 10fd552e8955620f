// Runs passes. One precompiled kernel for each TypeSet interprets any program, so no call waits for a compiler.
#include <algorithm>
#include <climits>

#include "cuda/elementwise/lanes.cuh"
#include "cuda/elementwise/passes.hpp"
#include "cuda/runtime/launcher.cuh"
#include "eigenlift/core/errors.hpp"
#include "src/ops/arrays.hpp"
#include "src/ops/reducers.hpp"
#include "src/runtime/array.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr int block_bits = 8;
constexpr int block_threads = 1 << block_bits;

/// How threads cover a matrix. A thread keeps to one column, and its strips interleave with those of the other threads
/// of that column: 2^down_bits in its block, in each of `splits` blocks.
struct Geometry {
  int down_bits;
  bool columns_first;  ///< Neighboring threads take neighboring columns, since those lie closer in memory.
  unsigned splits;
  unsigned column_groups;

  __host__ __device__ int down() const { return 1 << down_bits; }
  __host__ __device__ int across() const { return block_threads >> down_bits; }
  unsigned blocks() const { return splits * column_groups; }
};

/// One thread's place in a geometry.
struct ThreadPosition {
  Index col;
  unsigned split;
  int rank;      ///< Among the block's threads for this column.
  int distance;  ///< In the block, from one of those to the next.

  __device__ explicit ThreadPosition(Geometry geometry) {
    const int thread = threadIdx.x;
    if (geometry.columns_first) {
      split = blockIdx.x / geometry.column_groups;
      col = Index{blockIdx.x - split * geometry.column_groups} * geometry.across() + (thread & (geometry.across() - 1));
      rank = thread >> (block_bits - geometry.down_bits);
      distance = geometry.across();
    } else {
      const unsigned group = blockIdx.x / geometry.splits;
      split = blockIdx.x - group * geometry.splits;
      col = Index{group} * geometry.across() + (thread >> geometry.down_bits);
      rank = thread & (geometry.down() - 1);
      distance = 1;
    }
  }
};

/// Merges the states of a column's threads. Returns whether this thread holds the outcome.
template <class Reducer>
__device__ bool merge_in_block(const Reducer& reducer, typename Reducer::State& state, Geometry geometry,
                               ThreadPosition position, Accumulator* shared) {
  for (int half = geometry.down() / 2; half > 0; half /= 2) {
    if (position.rank >= half && position.rank < 2 * half) shared[threadIdx.x].write(state);
    __syncthreads();
    if (position.rank < half) reducer.merge(state, shared[threadIdx.x + half * position.distance].read(reducer));
  }
  return position.rank == 0;
}

/// With `partial`, a reduction leaves its states there, split by split, instead of its results.
template <class Register>
__global__ __launch_bounds__(block_threads, 3) void pass_kernel(EIGENLIFT_IN_PLACE Pass pass, Geometry geometry,
                                                                Accumulator* partial) {
  const ThreadPosition position(geometry);
  const Index reach = Index{Register::size} << geometry.down_bits;
  const Index end = position.col < pass.cols ? pass.rows : 0;
  Accumulator accumulator{};
  for (Index row = position.split * reach + position.rank; row < end; row += geometry.splits * reach) {
    const auto rest = static_cast<int>(smaller(end - row, reach));
    const Strip strip{row, position.col, geometry.down(), (rest + geometry.down() - 1) >> geometry.down_bits};
    Register top{};
    Register operand{};
    Register stack[Pass::max_depth];
    Interpreter<Register>::run(pass, strip, top, operand, stack);
    if (pass.reduction == Reduction::none) {
      Interpreter<Register>::store(pass, strip, top);
      continue;
    }
    with_reducer<Register>(pass, [&](auto reducer) {
      const auto value = [&](int r) { return top.template get<typename decltype(reducer)::Held>(r); };
      accumulator.merge(reducer, reducer.template of<Register::size>(value, strip.count, strip.first(pass.numbering),
                                                                     strip.step(pass.numbering)));
    });
  }
  if (pass.reduction == Reduction::none) return;

  __shared__ Accumulator shared[block_threads];
  with_reducer<Register>(pass, [&](auto reducer) {
    auto state = accumulator.read(reducer);
    if (!merge_in_block(reducer, state, geometry, position, shared) || position.col >= pass.cols) return;
    partial != nullptr ? partial[position.split * pass.cols + position.col].write(state)
                       : deliver(pass, reducer, state, position.col);
  });
}

/// Merges `count` partial states for each of `results`. It delivers them, or else leaves them in place of the first.
__global__ __launch_bounds__(block_threads) void merge_kernel(EIGENLIFT_IN_PLACE Pass pass, Geometry geometry,
                                                              Accumulator* partial, Index count, Index results,
                                                              bool delivers) {
  const ThreadPosition position(geometry);
  __shared__ Accumulator shared[block_threads];
  with_reducer<Lanes<TypeSet::all>>(pass, [&](auto reducer) {
    typename decltype(reducer)::State state{};
    for (Index k = position.rank; k < count && position.col < results; k += geometry.down())
      reducer.merge(state, partial[k * results + position.col].read(reducer));
    if (!merge_in_block(reducer, state, geometry, position, shared) || position.col >= results) return;
    delivers ? deliver(pass, reducer, state, position.col) : partial[position.col].write(state);
  });
}

/// The bits of the least power of two that is at least `count`, up to a block.
int bits_for(Index count) {
  int bits = 0;
  while (bits < block_bits && Index{1} << bits < count) ++bits;
  return bits;
}

/// Gives each column 2^down_bits threads of a block, or more if there are too few columns to fill it.
Geometry cover(Index cols, int down_bits, bool columns_first) {
  Geometry geometry{std::max(down_bits, block_bits - bits_for(cols)), columns_first, 1, 0};
  const Index groups = divide_up(cols, geometry.across());
  if (groups > INT_MAX) throw ShapeError("the expression has more coefficients than a GPU can visit");
  geometry.column_groups = static_cast<unsigned>(groups);
  return geometry;
}

/// A thread takes one strip.
Geometry plan_store(Pass& pass, int lanes) {
  // Strips along rows fill up however short the columns are, and read a transposed input in whole cache lines.
  const bool turned = pass.cols >= lanes && (pass.inputs_along_rows() > 0 || pass.rows < 4 * block_threads * lanes);
  if (turned) pass.transpose();
  constexpr int turned_bits = 3;  // A warp's width of columns.
  Geometry geometry = cover(pass.cols, turned ? turned_bits : bits_for(divide_up(pass.rows, lanes)), turned);
  geometry.splits = static_cast<unsigned>(
      std::min<Index>(divide_up(pass.rows, geometry.down() * lanes), INT_MAX / geometry.column_groups));
  return geometry;
}

/// A thread takes as many strips as leave enough blocks, since merging them is a fixed cost.
Geometry plan_reduction(const Pass& pass, int lanes, int multiprocessors) {
  const Index enough_blocks = 12 * Index{multiprocessors};
  const bool columns_first = pass.inputs_along_rows() > pass.inputs_down_columns();
  const int fewest_bits = columns_first ? 3 : 5;  // Leaves a warp whole cache lines either way.
  const int wanted_bits = columns_first ? 0 : bits_for(divide_up(enough_blocks * block_threads, pass.cols));
  Geometry geometry = cover(
      pass.cols, std::min(std::max(fewest_bits, wanted_bits), bits_for(divide_up(pass.rows, lanes))), columns_first);
  constexpr Index shortest_split = 512;  // Keeps the partial states to a hundredth of the input.
  const Index most_splits = pass.rows / std::max<Index>(shortest_split, 2 * geometry.down() * lanes);
  geometry.splits =
      static_cast<unsigned>(std::max<Index>(1, std::min(enough_blocks / geometry.column_groups, most_splits)));
  return geometry;
}

template <class Register>
void run_with(Stream& stream, Device& device, Pass& pass) {
  const bool stores = pass.reduction == Reduction::none;
  const Geometry geometry =
      stores ? plan_store(pass, Register::size) : plan_reduction(pass, Register::size, stream.multiprocessors());
  const Index results = pass.whole ? 1 : pass.cols;
  const Index count = stores ? 1 : geometry.splits * (pass.cols / results);
  const Array scratch = allocate_accumulators(device, count > 1 ? count * results : 0);
  auto* const partial = static_cast<Accumulator*>(scratch.data);
  launch(stream, pass_kernel<Register>, geometry.blocks(), block_threads, pass, geometry, partial);
  if (count > 1) merge_partial(stream, pass, partial, geometry.splits);
}

}  // namespace

void merge_partial(const Stream& stream, const Pass& pass, Accumulator* partial, Index splits) {
  const auto merge = [&](Index count, Index results, bool delivers) {
    const Geometry merging = cover(results, bits_for(count / 4), true);
    launch(stream, merge_kernel, merging.blocks(), block_threads, pass, merging, partial, count, results, delivers);
  };
  if (!pass.whole) return merge(splits, pass.cols, true);
  constexpr Index most_at_once = 64 * block_threads;  // One block makes a single result.
  if (splits == 1 || splits * pass.cols <= most_at_once) return merge(splits * pass.cols, 1, true);
  merge(splits, pass.cols, false);
  merge(pass.cols, 1, true);
}

void run_pass(Stream& stream, Device& device, Pass& pass) {
  if (pass.types == TypeSet::floats) return run_with<Lanes<TypeSet::floats>>(stream, device, pass);
  if (pass.types == TypeSet::reals) return run_with<Lanes<TypeSet::reals>>(stream, device, pass);
  run_with<Lanes<TypeSet::all>>(stream, device, pass);
}

}  // namespace eigenlift::detail::gpu
