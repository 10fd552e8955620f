// Ranks each query's finalists.
//
// CUB's merge sort will not do. From CUDA 12.9 on it lets its kernels overlap on Hopper, and in 12.9 and 13.0 one of
// them reads before the last has finished writing, which crashes a search beside a download.
#pragma once

#include "cuda/runtime/launcher.cuh"
#include "src/search/ranking.hpp"

namespace eigenlift::detail::gpu {

/// Sorts each query's `run` finalists as far as the first k, with `to` as a second buffer, and returns where they are.
///
/// Each pass merges eight sorted pieces, with a thread to a finalist, whose place is the number of those that rank
/// before it. Only the first k of a piece are kept.
inline const Candidate* sort_finalists(const Launcher& launcher, Candidate* from, Candidate* to, Index queries,
                                       Index run, Index k) {
  constexpr int ways = 8;
  for (Index width = 1; width < run; width *= ways, std::swap(from, to)) {
    launcher.for_each({run, queries}, [=] __device__(Index e, Index query, Index /*member*/) {
      if ((e & (width - 1)) >= k) return;
      const Candidate* const finalists = from + query * run;
      const Candidate own = finalists[e];
      const Index first = e & ~(ways * width - 1);
      const Index kept = smaller(width, k);

      // A binary search in each piece. They go in step, so that their loads overlap.
      Index before[ways] = {};
      for (Index step = Index{1} << (63 - __clzll(kept)); step > 0; step /= 2) {
#pragma unroll
        for (int piece = 0; piece < ways; ++piece) {
          const Index count = before[piece] + step;
          const Index last = first + piece * width + count - 1;
          const bool exists = count <= kept && last < run;
          const Candidate other = finalists[exists ? last : e];
          const bool earlier = last < e ? !(own < other) : other < own;  // Blanks are equal, and keep their order.
          if (exists && earlier) before[piece] = count;
        }
      }
      Index place = 0;
#pragma unroll
      for (const Index count : before) place += count;
      if (place < k) to[query * run + first + place] = own;
    });
  }
  return from;
}

}  // namespace eigenlift::detail::gpu
