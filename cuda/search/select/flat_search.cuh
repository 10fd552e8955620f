// The search kernel for points of a few coordinates, where slabs and barriers would cost more than the distances.
#pragma once

#include "cuda/search/select/selection.cuh"

namespace eigenlift::detail::gpu {

template <class T>
struct FlatSearch {
  static constexpr int depth = 4;
  static constexpr int each = 32 / sizeof(T);  ///< A lane's points take 32 registers.
  static constexpr int blocks = resident_threads > 1024 ? 24 : 16;
};

/// A block is one warp, with a query in each of its first lanes. It holds a tile of points in registers, and takes the
/// queries past them one by one.
template <class Metric, class T = typename Metric::Scalar>
__global__ __launch_bounds__(warp_size,
                             FlatSearch<T>::blocks) void flat_search_kernel(EIGENLIFT_IN_PLACE SearchArguments<T> job,
                                                                            EIGENLIFT_IN_PLACE Metric metric) {
  constexpr int depth = FlatSearch<T>::depth;
  constexpr int each = FlatSearch<T>::each;
  __shared__ TopK lists[warp_size];
  Selection<Metric, 1> selection(metric, job, Index{blockIdx.x} * job.plan.queries, job.plan.queries, lists);
  const int d = static_cast<int>(job.pairs.d);
  T query[depth];
#pragma unroll
  for (int k = 0; k < depth; ++k)
    query[k] = k < d && lane_index() < selection.columns() ? job.pairs.y(selection.query(lane_index()), k) : T(0);

  Index tile = selection.first_tile();
#pragma unroll 1
  for (unsigned visit = 1; visit <= selection.visits(); ++visit, tile = job.plan.order.after(tile)) {
    const Index row = tile * each * warp_size;
    T points[depth][each];
#pragma unroll
    for (int r = 0; r < each; ++r) {
      const T* point = &job.pairs.x(smaller(row + r * warp_size + lane_index(), job.pairs.n - 1), 0);
#pragma unroll
      for (int k = 0; k < depth; ++k, point += job.pairs.x.col_stride) points[k][r] = k < d ? __ldg(point) : T(0);
    }

    const T limits = selection.limits(row);
#pragma unroll 1
    for (int c = 0; c < selection.columns(); ++c) {
      const T limit = __shfl_sync(whole_warp, limits, c);
      T sums[each] = {};
#pragma unroll
      for (int k = 0; k < depth; ++k) {
        if (k > 1 && k >= d) break;  // Stepping through zeros changes nothing.
        const T coordinate = __shfl_sync(whole_warp, query[k], c);
#pragma unroll
        for (int r = 0; r < each; ++r) metric.step(sums[r], points[k][r], coordinate);
      }
      if (!__any_sync(whole_warp, selection.passes_screen(sums, limit))) continue;
      T spare[each];
#pragma unroll
      for (int r = 0; r < each; ++r) spare[r] = sums[r];
      selection.insert(spare, c, row, limit, true);
    }
    selection.end_tile(visit);
  }
}

}  // namespace eigenlift::detail::gpu
