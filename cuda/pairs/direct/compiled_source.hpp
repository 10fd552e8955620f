// The shape and the source of a kernel of compiled.cuh.
#pragma once

#include <algorithm>
#include <string>

#include "cuda/jit/program.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {

/// As `run_compiled` takes them.
struct CompiledShape {
  int results;
  int lanes;
  int width;
};

/// For a sum, or a product with so many columns. A thread's pairs each have a copy of the program, so a long one gets
/// fewer, and takes less than a second to compile.
inline CompiledShape shape_for(const Pass& pass, ScalarType type, int most_results, Index columns = 0) {
  constexpr Index most_code = 640;
  const bool single = is_single(type);
  Index code = 0;
  for (int s = 0; s < pass.size; ++s) {
    const Step& step = pass.steps[s];
    const bool is_long = traits_of(step.op).cost != OpTraits::Cost::low || step.op == Op::rsqrt;
    code += !is_long ? 1 : is_single(step.type) ? 3 : 8;
  }
  const int least_lanes = single ? 4 : 2;  // They are read 16 bytes at a time.
  CompiledShape shape{most_results, least_lanes, 0};
  while (shape.results > 1 && shape.results * shape.lanes * code > most_code) shape.results /= 2;
  if (columns > 0) {  // Their sums take 64 registers at most.
    const Index groups = divide_up(columns, 16 * least_lanes / shape.results);
    shape.width = static_cast<int>(round_up(divide_up(columns, groups), least_lanes));
  }
  const Index most_pairs = std::min<Index>(single && columns == 0 ? 32 : 16, most_code / (code + shape.width / 2));
  while (2 * shape.results * shape.lanes <= most_pairs) shape.lanes *= 2;
  return shape;
}

/// `metric` names a struct template. No text comes from the user.
inline std::string compiled_source(const char* metric, ScalarType type, const Pass& pass, CompiledShape shape) {
  return message("#include \"cuda/pairs/direct/compiled.cuh\"\n", "namespace eigenlift::detail::gpu {\n",
                 program_source(pass),
                 "extern \"C\" __global__ __launch_bounds__(short_loop::threads, short_loop::resident_blocks)\n",
                 "void compiled(EIGENLIFT_IN_PLACE CompiledJob<", metric, '<', held_name(type), ">> job) {\n",
                 "  run_compiled<Program, ", shape.results, ", ", shape.lanes, ", ", shape.width, ">(job);\n}\n}\n");
}

}  // namespace eigenlift::detail::gpu
