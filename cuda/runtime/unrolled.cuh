// Loops over arrays that live in registers.
#pragma once

namespace eigenlift::detail::gpu {

/// Calls `f(k)` for each k below Count, unrolled so that the arrays that it indexes can live in registers.
template <int Count, class F>
__device__ __forceinline__ void repeat(const F& f) {
#pragma unroll
  for (int k = 0; k < Count; ++k) f(k);
}

/// Calls `f(k, from[k])` for `Count` values, which start at an aligned address and are read 16 bytes at a time.
/// With a `Stride`, those packets are so many apart.
template <int Count, int Stride = 1, class T, class F>
__device__ __forceinline__ void for_each_aligned(const T* from, const F& f) {
  constexpr int width = 16 / sizeof(T);
  struct alignas(16) Packet {
    T values[width];
  };
  repeat<Count / width>([&](int p) {
    const Packet packet = reinterpret_cast<const Packet*>(from)[p * Stride];
    repeat<width>([&](int e) { f(p * width + e, packet.values[e]); });
  });
}

}  // namespace eigenlift::detail::gpu
