// Stored distances on Hopper.
#include "cuda/pairs/tensor/mainloop/launch.cuh"
#include "cuda/pairs/tensor/store/epilogue.cuh"

namespace eigenlift::detail::gpu {

template void launch_wgmma<SplitHalf>(const Stream&, int, const TileSchedule&, const StoreEpilogue<float, float>&);
template void launch_wgmma<FullDouble>(const Stream&, int, const TileSchedule&, const StoreEpilogue<double, float>&);
template void launch_wgmma<FullDouble>(const Stream&, int, const TileSchedule&, const StoreEpilogue<double, double>&);

}  // namespace eigenlift::detail::gpu
