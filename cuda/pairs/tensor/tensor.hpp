// Distances of the euclidean family on tensor cores. doc/internals/tensor-cores.md has the method.
#pragma once

#include "cuda/pairs/job_context.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu {

/// For a result whose rows are adjacent. Returns false, having done nothing, if no tier's guard is of use at this d, or
/// its workspace would be out of proportion to the points. Free memory does not decide that, since the bits differ.
/// Throws OutOfMemory, having written nothing, if not even a small part fits.
bool store_by_product(const JobContext& context, const DistanceJob& job);

/// The same for DistanceBackend::reduce, in float. It waits for the plan, and declines if that is the direct kernel.
bool reduce_by_product(const JobContext& context, const Formula& formula, const View& x, const View& y,
                       const Pass& pass);

}  // namespace eigenlift::detail::gpu
