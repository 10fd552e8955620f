// SciPy's condensed form: the pairs below the diagonal, column by column.
#pragma once

#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

/// Where the pair i > j of n points is.
EIGENLIFT_HOST_DEVICE Index condensed_index(Index n, Index i, Index j) { return j * n - j * (j + 1) / 2 + (i - j - 1); }

}  // namespace eigenlift::detail
