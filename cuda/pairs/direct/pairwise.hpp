// The distance kernel for one scalar type. Each is compiled in a file of its own.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu {

template <class T>
void pairwise(const Stream& stream, const DistanceJob& job);

}  // namespace eigenlift::detail::gpu
