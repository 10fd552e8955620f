#include "cuda/pairs/direct/compiled_source.hpp"

#include <algorithm>

#include "src/metrics/custom.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr Index most_code = 800;
constexpr Index most_unrolled_code = 1000;  // With the fewest pairs.
constexpr Index most_kept = 128;            // The registers of a thread's sums, origins or lists.

ScalarType value_type(const LoopJob& job) {
  return job.pass.type == ScalarType::boolean ? ScalarType::float32 : job.pass.type;
}

bool expands(const LoopJob& job) {
  return std::any_of(job.sets.begin(), job.sets.end(),
                     [](const auto& set) { return set.reading == Reading::expanded; });
}

/// For one pair's value.
Index code_of(const LoopJob& job) {
  Index code = job.program.size;
  for (const LoopJob::Set& set : job.sets) code += set.size;
  return code;
}

LoopShape shape_by_mma(const LoopJob& job) {
  const auto width = static_cast<int>(round_up(divide_up(job.columns, divide_up(job.columns, 64)), 16));
  const Index code = code_of(job) * static_cast<Index>(job.sets.size()) * size_of(value_type(job)) / 4;
  const bool crowded = expands(job) && width > 32;
  const int pairs = code <= 24 && !crowded ? 32 : code <= 48 ? 16 : 8;
  const int results = std::min(width <= 16 && !expands(job) ? 8 : 4, pairs / 4);
  return {results, pairs / results, width, width <= (expands(job) ? 16 : 32) ? 3 : 2, 4, true};
}

std::optional<LoopShape> plain_shape(const LoopJob& job) {
  const Index words = size_of(value_type(job)) / 4;
  const Index distance_words = size_of(job.type) / 4;
  const auto sets = std::max<Index>(1, static_cast<Index>(job.sets.size()));
  const Index kept_each = job.k > 0 ? words + 1 : job.slope ? 2 * words : words;
  const Index half_steps_each = job.k > 0 ? 0 : job.slope ? job.slope->size + (job.divides ? 2 : 1) : words;
  const int least_results = expands(job) ? 2 : 1;

  // Lanes are read 16 bytes at a time.
  LoopShape shape{expands(job) ? 4 : job.most_results, static_cast<int>(4 / std::min(words, distance_words)), 0, 4,
                  expands(job) ? 4 : 1};
  Index code = 0;
  for (;; shape.results /= 2) {
    const Index pairs = Index{shape.results} * shape.lanes;
    const bool is_least = shape.results == least_results;
    Index widest = most_kept / kept_each / shape.results;
    if (is_least && job.slope) widest = std::clamp<Index>(2 * most_code / pairs / half_steps_each, 1, widest);
    if (job.columns > 0) shape.width = static_cast<int>(divide_up(job.columns, divide_up(job.columns, widest)));
    if (job.k > 0) shape.width = static_cast<int>(round_up(job.k, job.k > 4 ? 4 : 1));
    code = code_of(job) + shape.width * half_steps_each / 2;
    if (is_least && shape.width > widest) return std::nullopt;
    // Each pass of a slope measures the pairs again, and the lanes of a warp wait for each other's lists.
    const bool is_too_wide =
        job.slope ? shape.width < job.columns && shape.results > 2 : job.k > 0 && 2 * Index{shape.width} > widest;
    if (is_least || (pairs * code <= most_code && !is_too_wide)) break;
  }
  // A plain sum has few registers and instructions beside its pairs'.
  const bool is_lean = job.columns == 0 && job.k == 0 && job.pass.reduction == Reduction::sum && sets == 1 &&
                       job.sets.front().reading == Reading::staged && code <= 24;
  const Index most_pairs = is_lean && words == 1 && distance_words == 1
                               ? 64
                               : std::min((sets == 1 ? 32 : 16) / std::max(words, distance_words), most_code / code);
  while (2 * Index{shape.results} * shape.lanes <= most_pairs) shape.lanes *= 2;

  const Index each_lane = sets * distance_words + (expands(job) ? 2 : 0);
  const Index registers = shape.results * (shape.width * kept_each + shape.lanes * each_lane);
  shape.resident_blocks = registers <= 80 ? 4 : registers <= 112 ? 3 : 2;
  return shape;
}

