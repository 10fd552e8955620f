// The choice of tier and of principal directions. It is made on the device, from a sample, so the host need not
// wait: the kernels of every tier are launched, and those that were not chosen return at once.
#pragma once

#include "cuda/pairs/tensor/prepare/guard.hpp"
#include "cuda/pairs/tensor/prepare/sample.cuh"
#include "src/runtime/paths.hpp"

namespace eigenlift::detail::gpu {

/// How many directions are split off: their coordinates are subtracted pair by pair, and only the rest multiplied.
constexpr int directions = 8;

/// The length of a direction in memory, with the zeros that pad it.
EIGENLIFT_HOST_DEVICE Index basis_stride(Index d) { return (d + 63) / 64 * 64; }
/// Where its coordinate k lies. Eight lanes that read two of their own eight coordinates then read one cache line.
EIGENLIFT_HOST_DEVICE int basis_place(int k) { return (k & ~62) | (k & 56) >> 2 | (k & 6) << 3; }

/// Redoing one pair costs as much as this many in a tile of the direct kernel.
constexpr int redo_cost = 24;
/// The same within a reduction, where the whole block waits for it.
constexpr int fused_redo_cost = 600;

struct Plan {
  Tier tier;
  int split;  ///< Whether principal directions are split off.
};

/// A tier that a job may take. Costs are shares of the direct kernel's time, and infinity rules a choice out.
struct TierCost {
  Guard guard;
  float cost;
  float split_cost;
};

struct TierCosts {
  TierCost tiers[2];  ///< Indexed by Tier.
  float direct_cost;
  int redo_cost;
};

/// Writes the plan, and if it splits, `directions` rows of d that are orthonormal or zero.
template <class T>
void make_plan(Stream& stream, const Points<T>& points, const double* gram, const TierCosts& costs, Plan* plan,
               double* basis);

}  // namespace eigenlift::detail::gpu
