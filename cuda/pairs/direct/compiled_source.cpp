#include "cuda/pairs/direct/compiled_source.hpp"

#include <algorithm>

#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// The sums of a thread take 128 registers at most.
LoopShape shape_in_double(const LoopJob& job, const Program& program) {
  const auto width = static_cast<int>(round_up(divide_up(job.columns, divide_up(job.columns, 64)), 16));
  const auto sets = static_cast<Index>(job.sets.size());
  const Index code = (program.size + 8 * sets) * sets * size_of(job.type) / 4;
  const int pairs = code <= 24 ? 32 : code <= 48 ? 16 : 8;
  const int results = std::min(width <= 16 ? 8 : 4, pairs / 4);
  return {results, pairs / results, width, width <= 32 ? 3 : 2, 4};
}

}  // namespace

LoopShape shape_for(const LoopJob& job, const Program& program) {
  if (job.may_take_mma && job.summand == Summand::row && job.columns >= 8) return shape_in_double(job, program);
  constexpr Index most_code = 800;
  constexpr Index most_kept = 128;  // The registers of a product's sums and origins.
  const Index words = size_of(job.type) / 4;
  const auto sets = static_cast<Index>(job.sets.size());
  const Index kept_each = words * (job.summand == Summand::row ? 1 : 2);
  const Index work_each = job.summand == Summand::direction ? 6 : kept_each;

  LoopShape shape{job.most_results, static_cast<int>(4 / words), 0, 4};  // Lanes are read 16 bytes at a time.
  Index code = 0;
  for (;; shape.results /= 2) {
    const Index groups = divide_up(job.columns * kept_each * shape.results, most_kept);
    shape.width = static_cast<int>(groups == 0 ? 0 : divide_up(job.columns, groups));
    code = program.size + 8 * sets + shape.width * work_each / 2;
    const bool whole = groups == 1 || job.summand != Summand::direction;
    if (shape.results == 1 || (whole && shape.results * shape.lanes * code <= most_code)) break;
  }
  const Index most_pairs = std::min((sets == 1 ? 32 : 16) / words, most_code / code);
  while (2 * shape.results * shape.lanes <= most_pairs) shape.lanes *= 2;

  const Index registers = shape.results * (shape.width * kept_each + shape.lanes * sets * words);
  shape.resident_blocks = registers <= 80 ? 4 : registers <= 112 ? 3 : 2;
  return shape;
}

std::string loop_source(const LoopJob& job, const Program& program, LoopShape shape) {
  const char* const type = held_name(job.type);
  std::string loop = message("CompiledLoop<", type, ", Formula, ", shape.results, ", ", shape.lanes);
  constexpr int most_unrolled = 4;
  for (const auto& [metric, d] : job.sets)
    loop += message(", short_loop::Only<", metric, '<', type, ">, ", d <= most_unrolled ? d : 0, '>');
  const Pass& pass = program.pass;
  const Reduction reduction = pass.type == ScalarType::boolean ? Reduction::sum : pass.reduction;
  std::string use = message("reduce<Reduction(", static_cast<int>(reduction), "), ", pass.nans == Nans::win, ">");
  if (job.columns > 0) use = message("multiply<", shape.width, ", Summand(", static_cast<int>(job.summand), ")>");
  if (shape.sharers > 1) use = message("multiply_in_double<", shape.width, ">");
  return kernel_source("cuda/pairs/direct/compiled.cuh", program.source,
                       message("short_loop::threads, ", shape.resident_blocks),
                       message("EIGENLIFT_IN_PLACE CompiledJob<", type, "> job"), message(loop, ">::", use, "(job)"));
}

bool fits_large_tiles(const Program& term, const Program& finish) { return term.size <= 6 && finish.size <= 4; }

std::string custom_source(ScalarType type, const Program& term, const Program& finish, bool weighted, bool swapped,
                          bool large_tiles) {
  const std::string aliases =
      message("using T = ", held_name(type), ";\nusing Tiles = ", large_tiles ? "LargeTiles<T>" : "MediumTiles",
              ";\nusing Metric = CompiledMetric<T, Term, Finish, ", weighted, ", ", swapped, ", ", term.size, ">;\n");
  return kernel_source(
      "cuda/pairs/direct/custom.cuh", term.source + finish.source + aliases, "Tiles::threads, Tiles::blocks",
      "EIGENLIFT_IN_PLACE Pairs<T> pairs, EIGENLIFT_IN_PLACE Metric metric, ReadOrder order, Index first_col, "
      "Index first_member",
      "store_tiles<Tiles>(pairs, metric, order, first_col, first_member)");
}

}  // namespace eigenlift::detail::gpu
