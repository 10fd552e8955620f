// The least entries in each row of any matrix, which is computed tile by tile.
#pragma once

#include <functional>

#include "eigenlift/core/window.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail {

/// Does a job for which `fill(tile, to)` writes the distances, so its metric and points are not read. The matrix has so
/// many columns, and a tile at most `most` entries. The answer is the same for any tiling.
void select_least(Device& device, const NeighborJob& job, Index cols, Index most,
                  const std::function<void(const Window&, const View&)>& fill);

}  // namespace eigenlift::detail
