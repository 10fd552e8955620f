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

/// Whether the next two take this metric on such points.
bool reduces_directly(const Formula& metric, ScalarType type, Index d);

/// See DistanceBackend::reduce. The distances have the direct kernel's bits.
void reduce_directly(const JobContext& context, KernelCache& kernels, const Formula& metric, const View& x,
                     const View& y, const Pass& pass);

/// See DistanceBackend::multiply. It takes what `reduce_directly` takes, once the formula has been compiled.
std::optional<Array> multiply_directly(const JobContext& context, KernelCache& kernels, const Formula& metric,
                                       const View& x, const View& y, const Pass& pass, const Input& factor);

}  // namespace eigenlift::detail::gpu
