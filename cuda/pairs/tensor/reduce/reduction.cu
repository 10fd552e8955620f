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

template <class Epilogue>
void multiply(Stream& stream, Device& device, const Card& card, const Packing<float>& packing, const Pass& pass,
              Epilogue epilogue) {
  const Index splits = epilogue.ways * (block_points / Epilogue::points_each(half_patch_width(card)));
  const Array accumulators = allocate_accumulators(device, splits * pass.cols);
  epilogue.partial = static_cast<Accumulator*>(accumulators.data);
  set_bytes(stream, epilogue.partial, splits * pass.cols, 0);

  // Every block of y meets one band of x while that stays in the L2 cache.
  constexpr Index band_bytes = Index{10} << 20;
  const Panels& x = packing.x().panels;
  const Panels& y = packing.y().panels;
  const int steps = steps_for<SplitHalf>(epilogue.x_rows.d);
  const Index fitting = std::min(band_bytes / (Index{steps} * panel_bytes), Index{INT_MAX} / y.blocks);
  const Index band = 2 * divide_up(x.blocks, 2 * divide_up(x.blocks, std::max<Index>(fitting, 2)));
  for (Index first = 0; first < x.blocks; first += band) {
    const auto blocks = static_cast<unsigned>(std::min(band, x.blocks - first));
    epilogue.first_x = first * block_points;
    launch_tiles<SplitHalf>(stream, card, {{x.first_panel(first, steps), blocks, 0}, y, steps, 1, false, blocks, true},
                            epilogue);
  }
  merge_partial(stream, pass, epilogue.partial, splits);
}

}  // namespace

bool reduce_by_product(const JobContext& context, const Formula& formula, const View& x, const View& y,
                       const Pass& pass) {
  auto& [stream, device, paths] = context;
  const Card card = context.card();
  const SumOfSquares<float> metric(formula, x.cols);
  Planning<float> planning(context, metric, x, y, 1, false);
  if (!planning.applies()) return false;
  Packing<float> packing(device, planning, x, y, 1, are_same_points(x, y, 1));
  packing.load(device, x, y);
  planning.run(stream, device, packing.x_rows(), packing.y_rows());
  packing.pack(stream, planning);
  const Plan plan = planning.read_plan(device);
  if (plan.tier != Tier::split_half) return false;

  const auto ways = static_cast<unsigned>(divide_up(grid_size<SplitHalf>(card), packing.y().panels.blocks) + 1);
  const Rows<float> rows[] = {Rows<float>(packing.x_rows()), Rows<float>(packing.y_rows())};
  const Reducing reducing{metric,          rows[0], rows[1], packing.x().terms<float>(), packing.y().terms<float>(),
                          plan.split != 0, ways};
  const Tail<float> tail(pass);
  if (tail.is_whole_sum() && !tail.adds_vectors()) {
    Launcher(stream).for_each({x.rows, 1},
                              [weights = tail.weights, sizes = reducing.x.sizes] __device__(Index i, Index, Index) {
                                sizes[i].weight = weights == nullptr ? 1 : weights[i];
                              });
    multiply(stream, device, card, packing, pass, SumEpilogue{reducing, tail});
  } else {
    multiply(stream, device, card, packing, pass, ReduceEpilogue{reducing, Chain<float>(pass)});
  }
  if (paths.reports) paths.outcome = {plan.tier, plan.split != 0, 0};
  return true;
}

}  // namespace eigenlift::detail::gpu
