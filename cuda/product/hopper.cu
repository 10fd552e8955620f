// The kernels that need sm_90a.
#include "cuda/product/finish.cuh"
#include "cuda/product/hopper_tiles.cuh"
#include "cuda/product/reduction.cuh"
#include "cuda/product/sieve.cuh"
#include "cuda/product/tiles.cuh"

namespace eigenlift::detail::gpu {

template <class Layout, class Consumer>
void launch_hopper_tiles(const Stream& stream, int blocks, const Product& product, const Consumer& consumer) {
  using namespace hopper_tiles;
  launch_resident(stream, kernel<Layout, Consumer>, blocks, threads, sizeof(Memory<Layout, Consumer>), product,
                  consumer);
}

template void launch_hopper_tiles<SplitHalf>(const Stream&, int, const Product&, const StoreDistances<float, float>&);
template void launch_hopper_tiles<FullDouble>(const Stream&, int, const Product&, const StoreDistances<double, float>&);
template void launch_hopper_tiles<FullDouble>(const Stream&, int, const Product&,
                                              const StoreDistances<double, double>&);
template void launch_hopper_tiles<SingleHalf>(const Stream&, int, const Product&, const Sieve&);
template void launch_hopper_tiles<SplitHalf>(const Stream&, int, const Product&, const Sieve&);
template void launch_hopper_tiles<SplitHalf>(const Stream&, int, const Product&, const ReduceDistances&);
template void launch_hopper_tiles<SplitHalf>(const Stream&, int, const Product&, const SumDistances&);

}  // namespace eigenlift::detail::gpu
