// The CPU back end's part of each area. They have no state, so all contexts share them.
#pragma once

#include "src/distance/backend.hpp"
#include "src/elementwise/backend.hpp"
#include "src/linalg/backend.hpp"

namespace eigenlift::detail::cpu {

DistanceBackend& distance();
ElementwiseBackend& elementwise();
LinalgBackend& linalg();

}  // namespace eigenlift::detail::cpu
