// Distances from differences, for every metric and shape.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "src/ops/pass.hpp"
#include "src/points/backend.hpp"
#include "src/runtime/device.hpp"

namespace eigenlift::detail::gpu {

/// Each scalar type is compiled in a file of its own.
template <class T>
void pairwise(const Stream& stream, const DistanceJob& job);

/// Whether `job` takes this metric on such points.
bool reduces_directly(const Formula& metric, ScalarType type, Index d);

/// See DistanceBackend::reduce. The distances have the direct kernel's bits.
void reduce_directly(Stream& stream, Device& device, const Formula& metric, const View& x, const View& y,
                     const Pass& pass);

}  // namespace eigenlift::detail::gpu
