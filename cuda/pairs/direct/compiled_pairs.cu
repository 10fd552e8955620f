#include "cuda/pairs/direct/compiled_pairs.cuh"

#include <algorithm>

#include "cuda/elementwise/tail.hpp"
#include "cuda/pairs/direct/compiled.cuh"

namespace eigenlift::detail::gpu {
namespace {

// More of either take over a second to compile.
constexpr Index most_compiled_steps = 400;
constexpr Index most_metric_code = 104;
/// They fit a kernel's 32 KiB of arguments.
constexpr int most_operands = 900;

}  // namespace

Index count_steps(const PairFormula& formula) {
  Index steps = 0;
  for (const Pass& pass : formula.stages) steps += pass.size;
  return steps;
}

CompiledPairs::CompiledPairs(const JobContext& context, KernelCache& kernels, const PairFormula& formula,
                             const Request& request)
    : context_(context), formula_(formula), k_(request.k) {
  const Pass& pass = formula.pass();
  const auto is_complex = [](const Pass& stage) { return stage.types == TypeSet::all; };
  if (traits_of(pass.type).field == Field::integer ||
      std::any_of(formula.stages.begin(), formula.stages.end(), is_complex))
    return;
  constexpr double direct_steps_each = 4;
  const double work =
      direct_steps_each * static_cast<double>(request.steps) * static_cast<double>(pass.rows * pass.cols);
  kernel_ = kernels.find(pass.type != ScalarType::float64, work, [&] { return write(request); });
  if (kernel_ != nullptr) sets_->copy_points();
}

std::string CompiledPairs::write(const Request& request) {
  Stages stages = formula_.stages;
  Pass& last = stages.back();
  weights_ = is_single(last.type) ? static_cast<const void*>(Tail<float>(last).weights) : Tail<double>(last).weights;
  if (weights_ != nullptr) --last.size;
  const Program program = write_program("Formula", stages, request.rounding, operands_);
  using Expanding = PairSets::Expanding;
  constexpr Index most_expanded_k = 32;  // A thread on tensor cores has two lists.
  const Expanding expanding = k_ > most_expanded_k ? Expanding::never
                              : program.smooth     ? Expanding::freely
                                                   : Expanding::long_points;
  sets_ = std::make_unique<PairSets>(context_, formula_, expanding);
  if (!sets_->are_complete() || sets_->unstaged_bytes() > request.most_bytes) return {};

  const int most_results = is_single(sets_->type()) && sets_->hold(4) ? 4 : sets_->hold(2) ? 2 : 1;
  LoopJob job{sets_->type(), sets_->described(program.quick, operands_), formula_.pass(), program, 0, most_results};
  job.weighs = weights_ != nullptr;
  job.k = k_;
  if (const Factor* const factor = request.factor) {
    job.columns = factor->rows.cols;
    job.divides = factor->divides;
    job.may_take_mma = context_.card().tensor_cores == TensorCores::wgmma;
    if (!factor->slope.empty()) job.slope = write_program("Slope", factor->slope, Rounding::quick, operands_);
  }
  job.operands = operands_.size();
  const std::optional<LoopShape> shape = shape_for(job);
  Index metric_code = 0;
  for (const LoopJob::Set& set : job.sets) metric_code += set.size;
  if (!shape || metric_code > most_metric_code || program.steps > most_compiled_steps ||
      operands_.size() > most_operands)
    return {};
  return loop_source(job, shape_ = *shape);
}

PairGrid CompiledPairs::plan(Index state_bytes, Index waves) const {
  return sets_->plan(shape_.results * short_loop::threads / shape_.sharers, splits_each(), state_bytes, waves);
}

void CompiledPairs::launch(const PairGrid& grid, const Memory& memory) const {
  with_real(sets_->type(), [&](auto tag) {
    using T = typename decltype(tag)::type;
    CompiledJob<T, most_operands> job{sets_->arguments<T>(grid),
                                      formula_.pass().numbering,
                                      memory.partial,
                                      k_,
                                      weights_ != nullptr ? weights_ : memory.factor,
                                      memory.origins,
                                      memory.parameters,
                                      {}};
    std::copy(operands_.begin(), operands_.end(), job.operands);
    launch_compiled(context_.stream, kernel_, grid.blocks, grid.block, grid.block.shared_bytes, job);
  });
}

}  // namespace eigenlift::detail::gpu
