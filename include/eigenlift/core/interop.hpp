// Memory that eigenlift shares with the user's own device code.
#pragma once

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/graph.hpp"

namespace eigenlift::detail {

/// Wraps memory that the user owns. `available` is how many coefficients it has, where that is known.
Value borrow(const View& memory, std::optional<Index> available);

/// The column-major coefficients of a whole matrix, in `backend`'s memory and with all work on them finished.
void* expose(const Place& matrix, Backend backend, bool for_writing);

}  // namespace eigenlift::detail
