// Writes points into panels.
#pragma once

#include <cuda_fp16.h>

#include "cuda/pairs/direct/rows.cuh"
#include "cuda/pairs/tensor/mainloop/panels.cuh"

namespace eigenlift::detail::gpu {

template <class Real>
__device__ __forceinline__ Real sum_of_squares(const Real (&v)[piece_size]) {
  const auto two = [&](int e) { return fma(v[e], v[e], v[e + 1] * v[e + 1]); };
  return (two(0) + two(2)) + (two(4) + two(6));
}

/// Stores a piece as the p-th 16 bytes of a point's line, and leaves in it the values as they were rounded.
__device__ __forceinline__ void put_halves(std::byte* panel, int point, int p, float (&piece)[piece_size]) {
  struct alignas(16) Halves {
    __half2 pairs[piece_size / 2];
  } halves;
#pragma unroll
  for (int e = 0; e < piece_size; e += 2) {
    halves.pairs[e / 2] = __floats2half2_rn(piece[e], piece[e + 1]);
    piece[e] = __low2float(halves.pairs[e / 2]);
    piece[e + 1] = __high2float(halves.pairs[e / 2]);
  }
  *reinterpret_cast<uint4*>(panel + swizzled(point, 16 * p)) = bit_cast<uint4>(halves);
}

/// Stores the p-th piece of a point's line, and returns its squared norm as stored.
template <class Layout, class Real>
__device__ __forceinline__ Real put_piece(std::byte* panel, int point, int p, Real (&piece)[piece_size]) {
  if constexpr (std::is_same_v<Layout, SingleHalf>) {
    put_halves(panel, point, p, piece);
  } else if constexpr (std::is_same_v<Layout, SplitHalf>) {
    float high[piece_size];
    memcpy(high, piece, sizeof(high));
    put_halves(panel, point, p, high);
#pragma unroll
    for (int e = 0; e < piece_size; ++e) piece[e] -= high[e];
    put_halves(panel, point, p + Layout::coordinates / piece_size, piece);
#pragma unroll
    for (int e = 0; e < piece_size; ++e) piece[e] += high[e];
  } else {
#pragma unroll
    for (int e = 0; e < piece_size; e += 2)
      *reinterpret_cast<double2*>(panel + swizzled(point, 8 * (p * piece_size + e))) = {piece[e], piece[e + 1]};
  }
  return sum_of_squares(piece);
}

}  // namespace eigenlift::detail::gpu
