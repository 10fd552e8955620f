// Points as tensor cores read them, and the order in which tiles of their products are made.
#pragma once

#include <cstddef>

#include "cuda/runtime/warp.cuh"
#include "src/metrics/arithmetic.hpp"

namespace eigenlift::detail::gpu {

/// A panel holds a line of coordinates for each point of a block. It lies in global memory exactly as wgmma reads it
/// from shared memory, so moving one is a plain copy.
constexpr int block_points = 128;
constexpr int line_bytes = 128;
constexpr int panel_bytes = block_points * line_bytes;

__device__ inline unsigned within_block(Index point) { return static_cast<unsigned>(point) % block_points; }

/// Where a byte of a point's line is in its panel. Swizzling the 16-byte pieces spreads eight lines over the banks.
__device__ inline int swizzled(int point, int byte) { return point * line_bytes + (byte ^ point % 8 * 16); }

/// One side of a schedule. The last block of each member is padded with zeros.
struct Panels {
  std::byte* data;
  unsigned blocks;         ///< Of one member.
  unsigned member_stride;  ///< In blocks; 0 for a broadcast.

  __device__ Index block(unsigned member, unsigned index) const { return Index{member} * member_stride + index; }
  __host__ __device__ std::byte* first_panel(Index block, int steps) const {
    return data + block * steps * panel_bytes;
  }
};

/// The first blocks of a tile, which has one block of y and `span` of x.
struct TilePlace {
  unsigned member;
  unsigned x;
  unsigned y;
};

/// What a main loop multiplies, and in which order.
struct TileSchedule {
  Panels x;
  Panels y;
  int steps;  ///< Panels to a block.
  unsigned members;
  bool triangle;  ///< Only the blocks with x ≥ y are wanted.
  unsigned band;  ///< This many tiles of x meet every block of y before the next do, so that they stay in a cache.
  bool in_runs = false;  ///< Each block of the grid takes a run of tiles, instead of every so many.

  __device__ bool wants(unsigned x_block, unsigned y_block) const {
    return x_block < x.blocks && (!triangle || x_block >= y_block);
  }

  /// Deals the tiles to the blocks of the grid.
  template <unsigned Span, class Visit>
  __device__ void for_each_tile(Visit visit) const {
    const unsigned down = (x.blocks + Span - 1) / Span;
    const unsigned per_member = down * y.blocks;
    const auto run_start = [&](unsigned block) -> unsigned { return Index{per_member} * members * block / gridDim.x; };
    const unsigned end = in_runs ? run_start(blockIdx.x + 1) : per_member * members;
    for (unsigned tile = in_runs ? run_start(blockIdx.x) : blockIdx.x; tile < end; tile += in_runs ? 1 : gridDim.x) {
      const unsigned member = members == 1 ? 0 : tile / per_member;
      const unsigned within = tile - member * per_member;
      const unsigned first = within / y.blocks / band * band;
      const unsigned height = smaller(band, down - first);
      const unsigned in_band = within - first * y.blocks;
      const TilePlace place{member, (first + in_band % height) * Span, in_band / height};
      if (!triangle || place.x + Span > place.y) visit(place);
    }
  }
};

/// A warp's 16 points of y and some points of x, each counted from the start of its member.
///
/// A main loop hands its dot products to an epilogue patch by patch, in the layout of the tensor cores: dots[4 j + e]
/// belongs to y + lane / 4 + 8 (e / 2) and x + 8 j + 2 (lane % 4) + e % 2. An epilogue has
///   PointData, data(axis, block)   what it needs of each point of a block; wgmma's loop fetches that with the panels
///   scratch_bytes(width)           the shared memory that a warp needs for a patch of that many points of x
///   begin()                        a Start, which each thread keeps
///   apply(dots, patch, data, start, scratch)
struct Patch {
  static constexpr int height = 16;
  unsigned member;
  Index x;
  Index y;
};

enum class Axis { x, y };

/// The data of a patch's points, from its first of each side on.
template <class PointData>
struct PatchData {
  const PointData* x;
  const PointData* y;
};

struct Start {
  bool active = true;  ///< False if the plan gives the job to another kernel.
  bool split = false;
};

// A layout has the `coordinates` of a point's line, and the `chunk_steps` panels of one running sum, or 0 for all.

/// 64 halves, summed in the tensor cores throughout. It is enough to rule out neighbors.
struct SingleHalf {
  using Real = float;
  static constexpr int coordinates = 64;
  static constexpr int chunk_steps = 0;
};

/// 32 high halves, then the 32 low ones. Three products give 22 bits. Tensor cores truncate their sums, so each step's
/// sum is added outside them.
struct SplitHalf {
  using Real = float;
  static constexpr int coordinates = 32;
  static constexpr int chunk_steps = 32;
};

struct FullDouble {
  using Real = double;
  static constexpr int coordinates = 16;
  static constexpr int chunk_steps = 0;
};

template <class Layout>
EIGENLIFT_HOST_DEVICE int steps_for(Index d) {
  return static_cast<int>(divide_up(d, Layout::coordinates));
}

/// Calls `step(index)`, which adds to `dots`, for each step from the first on, and keeps the sums' error from growing
/// with their length.
template <class Layout, int Patches, int Size, class Step>
__device__ __forceinline__ void accumulate(typename Layout::Real (&dots)[Patches][Size], int first, int steps,
                                           Step step) {
  constexpr int chunk = Layout::chunk_steps;
  constexpr int count = Patches * Size;
  // Folding is rare and must not take registers, so it is a loop over memory.
  [[maybe_unused]] typename Layout::Real parts[count];
  [[maybe_unused]] typename Layout::Real totals[count];
#pragma unroll 1
  for (int done = first; done < steps;) {
    step(done++);
    if constexpr (chunk > 0) {
      if (steps <= chunk || (done % chunk != 0 && done != steps)) continue;
#pragma unroll
      for (int e = 0; e < count; ++e) parts[e] = dots[e / Size][e % Size];
#pragma unroll 8
      for (int e = 0; e < count; ++e) {
        if (done == chunk) totals[e] = 0;
        carry(totals[e], parts[e]);
        if (done == steps) parts[e] = totals[e];
      }
#pragma unroll
      for (int e = 0; e < count; ++e) dots[e / Size][e % Size] = parts[e];
    }
  }
}

}  // namespace eigenlift::detail::gpu
