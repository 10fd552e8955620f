// The main loop on wgmma and bulk copies, for sm_90a alone.
#pragma once

#include "cuda/pairs/tensor/mainloop/mma.cuh"
#include "cuda/pairs/tensor/mainloop/pipeline.cuh"

namespace eigenlift::detail::gpu::wgmma {

/// Two warpgroups of consumers share a tile: while one adds up or runs its epilogue, the other has the tensor cores.
/// One thread of a third is the producer. It has two pipelines: one of tiles to be done, and one of their panels.
constexpr int group_threads = 128;
constexpr int consumer_warps = 8;
constexpr int threads = 3 * group_threads;
constexpr int most_shared_bytes = 227 * 1024;

/// wgmma takes halves, and gives each warp a patch of each of two blocks of x. Doubles have only mma.sync.
template <class Layout>
struct Shape {
  static constexpr bool halves = std::is_same_v<typename Layout::Real, float>;
  static constexpr int span = halves ? 2 : 1;
  static constexpr int patch_width = halves ? block_points : mma::patch_width;

  static __device__ Patch patch(TilePlace tile, int warp, int i) {
    if (!halves) return mma::patch_of(tile, warp, i);
    return {tile.member, Index{tile.x + i} * block_points, Index{tile.y} * block_points + warp * Patch::height};
  }
};

/// The member of the WorkTile that tells the consumers to stop.
constexpr unsigned no_member = ~0U;

template <class Layout, class Epilogue>
struct SharedStorage {
  static constexpr int span = Shape<Layout>::span;

  /// All that the consumer warps need for a tile, beside its panels. They are too few to hide a wait for anything.
  struct alignas(16) WorkTile {
    typename Epilogue::PointData data[span + 1][block_points];
    TilePlace place;
  };

  static constexpr int work_stages = sizeof(WorkTile) > 4096 ? 2 : 4;
  static constexpr int scratch_bytes = Epilogue::scratch_bytes(Shape<Layout>::patch_width);
  static constexpr int other_bytes = work_stages * sizeof(WorkTile) + consumer_warps * scratch_bytes + 512;
  static constexpr int stages = (most_shared_bytes - other_bytes) / ((span + 1) * panel_bytes);

  std::byte panels[stages][span + 1][panel_bytes];
  WorkTile work[work_stages];
  std::byte scratch[consumer_warps * scratch_bytes + 8];
  Pipeline<stages> panel_pipeline;
  Pipeline<work_stages> work_pipeline;
  Barrier has_cores[2];                     ///< For each warpgroup.
  const std::byte* held[stages][span + 1];  ///< Where each panel came from.
};

/// sums (64 × 128, over the warpgroup) = y xᵀ, or += that, for the p-th 16 halves of y's lines and the q-th of x's.
__device__ __forceinline__ void product(float (&sums)[64], unsigned y, int p, unsigned x, int q, bool add) {
  // The 128-byte swizzle, with 1024 bytes from eight lines to the next eight.
  constexpr std::uint64_t layout = std::uint64_t{1} << 62 | std::uint64_t{64} << 32 | 1 << 16;
#define EIGENLIFT_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define EIGENLIFT_16(i) EIGENLIFT_4(i), EIGENLIFT_4(i + 4), EIGENLIFT_4(i + 8), EIGENLIFT_4(i + 12)
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
      "}, %64, %65, p, 1, 1, 0, 0;}"
      : EIGENLIFT_16(0), EIGENLIFT_16(16), EIGENLIFT_16(32), EIGENLIFT_16(48)
      : "l"(layout | (y / 16 + 2 * p)), "l"(layout | (x / 16 + 2 * q)), "r"(int{add}));
#undef EIGENLIFT_16
#undef EIGENLIFT_4
}

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
/// Waits for all but the last `Pending` groups of them.
template <int Pending>
__device__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving a use of the sums across the statement before.
__device__ __forceinline__ void pin(float (&sums)[64]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum));
}

/// The warpgroup's lines of y, after a stage's two panels of x.
__device__ inline unsigned lines_of_y(const std::byte* stage, int warp) {
  return shared_address(stage) + 2 * panel_bytes + warp / 4 * (panel_bytes / 2);
}

/// A consumer warp's way through the stages.
template <class Shared>
struct PanelReader {
  Shared& memory;
  int warp;
  PipelineState<Shared::stages> state;

  __device__ const std::byte* await() {
    memory.panel_pipeline.consumer_wait(state);
    return memory.panels[state.stage][0];
  }
  __device__ void release() {
    memory.panel_pipeline.consumer_release(state);
    state.advance();
  }
};

