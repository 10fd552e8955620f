// A program as source code.
#pragma once

#include <string>
#include <vector>

#include "src/ops/stages.hpp"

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
  Index size;   ///< Roughly, of the code for one coefficient, in simple steps.
  Index steps;  ///< The different ones.
  bool smooth;  ///< It may round quickly, and no step that jumps takes anything that depends on a distance.
  bool quick;   ///< It is smooth, and has a quick exponential.
};

/// It finds its constants and addresses among the operands, to which those that are new are added.
Program write_program(const std::string& name, const Stages& stages, Rounding rounding, std::vector<Step>& operands);

/// A whole source, whose kernel is one call of a function from the header.
std::string kernel_source(const char* header, const std::string& definitions, const std::string& bounds,
                          const std::string& parameters, const std::string& call);

}  // namespace eigenlift::detail::gpu
