// How the pairs that a search kernel computes reach their queries' lists.
#pragma once

#include "cuda/pairs/direct/mainloop.cuh"
#include "cuda/search/select/search.hpp"
#include "cuda/search/select/top_k.cuh"

namespace eigenlift::detail::gpu {

/// A NeighborJob as the kernels see it.
template <class T>
struct SearchArguments {
  Pairs<T> pairs;  ///< x is the points, and y the queries.
  ReadOrder read_order;
  Index first_index;
  Index first_self;  ///< The query of result row i passes over the point in row `first_self + i`.
  bool seeded;
  SearchPlan plan;
};

/// A warp's queries on the split `blockIdx.y`. They are `Spacing` apart, and the warp calls them its columns.
template <class Metric, int Spacing>
class Selection {
  using T = typename Metric::Scalar;
  using State = typename Metric::State;

 public:
  /// Of the `most` queries from `first` on, those that exist. `lists` is shared memory with room for them.
  __device__ Selection(const Metric& metric, const SearchArguments<T>& job, Index first, int most, TopK* lists)
      : metric_(metric),
        job_(job),
        first_(first),
        lists_(lists),
        columns_(__popc(__ballot_sync(whole_warp, lane_index() < most && query(lane_index()) < job.pairs.m))),
        visits_(job.plan.order.start(blockIdx.y + 1, job.plan.splits) -
                job.plan.order.start(blockIdx.y, job.plan.splits)) {
    const SearchPlan& plan = job.plan;
    if (const int c = lane_index(); c < columns_) {
      lists_[c] = {job.seeded ? plan.finalists[(query(c) + 1) * plan.run - 1] : blank<T>(),
                   plan.lists + (query(c) * plan.splits + blockIdx.y) * plan.capacity,
                   job.first_self + plan.rows[query(c)], 0};
    }
    __syncwarp();
  }

  __device__ int columns() const { return columns_; }
  __device__ Index query(int c) const { return first_ + c * Spacing; }

  /// In lane c, what column c's pairs with the points from `row` on must not exceed: their sums if the metric is
  /// screened, and otherwise their distances.
  __device__ T limits(Index row) const {
    const int c = smaller(lane_index(), columns_ - 1);
    const T limit = lists_[c].bound.template limit<T>(job_.first_index + row);
    if constexpr (Metric::screened) {
      return metric_.ceiling(limit);
    } else {
      return limit;
    }
  }

  /// Whether any of a lane's pairs may win. Once the bounds are tight this is all that most pairs cost.
  template <int Each>
  static __device__ bool passes_screen(const State (&states)[Each], T limit) {
    if constexpr (Metric::screened) {
      bool any = !(limit < Format<T>::infinity);
#pragma unroll
      for (int r = 0; r < Each; ++r) any |= states[r] <= limit;
      return any;
    } else {
      return true;
    }
  }

  /// Inserts column c's pairs with a tile of points, of which a lane has every 32nd. The states must be in memory.
  template <int Each>
  __device__ void insert(const State (&states)[Each], int c, Index row, T limit, bool delicate) {
    unsigned hopeful = 0;
#pragma unroll(Metric::screened ? Each : 1)
    for (int r = 0; r < Each; ++r) {
      bool passes = false;
      if constexpr (Metric::screened) {
        passes = !(states[r] > limit);
      } else {
        passes = doubtful(states[r], delicate) | !(finish(states[r], row + r * warp_size + lane_index(), c) > limit);
      }
      if (passes) hopeful |= 1U << r;
    }
    for (; __any_sync(whole_warp, hopeful != 0); hopeful &= hopeful - 1) {
      const int r = larger(__ffs(hopeful) - 1, 0);
      const State state = states[r];
      const Index i = row + r * warp_size + lane_index();
      const bool real = (hopeful != 0) & (i < job_.pairs.n) & (i != lists_[c].self);
      T distance = finish(state, i, c);
      if constexpr (Metric::guarded) {
        if (real & doubtful(state, delicate)) distance = redo(metric_, job_, i, query(c));
      }
      lists_[c].insert({Keys<T>::of(distance), job_.first_index + i}, real, job_.plan.kept, job_.plan.capacity);
    }
  }

  /// The split's first tile of points, and the number of its tiles.
  __device__ Index first_tile() const {
    return job_.plan.order.tile(job_.plan.order.start(blockIdx.y, job_.plan.splits));
  }
  __device__ unsigned visits() const { return visits_; }

  /// About k points pass a bound while the points seen double, so the lists are pruned after tiles 1, 2, 4 and so on.
  /// With that schedule for all, no warp of a block waits for another's pruning. The last pruning gives the finalists.
  __device__ void end_tile(unsigned visit) {
    if ((visit & (visit - 1)) != 0 && visit != visits_) return;
    const SearchPlan& plan = job_.plan;
#pragma unroll 1
    for (int c = 0; c < columns_; ++c) {
      lists_[c].prune(plan.kept);
      if (visit != visits_) continue;
      Candidate* const finalists = plan.finalists + query(c) * plan.run + Index{blockIdx.y} * plan.kept;
#pragma unroll 1
      for (int e = lane_index(); e < plan.kept; e += warp_size)
        finalists[e] = e < lists_[c].count ? lists_[c].candidates[e] : blank<T>();
    }
  }

 private:
  __device__ T finish(const State& state, Index i, int c) const {
    return take_finish(metric_, state, summary_of<Metric>(job_.pairs.x, i, job_.pairs.d, 0, i < job_.pairs.n),
                       summary_of<Metric>(job_.pairs.y, query(c), job_.pairs.d, 0, true));
  }

  __device__ bool doubtful(const State& state, bool delicate) const {
    if constexpr (Metric::guarded) {
      return metric_.doubtful(state, delicate);
    } else {
      return false;
    }
  }

  static __device__ __noinline__ T redo(const Metric& metric, const SearchArguments<T>& job, Index i, Index j) {
    return metric.redo({&job.pairs.x(i, 0), job.pairs.x.col_stride, job.pairs.d},
                       {&job.pairs.y(j, 0), job.pairs.y.col_stride, job.pairs.d});
  }

  const Metric& metric_;
  const SearchArguments<T>& job_;
  Index first_;
  TopK* lists_;
  int columns_;
  unsigned visits_;
};

}  // namespace eigenlift::detail::gpu
