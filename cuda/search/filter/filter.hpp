// Exact nearest neighbors, with a product on tensor cores to rule most pairs out.
#pragma once

#include "cuda/pairs/job_context.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail::gpu {

/// Gives the direct search's bits, and leaves to that search what it has no memory for. It waits for the device.
void search_by_filter(const JobContext& context, const NeighborJob& job);

/// Whether it can take a job whose metric a product gives.
bool filter_takes(const NeighborJob& job);

}  // namespace eigenlift::detail::gpu