// These set `dots` to a tile's products, and call `issued` once the tensor cores have been given the last.

/// Nothing is added outside the tensor cores, so each step is issued while the one before it runs.
template <class Shared, class Issued>
__device__ __forceinline__ void multiply(SingleHalf, float (&dots)[2][64], int steps, PanelReader<Shared>& stages,
                                         Issued issued) {
  PanelReader<Shared> ahead = stages;
  pin(dots[0]);
  pin(dots[1]);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ahead.state.advance()) {
    const std::byte* const stage = ahead.await();
    begin_products();
#pragma unroll
    for (int p = 0; p < 8; ++p) {
      product(dots[p % 2], lines_of_y(stage, stages.warp), p / 2, shared_address(stage) + p % 2 * panel_bytes, p / 2,
              p >= 2 || step > 0);
    }
    end_products();
    await_products<1>();
    if (step > 0) stages.release();
  }
  issued();
  await_products<0>();
  pin(dots[0]);
  pin(dots[1]);
  stages.release();
}

template <class Shared, class Issued>
__device__ __forceinline__ void multiply(FullDouble, double (&dots)[2][32], int steps, PanelReader<Shared>& stages,
                                         Issued issued) {
#pragma unroll
  for (int e = 0; e < 64; ++e) dots[e / 32][e % 32] = 0;
  accumulate<FullDouble>(dots, 0, steps, [&](int /*step*/) {
    mma::multiply(FullDouble{}, dots, mma::lines_of(stages.await(), stages.warp));
    fence_before_copies();  // Or the release overtakes the last loads.
    stages.release();
  });
  issued();
}

/// Starts a step's three products with one block of x.
__device__ __forceinline__ void split_product(float (&sums)[64], unsigned y, unsigned x) {
#pragma unroll
  for (int p = 0; p < 4; ++p) product(sums, y, p, x, p ^ 2, p > 0);  // The small terms first.
#pragma unroll
  for (int p = 0; p < 2; ++p) product(sums, y, p, x, p, true);
}

template <class Shared, class Issued>
__device__ __forceinline__ void multiply(SplitHalf, float (&dots)[2][64], int steps, PanelReader<Shared>& stages,
                                         Issued issued) {
  const std::byte* const first = stages.await();  // Its products have nothing to be added to.
  pin(dots[0]);
  pin(dots[1]);
  begin_products();
#pragma unroll
  for (int h = 0; h < 2; ++h)
    split_product(dots[h], lines_of_y(first, stages.warp), shared_address(first) + h * panel_bytes);
  end_products();
  await_products<0>();
  pin(dots[0]);
  pin(dots[1]);
  stages.release();

  accumulate<SplitHalf>(dots, 1, steps, [&](int /*step*/) {
    const std::byte* const stage = stages.await();
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      float part[64];
      begin_products();
      split_product(part, lines_of_y(stage, stages.warp), shared_address(stage) + h * panel_bytes);
      end_products();
      await_products<0>();
      pin(part);
      if (h == 1) stages.release();
#pragma unroll
      for (int e = 0; e < 64; ++e) dots[h][e] += part[e];
    }
  });
  issued();
}

/// Posts each tile, and then its panels. A panel that its slot still holds from the last phase is not
/// fetched again.
template <class Epilogue, class Shared>
__device__ void produce(const TileSchedule& schedule, const Epilogue& epilogue, Shared& memory) {
  constexpr int span = Shared::span;
  PipelineState<Shared::work_stages> tile;
  PipelineState<Shared::stages> state;
  schedule.for_each_tile<span>([&](TilePlace place) {
    Barrier& posted = memory.work_pipeline.producer_acquire(tile);
    auto& work = memory.work[tile.stage];
    const std::byte* from[span + 1];
#pragma unroll
    for (int slot = 0; slot <= span; ++slot) {
      const Panels& side = slot < span ? schedule.x : schedule.y;
      const Index block = side.block(place.member, slot < span ? smaller(place.x + slot, side.blocks - 1) : place.y);
      from[slot] = side.first_panel(block, schedule.steps);
      posted.fetch(work.data[slot], epilogue.data(slot < span ? Axis::x : Axis::y, block), sizeof(work.data[0]));
    }
    work.place = place;
    posted.arrive();
    tile.advance();

    for (int step = 0; step < schedule.steps; ++step, state.advance()) {
      Barrier& filled = memory.panel_pipeline.producer_acquire(state);
#pragma unroll
      for (int slot = 0; slot <= span; ++slot) {
        if (state.phase == 0 || memory.held[state.stage][slot] != from[slot])
          filled.fetch(memory.panels[state.stage][slot], from[slot], panel_bytes);
        memory.held[state.stage][slot] = from[slot];
        from[slot] += panel_bytes;
      }
      filled.arrive();
    }
  });
  Barrier& posted = memory.work_pipeline.producer_acquire(tile);
  memory.work[tile.stage].place.member = no_member;
  posted.arrive();
}

