#include "cuda/pairs/direct/pairwise.cuh"

template void eigenlift::detail::gpu::pairwise<float>(const Stream&, const DistanceJob&);
