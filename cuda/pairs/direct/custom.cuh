// What NVRTC needs to put a metric of the user's own into the direct main loop.
#pragma once

#include "cuda/pairs/direct/custom_metric.cuh"
#include "cuda/pairs/direct/store.cuh"

namespace eigenlift::detail::gpu {

using CustomSteps = Step[2 * Pass::max_steps];

}  // namespace eigenlift::detail::gpu
