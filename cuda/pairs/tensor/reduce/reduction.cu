// Runs a reduction over distances as a matrix product: pack, then multiply, finish and consume in one kernel.
#include <climits>

#include "cuda/elementwise/passes.hpp"
#include "cuda/pairs/tensor/mainloop/launch.cuh"
#include "cuda/pairs/tensor/prepare/packing.cuh"
#include "cuda/pairs/tensor/reduce/epilogue.cuh"
#include "cuda/pairs/tensor/tensor.hpp"
#include "src/ops/arrays.hpp"

namespace eigenlift::detail::gpu {
namespace {

template <class Layout, class Epilogue>
void multiply(Stream& stream, Device& device, const Card& card, const Packing<float>& packing, const Pass& pass,
              Epilogue epilogue) {
  const int patch_width = std::is_same_v<Layout, FullDouble> ? mma::patch_width : half_patch_width(card);
  const Index splits = epilogue.ways * (block_points / Epilogue::points_each(patch_width));
  const Array accumulators = allocate_accumulators(device, splits * pass.cols);
  epilogue.partial = static_cast<Accumulator*>(accumulators.data);
  set_bytes(stream, epilogue.partial, splits * pass.cols, 0);

  // Every block of y meets one band of x while that stays in the L2 cache.
  constexpr Index band_bytes = Index{10} << 20;
  const Panels& x = packing.x().panels;
  const Panels& y = packing.y().panels;
  const int steps = steps_for<Layout>(epilogue.x_rows.d);
  const Index fitting = std::min(band_bytes / (Index{steps} * panel_bytes), Index{INT_MAX} / y.blocks);
  const Index band = 2 * divide_up(x.blocks, 2 * divide_up(x.blocks, std::max<Index>(fitting, 2)));
  for (Index first = 0; first < x.blocks; first += band) {
    const auto blocks = static_cast<unsigned>(std::min(band, x.blocks - first));
    epilogue.first_x = first * block_points;
    launch_tiles<Layout>(stream, card, {{x.first_panel(first, steps), blocks, 0}, y, steps, 1, false, blocks, true},
                         epilogue);
  }
  merge_partial(stream, pass, epilogue.partial, splits);
}

template <class Layout, class Real = typename Layout::Real>
Reducing<Real> reducing(const Card& card, const SumOfSquares<float>& metric, const Packing<float>& packing, Plan plan) {
  const auto ways = static_cast<unsigned>(divide_up(grid_size<Layout>(card), packing.y().panels.blocks) + 1);
  return {metric,
          Rows<float>(packing.x_rows()),
          Rows<float>(packing.y_rows()),
          packing.x().terms<Real>(),
          packing.y().terms<Real>(),
          plan.split != 0,
          ways};
}

template <class Real>
SumEpilogue<Real> summing(Stream& stream, const Reducing<Real>& reducing, const Tail<float>& tail) {
  Launcher(stream).for_each({reducing.x_rows.count, 1},
                            [weights = tail.weights, sizes = reducing.x.sizes] __device__(Index i, Index, Index) {
                              sizes[i].weight = weights == nullptr ? 1 : weights[i];
                            });
  const bool takes_squares = !reducing.metric.is_root() && !reducing.metric.is_angular();
  return {reducing, tail, takes_squares && tail.size == 0 && tail.exponential};
}

}  // namespace

bool reduce_by_product(const JobContext& context, const Formula& formula, const View& x, const View& y,
                       const Pass& pass) {
  auto& [stream, device, paths] = context;
  const Card card = context.card();
  const SumOfSquares<float> metric(formula, x.cols);
  const Tail<float> tail(pass);
  const bool sums = tail.is_whole_sum() && !tail.adds_vectors();
  Planning<float> planning(context, metric, x, y, 1, sums, sums ? fused_redo_cost : redo_cost);
  if (!planning.applies()) return false;
  Packing<float> packing(device, planning, x, y, 1, are_same_points(x, y, 1));
  packing.load(device, x, y);
  planning.run(stream, device, packing.x_rows(), packing.y_rows());
  packing.pack(stream, planning);
  const Plan plan = planning.read_plan(device);
  if (plan.tier == Tier::direct) return false;

  if (plan.tier == Tier::full_double) {
    multiply<FullDouble>(stream, device, card, packing, pass,
                         summing(stream, reducing<FullDouble>(card, metric, packing, plan), tail));
  } else if (const auto halves = reducing<SplitHalf>(card, metric, packing, plan); sums) {
    multiply<SplitHalf>(stream, device, card, packing, pass, summing(stream, halves, tail));
  } else {
    multiply<SplitHalf>(stream, device, card, packing, pass, ReduceEpilogue{halves, Chain<float>(pass)});
  }
  if (paths.reports) paths.outcome = {plan.tier, plan.split != 0, 0};
  return true;
}

}  // namespace eigenlift::detail::gpu
