// The CPU back end's part of each area. They have no state, so all contexts share them.
#pragma once

#include "src/dense/backend.hpp"
#include "src/ops/backend.hpp"
#include "src/points/backend.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail::cpu {

DistanceBackend& distance();
ElementwiseBackend& elementwise();
LinalgBackend& linalg();
SearchBackend& search();

/// As `SearchBackend::nearest`.
void search_directly(const NeighborJob& job);

/// As DistanceBackend::reduce, for a pass with no complex numbers.
void reduce_distances(const Formula& metric, const View& x, const View& y, const Pass& pass);

}  // namespace eigenlift::detail::cpu
