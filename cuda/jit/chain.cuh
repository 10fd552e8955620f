// The kernel that NVRTC compiles for a program whose results are stored.
#pragma once

#include "cuda/jit/steps.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "cuda/runtime/warp.cuh"

namespace eigenlift::detail::gpu {

/// The pass's steps are the program's operands. A thread takes `Lanes` coefficients of a column, and reads them all
/// before it writes one.
template <class Program, class Stored, int Lanes>
__device__ __forceinline__ void store_chain(const Pass& pass) {
  const Index first = Index{blockIdx.x} * blockDim.x * Lanes + threadIdx.x;
  for (Index col = blockIdx.y; col < pass.cols; col += gridDim.y) {
    HeldAs<Stored> values[Lanes];
    repeat<Lanes>([&](int r) {
      const Index row = smaller(first + r * blockDim.x, pass.rows - 1);
      values[r] = Program::at({pass.steps, row, col}, static_cast<const float*>(nullptr));
    });
    Stored* const out = static_cast<Stored*>(pass.out) + col * pass.out_strides.col;
    repeat<Lanes>([&](int r) {
      if (const Index row = first + r * blockDim.x; row < pass.rows) out[row] = static_cast<Stored>(values[r]);
    });
  }
}

}  // namespace eigenlift::detail::gpu
