// The main loop on mma.sync, for every card from sm_80 on.
#pragma once

#include "cuda/pairs/tensor/mainloop/panels.cuh"

namespace eigenlift::detail::gpu::mma {

/// Eight warps make a tile of one block by one block, each as two patches.
constexpr int threads = 256;
constexpr int patch_width = 64;
/// The most that fit the 99 KiB of consumer cards.
constexpr int stages = 3;
constexpr int stage_bytes = 2 * panel_bytes;

/// A warp's lines in a stage.
struct Lines {
  const std::byte* x;
  const std::byte* y;
};

/// A warp's first points in its tile.
__device__ inline int first_x(int warp) { return warp % 2 * patch_width; }
__device__ inline int first_y(int warp) { return warp / 2 * 2 * Patch::height; }

__device__ inline Patch patch_of(TilePlace tile, int warp, int i) {
  return {tile.member, Index{tile.x} * block_points + first_x(warp),
          Index{tile.y} * block_points + first_y(warp) + i * Patch::height};
}

/// A stage holds a panel of x and then one of y.
__device__ inline Lines lines_of(const std::byte* stage, int warp) {
  return {stage + first_x(warp) * line_bytes, stage + panel_bytes + first_y(warp) * line_bytes};
}

/// Four 8 × 8 matrices of halves, whose rows the lanes name.
__device__ inline void load_matrices(unsigned (&to)[4], const std::byte* lines, int line, int piece) {
  const unsigned address = shared_address(lines + swizzled(line, 16 * piece));
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(address)
               : "memory");
}

/// Calls `multiply(sums, product)` for each 16 × 8 part of the patches, where `product(sums, p, q)` adds that of the
/// p-th 16 halves of y's lines and the q-th of x's.
template <class Multiply>
__device__ __forceinline__ void multiply_halves(float (&dots)[2][32], Lines lines, Multiply multiply) {
  const int lane = lane_index();
  unsigned y[2][4][4];
#pragma unroll
  for (int p = 0; p < 8; ++p) load_matrices(y[p / 4][p % 4], lines.y, p / 4 * 16 + lane % 16, p % 4 * 2 + lane / 16);
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    unsigned x[2][4];
#pragma unroll
    for (int q = 0; q < 2; ++q) load_matrices(x[q], lines.x, 8 * j + lane % 8, 4 * q + lane / 8);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      multiply(&dots[i][4 * j], [&](float* c, int p, int q) {
        const unsigned* a = y[i][p];
        const unsigned* b = &x[q / 2][q % 2 * 2];
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
            "{%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
      });
    }
  }
}

__device__ __forceinline__ void multiply(SingleHalf, float (&dots)[2][32], Lines lines) {
  multiply_halves(dots, lines, [](float* sums, auto product) {
#pragma unroll
    for (int p = 0; p < 4; ++p) product(sums, p, p);
  });
}

__device__ __forceinline__ void multiply(SplitHalf, float (&dots)[2][32], Lines lines) {
  multiply_halves(dots, lines, [](float* sums, auto product) {
    float part[4] = {};
#pragma unroll
    for (int p = 0; p < 4; ++p) product(part, p, p ^ 2);  // The small terms first.
#pragma unroll
    for (int p = 0; p < 2; ++p) product(part, p, p);
#pragma unroll
    for (int e = 0; e < 4; ++e) sums[e] += part[e];
  });
}

/// A lane takes two neighboring coordinates in one load. Their order does not matter, since both sides agree on it.
__device__ __forceinline__ void multiply(FullDouble, double (&dots)[2][32], Lines lines) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const auto load = [&](const std::byte* from, int eight) {
      const int lane = lane_index();
      return *reinterpret_cast<const double2*>(from + swizzled(8 * eight + lane / 4, 32 * (lane % 4) + 16 * half));
    };
    const double2 y[4] = {load(lines.y, 0), load(lines.y, 1), load(lines.y, 2), load(lines.y, 3)};
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const double2 x = load(lines.x, j);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        double* c = &dots[i][4 * j];
        const double2* a = &y[2 * i];
#if __CUDA_ARCH__ >= 900
        asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
            "{%0, %1, %2, %3};"
            : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
            : "d"(a[0].x), "d"(a[1].x), "d"(a[0].y), "d"(a[1].y), "d"(x.x), "d"(x.y));
#else
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
              : "+d"(c[e % 2 * 2]), "+d"(c[e % 2 * 2 + 1])
              : "d"(e < 2 ? a[e % 2].x : a[e % 2].y), "d"(e < 2 ? x.x : x.y));
        }
#endif
      }
    }
  }
}

__device__ inline void start_copy(std::byte* to, const std::byte* panel) {
#pragma unroll
  for (int pass = 0; pass < panel_bytes / (16 * threads); ++pass) {
    const int byte = 16 * (pass * threads + threadIdx.x);
    const unsigned address = shared_address(to + byte);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(panel + byte) : "memory");
  }
}

template <class Layout>
constexpr int blocks_each = sizeof(typename Layout::Real) == 4 ? 2 : 1;

template <class Layout, class Epilogue>
__global__ __launch_bounds__(threads, blocks_each<Layout>) void kernel(EIGENLIFT_IN_PLACE TileSchedule schedule,
                                                                       EIGENLIFT_IN_PLACE Epilogue epilogue) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ __align__(128) std::byte memory[];
  constexpr int scratch_bytes = Epilogue::scratch_bytes(patch_width);
  static_assert(threads / warp_size * scratch_bytes <= stages * stage_bytes, "the scratch reuses the stages");
  const Start start = epilogue.begin();
  if (!start.active) return;
  const int warp = threadIdx.x / warp_size;

  schedule.for_each_tile<1>([&](TilePlace tile) {
    const std::byte* x = schedule.x.first_panel(schedule.x.block(tile.member, tile.x), schedule.steps);
    const std::byte* y = schedule.y.first_panel(schedule.y.block(tile.member, tile.y), schedule.steps);
    const auto fetch = [&](int step) {
      if (step < schedule.steps) {
        start_copy(memory + step % stages * stage_bytes, x + Index{step} * panel_bytes);
        start_copy(memory + step % stages * stage_bytes + panel_bytes, y + Index{step} * panel_bytes);
      }
      asm volatile("cp.async.commit_group;");
    };

    for (int step = 0; step < stages - 1; ++step) fetch(step);
    typename Layout::Real dots[2][patch_width / 2] = {};
    accumulate<Layout>(dots, 0, schedule.steps, [&](int step) {
      // Each step commits one group of copies, even an empty one, so this step's have landed when all but the newest
      // stages − 2 groups have. The barrier then shows them to all, and frees the stage of the step before for a
      // refill.
      asm volatile("cp.async.wait_group %0;" ::"n"(stages - 2) : "memory");
      __syncthreads();
      fetch(step + stages - 1);
      multiply(Layout{}, dots, lines_of(memory + step % stages * stage_bytes, warp));
    });
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Patch patch = patch_of(tile, warp, i);
      const PatchData<typename Epilogue::PointData> data{
          epilogue.data(Axis::x, schedule.x.block(tile.member, tile.x)) + within_block(patch.x),
          epilogue.data(Axis::y, schedule.y.block(tile.member, tile.y)) + within_block(patch.y)};
      epilogue.apply(dots[i], patch, data, start, memory + warp * scratch_bytes);
    }
    __syncthreads();
  });
#endif
}

}  // namespace eigenlift::detail::gpu::mma
