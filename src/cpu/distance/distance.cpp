// Shares the blocks of a distance job among threads.
#include <algorithm>

#include "src/cpu/areas.hpp"
#include "src/cpu/distance/scratch.hpp"
#include "src/cpu/launcher.hpp"
#include "src/ops/pass.hpp"
#include "src/points/normalize.hpp"
#include "src/points/pairs.hpp"
#include "src/points/portable_backend.hpp"

namespace eigenlift::detail::cpu {
namespace {

class CpuDistance final : public PortableDistance<Launcher, false> {
 public:
  using PortableDistance::PortableDistance;

  void pairwise(const DistanceJob& job) override {
    const Index n = job.x.rows;
    const Index m = job.y.rows;
    const Index d = job.x.cols;
    const Index count = job.out.count;
    const int threads = threads_for(distance_nanoseconds(n, m, d) * static_cast<double>(count));

    // Smaller blocks, if there would be too few to keep the threads evenly busy.
    constexpr Index panel = DistanceBlock::widest_panel;
    Index side = DistanceBlock::most_points;
    while (side > panel && divide_up(n, side) * divide_up(m, side) * count < Index{4} * (threads - 1)) side /= 2;
    const TileGrid tiles{{n, m}, side, side};

    const Scratch empty(job.x, std::min(side, n), std::min(side, m));
    parallel_for_with(empty, tiles.count() * count, threads, [&](Index task, Scratch& scratch) {
      const Window tile = tiles[task % tiles.count()];
      if (!job.condensed || tile.origin.row >= tile.origin.col) scratch.compute(job, task / tiles.count(), tile);
    });
  }

  /// A tile stays in the last cache between its writing and its use.
  Index ample_tile() const override { return Index{1} << 20; }

  bool fuses(const Formula& metric, ScalarType /*type*/, Index /*d*/) const override {
    return metric.custom == nullptr;
  }

  bool reduce(const PairFormula& formula) override {
    const DistanceLeaf& leaf = formula.leaves.front();
    const Pass& pass = formula.pass();
    if (pass.types != TypeSet::all) reduce_distances(leaf.metric, leaf.x, leaf.y, pass);
    return pass.types != TypeSet::all;
  }

  void normalize(const View& points, PointForm how, const double* root_weights) override {
    with_real(points.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each({points.rows, 1, 1, nanoseconds(10 + 2 * points.cols)},
                         NormalizeKernel<T>{static_cast<T*>(points.data), points.cols, how, root_weights});
    });
  }
};

}  // namespace

void redo_distance(const DistanceJob& job, Index i, Index j, Index member) {
  with_real(job.out.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    with_metric<T>(job.metric, job.x.cols, [&](const auto& metric) {
      if constexpr (std::decay_t<decltype(metric)>::guarded) Pairs<T>(job).redo(metric, i, j, member);
    });
  });
}

DistanceBackend& distance() {
  static auto* const backend = new CpuDistance(Launcher());  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
