// Reductions and products of expressions of distances. Each evaluates a tile, consumes it and drops it, unless the back
// end can do all that in one kernel.
#pragma once

#include "src/eval/evaluate.hpp"

namespace eigenlift::detail {

/// Ends a lazy value with a reduction.
void reduce_lazily(Device& device, Value value, Ending ending);

/// to = alpha a b + beta to, where a or b is lazy. Nothing is empty, and with beta = 0, `to` is not read.
void multiply_lazily(Device& device, Number alpha, const Value& a, const Value& b, Number beta, const View& to);

}  // namespace eigenlift::detail
