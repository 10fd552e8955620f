#include "cuda/pairs/direct/pairwise.cuh"

template void eigenlift::detail::gpu::pairwise<float>(Stream&, const DistanceJob&);
