// Hopper's asynchronous pipelines: stages of shared memory that one producer fills, and many consumers read.
#pragma once

#include <cstdint>

#include "cuda/runtime/warp.cuh"

namespace eigenlift::detail::gpu::wgmma {

/// Orders this thread's accesses to shared memory before later bulk copies. A barrier alone does not.
__device__ inline void fence_before_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// An mbarrier. It counts arrivals, and bytes of copies that are under way. When it has all the arrivals that it was
/// made for and no byte is outstanding, its present *phase* is complete, and the next begins with a fresh count.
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
  /// Waits until the phase of this number is complete. The hardware keeps only the parity, so the barrier must be in
  /// that phase or the next. Phase −1 counts as complete from the start.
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

/// Where the producer or a consumer is: at which stage, and in which of its uses, counted from 0.
template <int Stages>
struct PipelineState {
  int stage = 0;
  unsigned phase = 0;

  __device__ void advance() {
    if (++stage < Stages) return;
    stage = 0;
    ++phase;
  }
};

/// Use number p of a stage goes like this:
///   1. The producer waits for phase p − 1 of `empty`: every consumer has released the use before.
///   2. It starts its copies and arrives at `full`. When they have landed, phase p of `full` is complete.
///   3. Each consumer waits for that, reads the stage, and arrives at `empty`. The last completes its phase p.
/// Each barrier's next phase needs the other's, so nobody falls two phases behind, and parities are enough.
template <int Stages>
struct Pipeline {
  using State = PipelineState<Stages>;

  Barrier full[Stages];
  Barrier empty[Stages];

  __device__ void init(int consumers) {
    if (threadIdx.x >= Stages) return;
    full[threadIdx.x].init(1);
    empty[threadIdx.x].init(consumers);
  }
  /// Returns the barrier through which the stage is filled.
  __device__ Barrier& producer_acquire(State state) {
    EIGENLIFT_ASSERT(state.stage < Stages);
    empty[state.stage].wait(state.phase - 1);
    return full[state.stage];
  }
  __device__ void consumer_wait(State state) { full[state.stage].wait(state.phase); }
  /// Every lane arrives. One for its warp would be no quicker, and racecheck could not follow it.
  __device__ void consumer_release(State state) { empty[state.stage].arrive(); }
};

}  // namespace eigenlift::detail::gpu::wgmma
