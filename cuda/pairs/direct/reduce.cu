// Reductions and products in the short loop: by the kernels of the library, or by one that is compiled for the formula.
#include <algorithm>

#include "cuda/elementwise/fused.cuh"
#include "cuda/elementwise/passes.hpp"
#include "cuda/pairs/direct/compiled_pairs.cuh"
#include "cuda/pairs/direct/direct.hpp"
#include "cuda/pairs/direct/expanded.cuh"

namespace eigenlift::detail::gpu {
namespace {

template <class Kind>
constexpr int sharers_of = Kind::is_staged ? 1 : 4;

/// For the epilogues, see cuda/elementwise/fused.cuh.
template <class Kind, class T, class Epilogue>
__global__ __launch_bounds__(short_loop::threads, Kind::is_staged ? short_loop::resident_blocks : 3) void reduce_kernel(
    EIGENLIFT_IN_PLACE short_loop::Arguments<T> job, EIGENLIFT_IN_PLACE Epilogue epilogue, Accumulator* partial) {
  short_loop::reduce<Epilogue::results, Epilogue::lanes, sharers_of<Kind>, Kind>(
      job, partial, [&](Strip strip, auto& distances, auto& states) { epilogue.consume(strip, distances[0], states); });
}

/// `start(partial)` launches a kernel that leaves so many splits.
template <class Start>
bool reduce_in_splits(const JobContext& context, const Pass& pass, Index splits, const Start& start) {
  const Array accumulators = allocate_accumulators(context.device, splits * pass.cols);
  auto* const partial = static_cast<Accumulator*>(accumulators.data);
  start(partial);
  merge_partial(context.stream, pass, partial, splits);
  return true;
}

template <class T, class Kind = FusedMetrics<T>, class Epilogue>
bool reduce_with(const JobContext& context, PairSets& sets, const Pass& pass, const Epilogue& epilogue) {
  constexpr int sharers = sharers_of<Kind>;
  sets.copy_points();
  const PairGrid grid = sets.plan(Epilogue::results * short_loop::threads / sharers, sharers, sizeof(Accumulator));
  return reduce_in_splits(context, pass, Index{grid.blocks.y} * sharers, [&](Accumulator* partial) {
    launch(context.stream, reduce_kernel<Kind, T, Epilogue>, grid.blocks, grid.block, sets.arguments<T>(grid), epilogue,
           partial);
  });
}

/// A least or greatest value is exact, since it may be compared with the stored form.
bool reduce_compiled(const JobContext& context, KernelCache& kernels, const PairFormula& formula, Index steps,
                     Index most_bytes = CompiledPairs::Request().most_bytes) {
  const Pass& pass = formula.pass();
  const bool picks = pass.reduction == Reduction::min || pass.reduction == Reduction::max;
  const CompiledPairs compiled(context, kernels, formula,
                               {steps, picks ? Rounding::exact : Rounding::quick, nullptr, 0, most_bytes});
  if (!compiled) return false;
  const PairGrid grid = compiled.plan(sizeof(Accumulator));
  return reduce_in_splits(context, pass, compiled.splits(grid),
                          [&](Accumulator* partial) { compiled.launch(grid, {partial}); });
}

template <class T>
bool reduce_plain(const JobContext& context, KernelCache& kernels, const PairFormula& formula) {
  const Pass& pass = formula.pass();
  const Tail<T> tail(pass);
  constexpr bool single = std::is_same_v<T, float>;
  PairSets sets(context, formula, tail.is_whole_sum() ? PairSets::Expanding::freely : PairSets::Expanding::never);
  if constexpr (single) {
    if (sets.are_precompiled(Reading::expanded))
      return reduce_with<T, short_loop::Expanded<SquaredMetrics<T>>>(context, sets, pass, TailSum<T, 4, 8>{tail});
  }
  if (!sets.are_precompiled(Reading::staged))
    return reduce_compiled(context, kernels, formula, pass.size + steps_of_tiles);
  if constexpr (single) {
    // With no interpreter, the registers hold several results, which share the loads of x and the branches.
    if (tail.is_whole_sum() && sets.hold(4)) return reduce_with<T>(context, sets, pass, TailSum<T, 4, 16>{tail});
    if (tail.is_whole_sum() && sets.hold(2)) return reduce_with<T>(context, sets, pass, TailSum<T, 2, 32>{tail});
    if (tail.first == 1 && pass.reduction == Reduction::logsumexp && sets.hold(2))
      return reduce_with<T>(context, sets, pass, TailLogSumExp<2, 32>{{tail}});
  }
  return (!tail.is_whole_sum() && reduce_compiled(context, kernels, formula, pass.size)) ||
         reduce_with<T>(context, sets, pass, Chain<T>(pass));
}

/// Copies a factor as a CompiledLoop reads it. `to` is padded with zeros, or with `repeats`, the last point and
/// coordinate.
template <class From, class To>
void lay_out(Stream& stream, const View& factor, bool repeats, const LoopShape& shape, const View& to) {
  const Index sharers = shape.by_mma ? 1 : shape.sharers;
  Launcher(stream).for_each(extent_of(to), [=, from = Strided<const From>(factor)] __device__(Index j, Index i, Index) {
    constexpr Index packet = 16 / sizeof(To);
    const Index strip = i / shape.lanes;
    const Index entry = i % shape.lanes * shape.width + j;
    const Index place = (strip - strip % sharers) * shape.lanes * shape.width +
                        (entry / packet * sharers + strip % sharers) * packet + entry % packet;
    const bool counts = repeats || (i < factor.rows && j < factor.cols);
    static_cast<To*>(to.data)[place] =
        counts ? To(from(smaller(i, factor.rows - 1), smaller(j, factor.cols - 1))) : To(0);
  });
}

}  // namespace

bool is_interpreted(const PairFormula& formula) {
  if (!formula.is_plain()) return false;
  const DistanceLeaf& leaf = formula.leaves.front();
  return !leaf.is_product && formula.pass().types == (is_single(leaf.x.type) ? TypeSet::floats : TypeSet::reals);
}

bool reduce_directly(const JobContext& context, KernelCache& kernels, const PairFormula& formula) {
  if (!is_interpreted(formula))
    return reduce_compiled(context, kernels, formula, count_steps(formula) + steps_of_tiles);
  return (is_single(formula.leaves.front().x.type) ? reduce_plain<float> : reduce_plain<double>)(context, kernels,
                                                                                                 formula);
}

bool reduce_if_quick(const JobContext& context, KernelCache& kernels, const PairFormula& formula) {
  return reduce_compiled(context, kernels, formula, formula.pass().size, 0);
}

std::optional<Array> multiply_directly(const JobContext& context, KernelCache& kernels, const PairFormula& formula,
                                       const Factor& factor) {
  const Pass& pass = formula.pass();
  if (factor.rows.type != pass.type || pass.type == ScalarType::boolean) return std::nullopt;
  // The interpreter takes a reduction for each of a few columns, and otherwise tiles in double.
  constexpr Index steps_in_double = 70;
  const Index columns = factor.rows.cols;
  const bool sloped = !factor.slope.empty();
  const Index each = count_steps(formula) + (formula.is_plain() ? 1 : steps_of_tiles);
  const Index steps = sloped ? steps_in_double * columns / 2 : columns <= 4 ? each * columns : each + steps_in_double;
  CompiledPairs::Request request{steps, Rounding::quick, &factor};
  request.most_bytes *= sloped ? 2 * columns : columns;
  const CompiledPairs compiled(context, kernels, formula, request);
  if (!compiled) return std::nullopt;

  constexpr const char* purpose = "a product of distances";
  Device& device = context.device;
  const LoopShape& shape = compiled.shape();
  const Index width = shape.width;
  const Array given = factor.rows.whole(device);
  Array product = allocate(device, ScalarType::float64, pass.cols, columns, purpose);
  const Array rows = allocate(device, shape.by_mma ? product.type : given.type, width,
                              round_up(pass.rows, shape.sharers * shape.lanes), purpose);
  const PairGrid grid = compiled.plan(width * Index{sizeof(double)});
  const Array partial = allocate(device, product.type, pass.cols * width, compiled.splits(grid), purpose);
  const auto copy = is_single(rows.type)    ? lay_out<float, float>
                    : is_single(given.type) ? lay_out<float, double>
                                            : lay_out<double, double>;
  for (Index first = 0; first < columns; first += width) {
    const Index count = std::min(width, columns - first);
    const auto part = [&](const View& all) { return all.empty() ? all : all.block(0, first, all.rows, count); };
    copy(context.stream, part(given), sloped, shape, rows);
    fill(device, partial, {});
    compiled.launch(grid, {partial.data, rows.data, part(factor.origins), part(factor.parameters).data});
    detail::reduce(device, Pass().read(partial.block(0, 0, pass.cols * count, partial.cols).transposed()),
                   {Reduction::sum, Nans::win, false, part(product).data});
  }
  return product;
}

}  // namespace eigenlift::detail::gpu
