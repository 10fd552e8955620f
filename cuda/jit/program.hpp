// A pass's program as source code.
#pragma once

#include <string>

#include "src/ops/pass.hpp"

namespace eigenlift::detail::gpu {

/// What the interpreter holds a type as. It is not complex.
const char* held_name(ScalarType type);
const char* stored_name(ScalarType type);

enum class Rounding {
  exact,  ///< The interpreter's bits.
  quick   ///< As in a Tail, for the steps after a distance. It is exact if a comparison or a jump could show that.
};

struct Program {
  /// A struct whose `at(Operands, distances)` gives one coefficient. Source::distance reads the distance that the
  /// step's `offset` numbers. The source depends only on the kinds of the steps, and on which operands are the same.
  std::string source;
  Pass pass;   ///< What that reads its constants and addresses from.
  Index size;  ///< Roughly, of the code for one coefficient, in simple steps.
  bool quick;  ///< It has a quick exponential, and no step that jumps takes anything that depends on a distance.
};

Program write_program(const char* name, const Pass& pass, Rounding rounding);

/// A whole source, whose kernel is one call of a function from the header.
std::string kernel_source(const char* header, const std::string& definitions, const std::string& bounds,
                          const std::string& parameters, const std::string& call);

}  // namespace eigenlift::detail::gpu