/// Tells the compiler that a warp's lanes agree on a value.
__device__ inline unsigned uniform(unsigned value) { return __shfl_sync(whole_warp, value, 0); }

template <class Layout, class Epilogue>
__device__ __forceinline__ void consume(const TileSchedule& schedule, const Epilogue& epilogue, Start start,
                                        SharedStorage<Layout, Epilogue>& memory) {
  using Shared = SharedStorage<Layout, Epilogue>;
  constexpr bool filters = std::is_same_v<Layout, SingleHalf>;
  const int warp = uniform(threadIdx.x / warp_size);
  // Left alone, the warpgroups fall into step, and the tensor cores idle while both finish. So where the stages hold
  // two tiles and the products need no pause, they alternate. A group's four warps complete a phase of the other's
  // `has_cores` once they have issued a tile's products. Group 1 waits for phases 0, 1, 2 and so on. Group 0 goes
  // first, so it starts from phase −1, which is complete already.
  const int group = warp / (consumer_warps / 2);
  const bool ping_pong = filters && 2 * schedule.steps <= Shared::stages;
  unsigned phase = group - 1;

  typename Layout::Real dots[2][Shape<Layout>::patch_width / 2] = {};
  PanelReader<Shared> stages{memory, warp, {}};
  for (PipelineState<Shared::work_stages> tile;; tile.advance()) {
    memory.work_pipeline.consumer_wait(tile);
    const auto& work = memory.work[tile.stage];
    if (uniform(work.place.member) == no_member) return;

    if (ping_pong) memory.has_cores[group].wait(phase++);
    multiply(Layout{}, dots, schedule.steps, stages, [&] {
      if (ping_pong && lane_index() == 0) memory.has_cores[1 - group].arrive();
    });

    const TilePlace place{uniform(work.place.member), uniform(work.place.x), uniform(work.place.y)};
    const auto wanted = [&](int i) { return schedule.wants(place.x + i % Shared::span, place.y); };
    const auto hand_over = [&](int i) {
      const Patch patch = Shape<Layout>::patch(place, warp, i);
      const PatchData<typename Epilogue::PointData> data{work.data[i % Shared::span] + within_block(patch.x),
                                                         work.data[Shared::span] + within_block(patch.y)};
      epilogue.apply(dots[i], patch, data, start, memory.scratch + warp * Shared::scratch_bytes);
    };
    // With no branch between the patches, each fills the other's waits. Only the filter is short enough to repeat.
    if (filters && wanted(0) && wanted(1)) {
      hand_over(0);
      hand_over(1);
    } else {
      if (wanted(0)) hand_over(0);
      if (wanted(1)) hand_over(1);
    }
    memory.work_pipeline.consumer_release(tile);
  }
}

template <class Layout, class Epilogue>
__global__ __launch_bounds__(threads, 1) void kernel(EIGENLIFT_IN_PLACE TileSchedule schedule,
                                                     EIGENLIFT_IN_PLACE Epilogue epilogue) {
  static_assert(sizeof(SharedStorage<Layout, Epilogue>) <= most_shared_bytes);
  extern __shared__ __align__(1024) std::byte bytes[];
  EIGENLIFT_ASSERT(shared_address(bytes) % 1024 == 0 && schedule.steps > 0);  // The swizzle needs this alignment.
  auto& memory = *reinterpret_cast<SharedStorage<Layout, Epilogue>*>(bytes);
  const Start start = epilogue.begin();
  if (!start.active) return;
  memory.panel_pipeline.init(consumer_warps * warp_size);
  memory.work_pipeline.init(consumer_warps * warp_size);
  if (threadIdx.x < 2) memory.has_cores[threadIdx.x].init(consumer_warps / 2);
  fence_before_copies();
  __syncthreads();
  if (threadIdx.x >= consumer_warps * warp_size) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x % group_threads == 0) produce(schedule, epilogue, memory);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume<Layout>(schedule, epilogue, start, memory);
  }
}

}  // namespace eigenlift::detail::gpu::wgmma
