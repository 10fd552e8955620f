// A query's best points so far, which one warp keeps.
#pragma once

#include "cuda/runtime/launcher.cuh"
#include "src/search/ranking.hpp"

namespace eigenlift::detail::gpu {

/// How many lanes before this one are in a ballot.
inline __device__ int lanes_before(unsigned ballot) { return __popc(ballot & ((1U << lane_index()) - 1)); }

/// Moves the best `kept` of more distinct candidates to the front, in no order, and returns the worst of those.
/// It is a quickselect that narrows an interval instead of moving anything until the end.
inline __device__ __noinline__ Candidate keep_best(Candidate* candidates, int count, int kept) {
  // The next pivot is the one whose scrambled position is least, so that no order of the points is a bad case.
  constexpr unsigned scramble = 2654435761;
  constexpr unsigned unscramble = 244002641;
  static_assert(scramble * unscramble == 1);
  EIGENLIFT_ASSERT(0 < kept && kept < count);
  Candidate low{INT64_MIN, 0};
  Candidate high{INT64_MAX, INT64_MAX};
  Candidate pivot = candidates[count / 2];
  while (true) {
    unsigned better = 0;
    unsigned below = ~0U;
    unsigned above = ~0U;
#pragma unroll 2
    for (int e = lane_index(); e < count; e += warp_size) {
      const Candidate candidate = candidates[e];
      const bool before = candidate < pivot;
      const bool open = (low < candidate) & (candidate < high) & (candidate.index != pivot.index);
      const unsigned ticket = open ? (e + 1) * scramble : ~0U;
      better += before;
      below = smaller(below, before ? ticket : ~0U);
      above = smaller(above, before ? ~0U : ticket);
    }
    const int rank = static_cast<int>(warp_sum(better)) + 1;
    if (rank == kept) break;
    const bool too_far = rank > kept;
    high = too_far ? pivot : high;
    low = too_far ? low : pivot;
    pivot = candidates[warp_least(too_far ? below : above) * unscramble - 1];
  }
  for (int e = lane_index(), moved = 0; moved < kept; e += warp_size) {
    const Candidate candidate = e < count ? candidates[e] : pivot;
    const bool stays = e < count && !(pivot < candidate);
    const unsigned staying = __ballot_sync(whole_warp, stays);
    __syncwarp();
    if (stays) candidates[moved + lanes_before(staying)] = candidate;
    moved += __popc(staying);
  }
  return pivot;
}

/// It lives in shared memory, and its candidates in global memory. All lanes of the warp call its members together.
struct TopK {
  Candidate bound;  ///< Nothing that ranks after this can be a neighbor.
  Candidate* candidates;
  Index self;  ///< The row of the point that the query passes over.
  int count;

  /// Adds each lane's candidate if it is `real` and beats the bound. `capacity` exceeds `kept` by a warp, or holds all
  /// that will ever be inserted.
  __device__ void insert(const Candidate& candidate, bool real, int kept, int capacity) {
    const bool wanted = real && candidate < bound;
    const unsigned ballot = __ballot_sync(whole_warp, wanted);
    if (ballot == 0) return;
    if (count + __popc(ballot) > capacity) prune(kept);
    const int before = count;
    EIGENLIFT_ASSERT(before + __popc(ballot) <= capacity);
    if (wanted) candidates[before + lanes_before(ballot)] = candidate;
    __syncwarp();
    if (lane_index() == 0) count = before + __popc(ballot);
    __syncwarp();
  }

  __device__ void prune(int kept) {
    if (count <= kept) return;
    const Candidate worst = keep_best(candidates, count, kept);
    __syncwarp();
    if (lane_index() == 0) {
      bound = worst;
      count = kept;
    }
    __syncwarp();
  }
};

}  // namespace eigenlift::detail::gpu
