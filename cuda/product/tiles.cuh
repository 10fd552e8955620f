// Multiplies panels with the best instructions that a card has.
#pragma once

#include "cuda/product/warp_tiles.cuh"

namespace eigenlift::detail::gpu {

/// Instantiated in hopper.cu, where the build has it.
template <class Layout, class Consumer>
void launch_hopper_tiles(const Stream& stream, int blocks, const Product& product, const Consumer& consumer);

/// The points of x in a patch of halves.
inline int half_patch_width(const Card& card) { return card.hopper_tiles ? block_points : warp_tiles::patch_width; }

/// The blocks that `launch_tiles` starts.
template <class Layout>
int grid_size(const Card& card) {
  return card.multiprocessors * (card.hopper_tiles ? 1 : warp_tiles::blocks_each<Layout>);
}

template <class Layout, class Consumer>
void launch_tiles(const Stream& stream, const Card& card, const Product& product, const Consumer& consumer) {
#ifdef EIGENLIFT_HOPPER
  if (card.hopper_tiles) return launch_hopper_tiles<Layout>(stream, grid_size<Layout>(card), product, consumer);
#endif
  launch_warp_tiles<Layout>(stream, grid_size<Layout>(card), product, consumer);
}

}  // namespace eigenlift::detail::gpu
