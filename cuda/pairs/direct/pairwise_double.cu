#include "cuda/pairs/direct/pairwise.cuh"

template void eigenlift::detail::gpu::pairwise<double>(Stream&, const DistanceJob&);
