// Where a product's distances go, and the record of those that it could not vouch for.
#pragma once

#include "cuda/pairs/direct/squares.cuh"
#include "cuda/pairs/tensor/mainloop/panels.cuh"
#include "cuda/pairs/tensor/prepare/plan.cuh"
#include "src/points/pairs.hpp"

namespace eigenlift::detail::gpu {

/// Stands in the result for a doubtful pair until it is redone.
constexpr int doubtful_mark = -1;

template <class T>
struct Output {
  Pairs<T> pairs;  ///< Its points have aligned rows, and its result adjacent rows.
  SumOfSquares<T> metric;
  /// x is y. The order of a product's terms would break the symmetry, so one triangle is computed and copied.
  bool mirrored;
  bool aligned;  ///< Every column of the result starts on a sector of 32 bytes.
  const Plan* plan;
  unsigned* doubts;  ///< How many pairs are marked in each cell, which is one block of x by one of y.
  unsigned x_blocks = divide_up(pairs.n, block_points);
  unsigned y_blocks = divide_up(pairs.m, block_points);

  __host__ __device__ unsigned cells() const { return x_blocks * y_blocks * pairs.count; }

  /// The first row of column j that a product computes.
  __device__ Index first_row(Index j) const { return mirrored ? j : pairs.first_row(j); }

  __device__ unsigned& doubts_in(unsigned member, unsigned x_block, unsigned y_block) const {
    return doubts[(Index{member} * y_blocks + y_block) * x_blocks + x_block];
  }
};

/// Computes the marked pairs directly: one by one where they are few, and otherwise their whole cell.
template <class T>
void redo_doubtful(const Stream& stream, const Card& card, const Output<T>& output);

}  // namespace eigenlift::detail::gpu
