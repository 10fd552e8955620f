// Chooses the tiling that suits a job's shape.
#pragma once

#include "cuda/pairs/direct/direct.hpp"
#include "cuda/pairs/direct/store.cuh"

namespace eigenlift::detail::gpu {

/// The most pairs a thread whose states fit 64 registers, so that two blocks take turns to compute and to store.
template <class State>
using LargeTiles = std::conditional_t<sizeof(State) == 4, Tiling<Side<16, 8>, Side<16, 8>, 16, 2>,
                                      Tiling<Side<16, 8>, Side<16, 4>, 8, 2>>;
/// For jobs and batch members that large tiles would not fill, and for metrics whose steps dwarf their loads.
using MediumTiles = Tiling<Side<8, 4>, Side<8, 4>, 8, 1>;
/// For a few points on both sides. Deep slabs, since little else hides the wait for memory.
using SmallTiles = Tiling<Side<8, 1>, Side<8, 1>, 32, 1>;
/// For a few queries against many points, which is bound by reading the points.
using NarrowTiles = Tiling<Side<128, 1>, Side<1, 4>, 16, 1>;

/// The same in one shallow slab, where only many resident blocks hide the wait for memory.
using FlatTiles = Tiling<Side<128, 1>, Side<1, 4>, 4, 16>;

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

template <class T>
void pairwise(const Stream& stream, const DistanceJob& job) {
  const Index pairs = job.x.rows * job.y.rows;
  with_metric<T>(job.metric, job.x.cols, [&](const auto& metric) {
    using Metric = std::decay_t<decltype(metric)>;
    using State = typename Metric::State;
    if constexpr (!Metric::costly && sizeof(State) <= 8) {
      if (suits<LargeTiles<State>>(stream, job, padded_pairs<MediumTiles>(job), 0.7))
        return launch_pairwise<LargeTiles<State>>(stream, job, metric);
    }
    if (suits<MediumTiles>(stream, job, pairs, 0.26)) return launch_pairwise<MediumTiles>(stream, job, metric);
    const bool narrow = job.y.rows <= 8 && suits<NarrowTiles>(stream, job, pairs, 0.12);
    if constexpr (Metric::common) {
      if (!narrow) return launch_pairwise<SmallTiles>(stream, job, metric);
      if (job.x.cols <= FlatTiles::depth) return launch_pairwise<FlatTiles>(stream, job, metric);
    }
    if (narrow) return launch_pairwise<NarrowTiles>(stream, job, metric);
    launch_pairwise<MediumTiles>(stream, job, metric);
  });
}

}  // namespace eigenlift::detail::gpu
