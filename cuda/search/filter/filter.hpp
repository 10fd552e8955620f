// Exact nearest neighbors, with a product on tensor cores to rule most pairs out.
#pragma once

#include "cuda/pairs/job_context.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail::gpu {

/// Fewer queries do not repay the packing of the points.
constexpr Index least_filtered_queries = 32;

/// Gives the direct search's bits, and leaves to that search what it has no memory for. It waits for the device.
void search_by_filter(const JobContext& context, const NeighborJob& job);

/// The same for hamming distances of packed bits. Returns false if it has no room to unpack them.
bool search_bits_by_filter(const JobContext& context, const NeighborJob& job);

/// Whether it can take a job whose metric a product gives.
bool filter_takes(const NeighborJob& job);

/// Where a block of m points starts. Their sizes differ by one at most, so the last has enough for the filter too.
inline Index even_start(Index m, Index blocks, Index block) { return m / blocks * block + smaller(block, m % blocks); }

/// Whether the points of the first round are little more than half the size of these.
bool worth_packing(ScalarType type, Index d);

/// Those points, for `NeighborJob::packed`, or nothing if they do not fit. Their center is their own.
Array pack_points(const JobContext& context, const Formula& metric, const View& points, const Budget& budget);

}  // namespace eigenlift::detail::gpu
