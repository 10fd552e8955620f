// Tiles of dot products by wgmma and bulk copies. Only hopper.cu, which is compiled for sm_90a, includes this.
#pragma once

#include <cstdint>

#include "cuda/product/warp_tiles.cuh"

namespace eigenlift::detail::gpu::hopper_tiles {

/// Two warpgroups share a tile: while one adds up or finishes, the other has the tensor cores. A thread of a third
/// fetches the panels.
constexpr int group_threads = 128;
constexpr int working_warps = 8;
constexpr int threads = 3 * group_threads;
constexpr int most_shared_bytes = 227 * 1024;

/// wgmma takes halves, and gives each warp a patch of each of two blocks of x. Doubles have only mma.sync.
template <class Layout>
struct Shape {
  static constexpr bool halves = std::is_same_v<typename Layout::Real, float>;
  static constexpr int span = halves ? 2 : 1;
  static constexpr int patch_width = halves ? block_points : warp_tiles::patch_width;

  static __device__ Patch patch(TilePlace tile, int warp, int i) {
    if (!halves) return warp_tiles::patch_of(tile, warp, i);
    return {tile.member, Index{tile.x + i} * block_points, Index{tile.y} * block_points + warp * Patch::height};
  }
};

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Orders this thread's accesses to shared memory before later bulk copies. A barrier alone does not.
__device__ inline void fence_before_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

class Barrier {
 public:
  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  /// Starts a copy, which the present phase then waits for.
  __device__ void fetch(void* to, const void* from, int bytes) {
    asm volatile(
        "mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %3;"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];" ::"r"(
            shared_address(this)),
        "r"(shared_address(to)), "l"(from), "r"(bytes)
        : "memory");
  }
  __device__ void wait(unsigned phase) {
    for (unsigned done = 0; done == 0;) {
      asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                   : "=r"(done)
                   : "r"(shared_address(this)), "r"(phase % 2)
                   : "memory");
    }
  }

 private:
  std::uint64_t state_;
};

/// A position in a ring.
template <int Size>
struct Turn {
  int index = 0;
  unsigned lap = 0;

  __device__ void advance() {
    if (++index < Size) return;
    index = 0;
    ++lap;
  }
};

/// Who may use each place of a ring: the fetching thread once it is empty, and the working warps once it is full.
template <int Size>
struct Ring {
  Barrier full[Size];
  Barrier empty[Size];

  __device__ void init() {
    if (threadIdx.x >= Size) return;
    full[threadIdx.x].init(1);
    empty[threadIdx.x].init(working_warps * warp_size);
  }
  __device__ Barrier& await_empty(Turn<Size> turn) {
    empty[turn.index].wait(turn.lap + 1);
    return full[turn.index];
  }
  __device__ void await_full(Turn<Size> turn) { full[turn.index].wait(turn.lap); }
  /// Every lane arrives. One for its warp would be no quicker, and racecheck could not follow it.
  __device__ void release(Turn<Size> turn) { empty[turn.index].arrive(); }
};

/// The member of the order that ends the work.
constexpr unsigned no_member = ~0U;

template <class Layout, class Consumer>
struct Memory {
  static constexpr int span = Shape<Layout>::span;

  /// All that the working warps need for a tile, beside its panels. They are too few to hide a wait for anything.
  struct alignas(16) Order {
    typename Consumer::Note notes[span + 1][block_points];
    TilePlace place;
  };

  static constexpr int orders = sizeof(Order) > 4096 ? 2 : 4;
  static constexpr int scratch_bytes = Consumer::scratch_bytes(Shape<Layout>::patch_width);
  static constexpr int other_bytes = orders * sizeof(Order) + working_warps * scratch_bytes + 512;
  static constexpr int stages = (most_shared_bytes - other_bytes) / ((span + 1) * panel_bytes);

