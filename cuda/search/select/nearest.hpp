// Nearest neighbors by direct distances.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail::gpu {

/// Does any job, without waiting for the GPU. Its workspace shrinks to the budget. With `chosen`, the queries are
/// only some of those that have results, and it lists the row of each.
void search_directly(Stream& stream, Device& device, const NeighborJob& job, const unsigned* chosen = nullptr);

}  // namespace eigenlift::detail::gpu
