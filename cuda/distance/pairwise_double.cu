#include "cuda/distance/pairwise.cuh"

template void eigenlift::detail::gpu::pairwise<double>(const Stream&, const DistanceJob&);