  std::byte panels[stages][span + 1][panel_bytes];
  Order order[orders];
  std::byte scratch[working_warps * scratch_bytes + 8];
  Ring<stages> panel_ring;
  Ring<orders> order_ring;
  Barrier may_start[2];                     ///< For each warpgroup.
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

template <class Real, int Size>
__device__ __forceinline__ void clear(Real (&dots)[2][Size]) {
#pragma unroll
  for (int e = 0; e < 2 * Size; ++e) dots[e / Size][e % Size] = 0;
}

/// The warpgroup's lines of y, after a stage's two panels of x.
__device__ inline unsigned lines_of_y(const std::byte* stage, int warp) {
  return shared_address(stage) + 2 * panel_bytes + warp / 4 * (panel_bytes / 2);
}

/// A working warp's way through the stages.
template <class Shared>
struct Stages {
  Shared& memory;
  int warp;
  Turn<Shared::stages> turn;

  __device__ const std::byte* await() {
    memory.panel_ring.await_full(turn);
    return memory.panels[turn.index][0];
  }
  __device__ void release() {
    memory.panel_ring.release(turn);
    turn.advance();
  }
};

// These set `dots` to a tile's products, and call `issued` once the tensor cores have been given the last.

/// Nothing is added outside the tensor cores, so each step is issued while the one before it runs.
template <class Shared, class Issued>
__device__ __forceinline__ void multiply(SingleHalf, float (&dots)[2][64], int steps, Stages<Shared>& stages,
                                         Issued issued) {
  Stages<Shared> ahead = stages;
  pin(dots[0]);
  pin(dots[1]);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ahead.turn.advance()) {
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
__device__ __forceinline__ void multiply(FullDouble, double (&dots)[2][32], int steps, Stages<Shared>& stages,
                                         Issued issued) {
  clear(dots);
  accumulate<FullDouble>(dots, steps, [&](int /*step*/) {
    warp_tiles::multiply(FullDouble{}, dots, warp_tiles::lines_of(stages.await(), stages.warp));
    fence_before_copies();  // Or the release overtakes the last loads.
    stages.release();
  });
  issued();
}

template <class Shared, class Issued>
__device__ __forceinline__ void multiply(SplitHalf, float (&dots)[2][64], int steps, Stages<Shared>& stages,
                                         Issued issued) {
  clear(dots);
  accumulate<SplitHalf>(dots, steps, [&](int /*step*/) {
    const std::byte* const stage = stages.await();
    const unsigned y = lines_of_y(stage, stages.warp);
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const unsigned x = shared_address(stage) + h * panel_bytes;
      float part[64];
      begin_products();
#pragma unroll
      for (int p = 0; p < 4; ++p) product(part, y, p, x, p ^ 2, p > 0);  // The small terms first.
#pragma unroll
      for (int p = 0; p < 2; ++p) product(part, y, p, x, p, true);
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

/// Posts an order for each tile, and fills the stages. A panel that its slot still holds from the last lap is not
/// fetched again.
template <class Consumer, class Shared>
__device__ void fetch_tiles(const Product& product, const Consumer& consumer, Shared& memory) {
  constexpr int span = Shared::span;
  Turn<Shared::orders> tile;
  Turn<Shared::stages> turn;
  product.for_each_tile<span>([&](TilePlace place) {
    Barrier& posted = memory.order_ring.await_empty(tile);
    auto& order = memory.order[tile.index];
    const std::byte* from[span + 1];
#pragma unroll
    for (int slot = 0; slot <= span; ++slot) {
      const Panels& side = slot < span ? product.x : product.y;
      const Index block = side.block(place.member, slot < span ? smaller(place.x + slot, side.blocks - 1) : place.y);
      from[slot] = side.first_panel(block, product.steps);
      posted.fetch(order.notes[slot], consumer.notes(slot < span ? Axis::x : Axis::y, block), sizeof(order.notes[0]));
    }
    order.place = place;
    posted.arrive();
    tile.advance();

    for (int step = 0; step < product.steps; ++step, turn.advance()) {
      Barrier& filled = memory.panel_ring.await_empty(turn);
#pragma unroll
      for (int slot = 0; slot <= span; ++slot) {
        if (turn.lap == 0 || memory.held[turn.index][slot] != from[slot])
          filled.fetch(memory.panels[turn.index][slot], from[slot], panel_bytes);
        memory.held[turn.index][slot] = from[slot];
        from[slot] += panel_bytes;
      }
      filled.arrive();
    }
  });
  Barrier& posted = memory.order_ring.await_empty(tile);
  memory.order[tile.index].place.member = no_member;
  posted.arrive();
}

/// Tells the compiler that a warp's lanes agree on a value.
__device__ inline unsigned uniform(unsigned value) { return __shfl_sync(whole_warp, value, 0); }

template <class Layout, class Consumer>
__device__ __forceinline__ void make_tiles(const Product& product, const Consumer& consumer, Start start,
                                           Memory<Layout, Consumer>& memory) {
  using Shared = Memory<Layout, Consumer>;
  constexpr bool sieving = std::is_same_v<Layout, SingleHalf>;
  const int warp = uniform(threadIdx.x / warp_size);
  // Left alone, the warpgroups fall into step, and the tensor cores idle while both finish. So where the ring holds
  // two tiles and the products need no pause, they take turns.
  const int group = warp / (working_warps / 2);
  const bool in_turns = sieving && 2 * product.steps <= Shared::stages;
  unsigned starts = 1 - group;

  typename Layout::Real dots[2][Shape<Layout>::patch_width / 2] = {};
  Stages<Shared> stages{memory, warp, {}};
  for (Turn<Shared::orders> tile;; tile.advance()) {
    memory.order_ring.await_full(tile);
    const auto& order = memory.order[tile.index];
    if (uniform(order.place.member) == no_member) return;

    if (in_turns) memory.may_start[group].wait(starts++);
    multiply(Layout{}, dots, product.steps, stages, [&] {
      if (in_turns && lane_index() == 0) memory.may_start[1 - group].arrive();
    });

    const TilePlace place{uniform(order.place.member), uniform(order.place.x), uniform(order.place.y)};
    const auto wanted = [&](int i) { return product.wants(place.x + i % Shared::span, place.y); };
    const auto hand_over = [&](int i) {
      const Patch patch = Shape<Layout>::patch(place, warp, i);
      const Notes<typename Consumer::Note> notes{order.notes[i % Shared::span] + within_block(patch.x),
                                                 order.notes[Shared::span] + within_block(patch.y)};
      consumer.take(dots[i], patch, notes, start, memory.scratch + warp * Shared::scratch_bytes);
    };
    // With no branch between the patches, each fills the other's waits. Only the sieve is short enough to repeat.
    if (sieving && wanted(0) && wanted(1)) {
      hand_over(0);
      hand_over(1);
    } else {
      if (wanted(0)) hand_over(0);
      if (wanted(1)) hand_over(1);
    }
    memory.order_ring.release(tile);
  }
}

template <class Layout, class Consumer>
__global__ __launch_bounds__(threads, 1) void kernel(EIGENLIFT_IN_PLACE Product product,
                                                     EIGENLIFT_IN_PLACE Consumer consumer) {
  static_assert(sizeof(Memory<Layout, Consumer>) <= most_shared_bytes);
  extern __shared__ __align__(1024) std::byte bytes[];
  auto& memory = *reinterpret_cast<Memory<Layout, Consumer>*>(bytes);
  const Start start = consumer.begin();
  if (!start.active) return;
  memory.panel_ring.init();
  memory.order_ring.init();
  if (threadIdx.x < 2) memory.may_start[threadIdx.x].init(working_warps / 2);
  fence_before_copies();
  __syncthreads();
  if (threadIdx.x >= working_warps * warp_size) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x % group_threads == 0) fetch_tiles(product, consumer, memory);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    make_tiles<Layout>(product, consumer, start, memory);
  }
}

}  // namespace eigenlift::detail::gpu::hopper_tiles
