// Chooses the tiling that suits a job's shape.
#pragma once

#include <algorithm>

#include "cuda/pairs/direct/direct.hpp"
#include "cuda/pairs/direct/rows.cuh"
#include "cuda/pairs/direct/store.cuh"
#include "cuda/runtime/launcher.cuh"
#include "cuda/runtime/unrolled.cuh"

namespace eigenlift::detail::gpu {

template <class Metric, class Tiling>
__global__ __launch_bounds__(Tiling::threads, Tiling::blocks) void pairwise_kernel(
    EIGENLIFT_IN_PLACE Pairs<typename Metric::Scalar> pairs, EIGENLIFT_IN_PLACE Metric metric, ReadOrder order,
    Index first_col, Index first_member) {
  store_tiles<Tiling>(pairs, metric, order, first_col, first_member);
}

/// Calls `start(blocks, threads, arguments...)` for each launch of such a kernel.
template <class Tiling, class Metric, class Start>
void cover_with_tiles(const DistanceJob& job, const Metric& metric, const Start& start) {
  const Pairs<typename Metric::Scalar> pairs(job);
  const Index down = divide_up(pairs.n, Tiling::Rows::points);
  const Index across = divide_up(pairs.m, Tiling::Cols::points);
  constexpr Index most = 65535;  // Of a grid's y and z. Its x takes as many rows as any memory holds.
  for (Index member = 0; member < pairs.count; member += most) {
    for (Index tile = 0; tile < across; tile += most) {
      const dim3 blocks(down, std::min(most, across - tile), std::min(most, pairs.count - member));
      start(blocks, Tiling::threads, pairs, metric, ReadOrder::of(job.x, job.y), tile * Tiling::Cols::points, member);
    }
  }
}

template <class Tiling, class Metric>
void launch_pairwise(const Stream& stream, const DistanceJob& job, const Metric& metric) {
  cover_with_tiles<Tiling>(job, metric, [&](dim3 blocks, unsigned threads, const auto&... arguments) {
    launch(stream, pairwise_kernel<Metric, Tiling>, blocks, threads, arguments...);
  });
}

/// For very short points and a few on one side, which no tile would repay. A thread takes a row of the result.
template <class Metric, class T = typename Metric::Scalar>
struct FlatKernel {
  static constexpr int most_d = 4;
  static constexpr int most_columns = 32;
  Pairs<T> pairs;
  Metric metric;

  __device__ void operator()(Index i, Index /*col*/, Index member) const {
    const Point<T> x{&pairs.x(i, 0, member), pairs.x.col_stride, pairs.d};
    T own[most_d];
    repeat<most_d>([&](int k) { own[k] = k < pairs.d ? __ldg(x.data + k * x.stride) : T(0); });
    for (int j = 0; j < pairs.m && i >= pairs.first_row(j); ++j) {
      const Point<T> y{&pairs.y(j, 0, member), pairs.y.col_stride, pairs.d};
      T sum = 0;
      repeat<most_d>([&](int k) { metric.step(sum, own[k], k < pairs.d ? __ldg(y.data + k * y.stride) : T(0)); });
      __stcs(pairs.out.data + pairs.offset(i, j, member), finish_or_redo(metric, sum, x, y));
    }
  }
};

/// The pairs of one member, with those that fill its last tiles.
template <class Tiling>
Index padded_pairs(const DistanceJob& job) {
  return round_up(job.x.rows, Tiling::Rows::points) * round_up(job.y.rows, Tiling::Cols::points);
}

/// Whether a job has a tile for each multiprocessor, and `wanted` pairs are at least `share` of what its tiles hold.
template <class Tiling>
bool suits(const Stream& stream, const DistanceJob& job, Index wanted, double share) {
  const Index tiles = padded_pairs<Tiling>(job) / (Tiling::Rows::points * Tiling::Cols::points);
  return tiles * job.out.count >= stream.multiprocessors() && wanted >= share * padded_pairs<Tiling>(job);
}

template <class State>
bool suits_large_tiles(const Stream& stream, const DistanceJob& job) {
  return suits<LargeTiles<State>>(stream, job, padded_pairs<MediumTiles>(job), 0.7);
}

template <class T>
void pairwise(Stream& stream, const DistanceJob& job) {
  const Index pairs = job.x.rows * job.y.rows;
  with_metric<T>(job.metric, job.x.cols, [&](const auto& metric) {
    using Metric = std::decay_t<decltype(metric)>;
    using State = typename Metric::State;
    if constexpr (!Metric::costly && sizeof(State) <= 8) {
      if (suits_large_tiles<State>(stream, job)) return launch_pairwise<LargeTiles<State>>(stream, job, metric);
    }
    if constexpr (Metric::common) {
      using Flat = FlatKernel<Metric>;
      if (job.x.cols <= Flat::most_d && job.y.rows <= Flat::most_columns)
        return Launcher(stream).for_each({job.x.rows, 1, job.out.count}, Flat{Pairs<T>(job), metric});
    }
    if (suits<MediumTiles>(stream, job, pairs, 0.26)) return launch_pairwise<MediumTiles>(stream, job, metric);
    const bool narrow = job.y.rows <= 8 && suits<NarrowTiles>(stream, job, pairs, 0.12);
    if constexpr (Metric::common) {
      if (!narrow) return launch_pairwise<SmallTiles>(stream, job, metric);
    }
    if (narrow) return launch_pairwise<NarrowTiles>(stream, job, metric);
    launch_pairwise<MediumTiles>(stream, job, metric);
  });
}

}  // namespace eigenlift::detail::gpu
