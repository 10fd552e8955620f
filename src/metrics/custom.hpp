// A metric of the user's own, as programs for the interpreter.
#pragma once

#include "src/ops/pass.hpp"

namespace eigenlift::detail {

/// In a program, Source::distance stands for the argument whose number is the step's `offset`.
struct CustomMetric {
  /// That leaves a pass room to weigh a term and add it to a sum.
  static constexpr int most_steps = 40;

  struct Programs {
    Pass term;
    Pass finish;
  };
  Programs in_float;
  Programs in_double;

  const Programs& in(ScalarType type) const { return is_single(type) ? in_float : in_double; }
};

}  // namespace eigenlift::detail