std::string kind_of(const LoopJob::Set& set) {
  constexpr int most_unrolled = 4;
  const int d = set.d <= most_unrolled && set.size <= LoopJob::Set().size ? set.d : 0;
  std::string own = message(set.custom.empty() ? "short_loop::Only<" : "Custom<Shape::Job, ", set.metric, ", ", d, '>');
  if (set.reading == Reading::staged) return own;
  return message("short_loop::", set.reading == Reading::expanded ? "Expanded<" : "Unstaged<", own, '>');
}

std::string call_of(const LoopJob& job, LoopShape shape) {
  if (job.k > 0) return message("select_least<Loop, ", shape.width, ">(job)");
  if (shape.by_mma) return message("Loop::multiply_in_double<", shape.width, ">(job)");
  if (job.columns > 0)
    return message("Loop::multiply<", shape.width, job.slope ? message(", Slope, ", job.divides) : "", ">(job)");
  if (job.weighs) return "Loop::weigh(job)";
  const Reduction reduction = job.pass.type == ScalarType::boolean ? Reduction::sum : job.pass.reduction;
  return message("Loop::reduce<Reduction(", static_cast<int>(reduction), "), ", job.pass.nans == Nans::win, ">(job)");
}

}  // namespace

CustomSource write_custom(const std::string& name, const Formula& metric, ScalarType type, const char* steps,
                          std::vector<Step>& operands) {
  const CustomMetric::Programs& programs = metric.custom->in(type);
  const Program term = write_program(name + "Term", {programs.term}, Rounding::exact, operands);
  const Program finish = write_program(name + "Finish", {programs.finish}, Rounding::exact, operands);
  return {message(term.source, finish.source, "using ", name, " = CompiledMetric<", held_name(type), ", ", steps, ", ",
                  name, "Term, ", name, "Finish, ", metric.weights.values != nullptr, ", ", metric.swapped, ", ",
                  term.size, ">;\n"),
          2 * (term.size + 1) + finish.size, term.size <= 6 && finish.size <= 4};
}

std::string custom_source(ScalarType type, const CustomSource& metric, bool large_tiles) {
  const std::string aliases =
      message("using T = ", held_name(type), ";\nusing Tiles = ", large_tiles ? "LargeTiles<T>" : "MediumTiles", ";\n");
  return kernel_source(
      "cuda/pairs/direct/custom.cuh", metric.text + aliases, "Tiles::threads, Tiles::blocks",
      "EIGENLIFT_IN_PLACE Pairs<T> pairs, EIGENLIFT_IN_PLACE Metric metric, ReadOrder order, Index first_col, "
      "Index first_member",
      "store_tiles<Tiles>(pairs, metric, order, first_col, first_member)");
}

std::optional<LoopShape> shape_for(const LoopJob& job) {
  std::optional<LoopShape> shape =
      job.may_take_mma && !job.slope && job.columns >= 8 ? shape_by_mma(job) : plain_shape(job);
  if (shape) shape->rolled = job.program.size * shape->results * shape->lanes > most_unrolled_code;
  return shape;
}

std::string loop_source(const LoopJob& job, LoopShape shape) {
  const char* const type = held_name(job.type);
  std::string definitions =
      message(job.program.source, job.slope ? job.slope->source : "", "struct Shape {\n  using Job = CompiledJob<",
              type, ", ", std::max<std::size_t>(job.operands, 1), ">;\n  using Distance = ", type,
              ";\n  using Value = ", held_name(value_type(job)), ";\n  static constexpr int results = ", shape.results,
              ", lanes = ", shape.lanes, ", sharers = ", shape.sharers, ", rolled = ", int{shape.rolled},
              ", expands = ", int{expands(job)}, ";\n};\n");
  std::string kinds;
  for (const LoopJob::Set& set : job.sets) {
    definitions += set.custom;
    kinds += ", " + kind_of(set);
  }
  return kernel_source(job.k > 0 ? "cuda/search/select/least.cuh" : "cuda/pairs/direct/compiled.cuh",
                       message(definitions, "using Loop = CompiledLoop<Shape, Formula", kinds, ">;\n"),
                       message("short_loop::threads, ", shape.resident_blocks), "EIGENLIFT_IN_PLACE Shape::Job job",
                       call_of(job, shape));
}

}  // namespace eigenlift::detail::gpu
