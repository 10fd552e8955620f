// Distances into a destination of any size, tile by tile.
#pragma once

#include <functional>

#include "src/points/preparation.hpp"

namespace eigenlift::detail {

/// `out` has a row for each point of x, or is a column vector if it is condensed. With no buffer it is on the host.
/// `progress` may be null, and what it throws cancels the work.
void stream_distances(Preparation& preparation, const Input& x, const Input& y, const Array& out, bool condensed,
                      const std::function<void(double)>& progress);

}  // namespace eigenlift::detail
