// Reductions on Hopper.
#include "cuda/pairs/tensor/mainloop/launch.cuh"
#include "cuda/pairs/tensor/reduce/epilogue.cuh"

namespace eigenlift::detail::gpu {

template void launch_wgmma<SplitHalf>(const Stream&, int, const TileSchedule&, const ReduceEpilogue&);
template void launch_wgmma<SplitHalf>(const Stream&, int, const TileSchedule&, const SumEpilogue<float>&);
template void launch_wgmma<FullDouble>(const Stream&, int, const TileSchedule&, const SumEpilogue<double>&);

}  // namespace eigenlift::detail::gpu
