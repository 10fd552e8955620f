// What the lanes of a warp do together. Every lane gets the same bits from a reduction.
#pragma once

#include "src/runtime/portable.hpp"

// Lets a kernel index its arguments where they lie. CUDA 12 still targets GPUs that must copy them first.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define EIGENLIFT_IN_PLACE const
#else
#define EIGENLIFT_IN_PLACE const __grid_constant__
#endif

namespace eigenlift::detail::gpu {

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffff;

#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
constexpr int resident_threads = 2048;  // Of a multiprocessor.
#else
constexpr int resident_threads = 1024;
#endif

/// In a block whose x extent is whole warps.
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % warp_size); }

/// As PTX instructions take it.
__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Over each run of so many lanes.
template <int Lanes = warp_size, class T, class Combine>
__device__ T warp_reduce(T value, Combine combine) {
  for (int lanes = Lanes / 2; lanes > 0; lanes /= 2) value = combine(value, __shfl_xor_sync(whole_warp, value, lanes));
  return value;
}

template <int Lanes = warp_size>
__device__ double warp_sum(double x) {
  return warp_reduce<Lanes>(x, [](double a, double b) { return a + b; });
}

#if __CUDA_ARCH__ >= 800
__device__ inline unsigned warp_sum(unsigned x) { return __reduce_add_sync(whole_warp, x); }
__device__ inline unsigned warp_least(unsigned x) { return __reduce_min_sync(whole_warp, x); }
__device__ inline unsigned warp_union(unsigned x) { return __reduce_or_sync(whole_warp, x); }
#else
__device__ inline unsigned warp_sum(unsigned x) {
  return warp_reduce(x, [](unsigned a, unsigned b) { return a + b; });
}
__device__ inline unsigned warp_least(unsigned x) {
  return warp_reduce(x, [](unsigned a, unsigned b) { return smaller(a, b); });
}
__device__ inline unsigned warp_union(unsigned x) {
  return warp_reduce(x, [](unsigned a, unsigned b) { return a | b; });
}
#endif

}  // namespace eigenlift::detail::gpu
