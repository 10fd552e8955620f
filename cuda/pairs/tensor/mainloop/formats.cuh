// The number formats of panels.
#pragma once

#include "cuda/pairs/tensor/mainloop/panels.cuh"
#include "src/metrics/arithmetic.hpp"

namespace eigenlift::detail::gpu {

// A format has the `coordinates` of a point's line, and the `chunk_steps` panels of one running sum, or 0 for all.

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

/// Calls `step(index)`, which adds to `dots`, for each step, and keeps the sums' error from growing with their length.
template <class Layout, int Patches, int Size, class Step>
__device__ __forceinline__ void accumulate(typename Layout::Real (&dots)[Patches][Size], int steps, Step step) {
  constexpr int chunk = Layout::chunk_steps;
  constexpr int count = Patches * Size;
  // Folding is rare and must not take registers, so it is a loop over memory.
  [[maybe_unused]] typename Layout::Real parts[count];
  [[maybe_unused]] typename Layout::Real totals[count];
#pragma unroll 1
  for (int done = 0; done < steps;) {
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
