// The filter on Hopper.
#include "cuda/pairs/tensor/mainloop/launch.cuh"
#include "cuda/search/filter/epilogue.cuh"

namespace eigenlift::detail::gpu {

template void launch_wgmma<SingleHalf>(const Stream&, int, const TileSchedule&, const FilterEpilogue&);
template void launch_wgmma<SplitHalf>(const Stream&, int, const TileSchedule&, const FilterEpilogue&);

}  // namespace eigenlift::detail::gpu
