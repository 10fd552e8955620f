// Brings memory into the first cache, by copying a word of each sector to where nobody reads it. With few resident
// warps, the prefetch instruction hides far less of the wait.
#pragma once

#include "cuda/runtime/unrolled.cuh"
#include "cuda/runtime/warp.cuh"

namespace eigenlift::detail::gpu {

/// Has a warp, in a block of so many threads, fetch so many bytes. Each `Owner` has slots of its own, and must await a
/// slot's last use before the next, and before the block ends.
template <int Bytes, int Threads, class Owner, int Slots = 1>
__device__ __forceinline__ void prefetch(const void* first, int slot = 0) {
#if __CUDA_ARCH__ >= 800
  constexpr unsigned sector = 32;
  constexpr int copies = (Bytes - 1) / (warp_size * sector) + 1;
  __shared__ unsigned sink[Slots][copies][Threads];
  const unsigned to = shared_address(&sink[slot][0][threadIdx.x]);
  repeat<copies>([&](int k) {
    const unsigned own = (k * warp_size + lane_index()) * sector;
    const unsigned byte = Bytes % (warp_size * sector) == 0 ? own : smaller(own, Bytes - 16U);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to + k * Threads * 4),
                 "l"(static_cast<const char*>(first) + byte));
  });
#endif
}

__device__ __forceinline__ void await_prefetches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;");
#endif
}

}  // namespace eigenlift::detail::gpu
