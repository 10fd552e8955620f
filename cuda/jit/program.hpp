// A pass's program as source code.
#pragma once

#include <string>

#include "src/ops/pass.hpp"

namespace eigenlift::detail::gpu {

/// What the interpreter holds a type as. It is not complex.
const char* held_name(ScalarType type);

/// The definition of `struct Program`, whose `at(Operands, distance)` gives what the interpreter gives for one
/// coefficient. It depends on the steps alone, and reads their constants and addresses from the pass.
std::string program_source(const Pass& pass);

}  // namespace eigenlift::detail::gpu
