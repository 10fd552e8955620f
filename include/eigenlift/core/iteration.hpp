// The settings of iterative solvers.
#pragma once

#include <cstddef>

#include "eigenlift/core/progress.hpp"

namespace eigenlift {

/// The settings of `solve_cg`.
struct CgOptions {
  double tolerance = 0;               ///< On |b − A x| / |b| of each column; 0 is √ε.
  std::ptrdiff_t max_iterations = 0;  ///< 0 is the size of A.
  Progress progress = {};             ///< Is told after each iteration.
};

}  // namespace eigenlift
