// The matrix-product path: distances of the euclidean family on tensor cores. doc/product-path.md has the method.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "src/distance/backend.hpp"
#include "src/runtime/device.hpp"

namespace eigenlift::detail::gpu {

/// With fewer coordinates, writing the result takes most of the direct kernel's time.
constexpr Index least_product_d = 32;

/// Does the job and returns true, unless the metric, the sizes or the card favour the direct kernel. The memory does
/// not decide that, since the bits differ. Throws OutOfMemory, having written nothing, if not even a small part fits.
bool product_distances(Stream& stream, Device& device, const DistanceJob& job);

/// The same for a search. It gives the direct search's bits, so it also declines for want of memory. It waits for the
/// device.
bool product_neighbours(Stream& stream, Device& device, const NeighbourJob& job);

/// The same for DistanceBackend::reduce, in float. It waits for the plan. Throws OutOfMemory.
bool product_reduction(Stream& stream, Device& device, const Formula& formula, const View& x, const View& y,
                       const Pass& pass);

}  // namespace eigenlift::detail::gpu
