// Chooses a job's main path. It looks only at sizes, the metric and the card, so a call's bits repeat.
#pragma once

#include "cuda/pairs/job_context.hpp"
#include "src/points/backend.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail::gpu {

struct DistancePath {
  bool tensor_cores = false;
  Index slices = 1;  ///< About how many the coordinates are cut into, so that few pairs still fill the GPU.
};

/// Whether every job of a metric on d coordinates takes the direct main loop, in one slice.
bool is_always_direct(const Formula& metric, Index d);

/// Whether the metric is a function of the plain sum of squared differences, and may come from a matrix product.
bool allows_product(const Formula& metric);

DistancePath plan_distances(const JobContext& context, const DistanceJob& job, bool tensor_cores = true);
bool reduces_by_product(const JobContext& context, const Formula& metric, const View& x, const View& y, bool is_tail);
/// Whether a search in this metric may filter on tensor cores.
bool can_filter(const JobContext& context, const Formula& metric);
bool searches_by_filter(const JobContext& context, const NeighborJob& job);
bool filters_bits(const JobContext& context, const NeighborJob& job);
SearchCosts search_costs(const JobContext& context, const Formula& metric, const View& points);

}  // namespace eigenlift::detail::gpu
