// A program that is too long or too deep for one pass.
#pragma once

#include <vector>

#include "src/ops/pass.hpp"

namespace eigenlift::detail {

/// Each pass may read the results of those before it, as Source::stage. The last gives the program's.
using Stages = std::vector<Pass>;

}  // namespace eigenlift::detail
