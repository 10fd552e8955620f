// Distances from differences, for every metric and shape.
#pragma once

#include "cuda/jit/kernel_cache.hpp"
#include "cuda/pairs/job_context.hpp"
#include "src/ops/pass.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu {

/// Each scalar type is compiled in a file of its own.
template <class T>
void pairwise(Stream& stream, const DistanceJob& job);

/// See DistanceBackend::pairwise_custom. It takes a job once the metric has been compiled.
bool pairwise_custom(const JobContext& context, KernelCache& kernels, const DistanceJob& job);

/// Whether the next two take this metric on such points.
bool reduces_directly(const Formula& metric, ScalarType type, Index d);

/// See DistanceBackend::reduce. The distances have the direct kernel's bits. Only one leaf can be interpreted.
bool reduce_directly(const JobContext& context, KernelCache& kernels, const DistanceLeaves& leaves, const Pass& pass,
                     bool may_interpret);

/// See DistanceBackend::multiply. It takes a job once the formula has been compiled.
std::optional<Array> multiply_directly(const JobContext& context, KernelCache& kernels, const DistanceLeaves& leaves,
                                       const Pass& pass, const Factor& factor);

}  // namespace eigenlift::detail::gpu
