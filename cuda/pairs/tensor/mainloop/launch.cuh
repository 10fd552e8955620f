// Runs the best main loop that a card has.
#pragma once

#include "cuda/pairs/tensor/mainloop/mma.cuh"
#include "cuda/runtime/launcher.cuh"
#ifdef EIGENLIFT_SM90A
#include "cuda/pairs/tensor/mainloop/wgmma.cuh"
#endif

namespace eigenlift::detail::gpu {

/// Its code runs on no other card, so each epilogue instantiates it in a wgmma.cu, which alone is compiled for sm_90a.
template <class Layout, class Epilogue>
void launch_wgmma(const Stream& stream, int blocks, const TileSchedule& schedule, const Epilogue& epilogue)
#ifdef EIGENLIFT_SM90A
{
  const BlockShape block(wgmma::threads, sizeof(wgmma::SharedStorage<Layout, Epilogue>));
  launch(stream, wgmma::kernel<Layout, Epilogue>, blocks, block, schedule, epilogue);
}
#else
    ;
#endif

/// The points of x in a patch of halves.
inline int half_patch_width(const Card& card) {
  return card.tensor_cores == TensorCores::wgmma ? block_points : mma::patch_width;
}

/// The blocks that `launch_tiles` starts.
template <class Layout>
int grid_size(const Card& card) {
  return card.multiprocessors * (card.tensor_cores == TensorCores::wgmma ? 1 : mma::blocks_each<Layout>);
}

template <class Layout, class Epilogue>
void launch_tiles(const Stream& stream, const Card& card, const TileSchedule& schedule, const Epilogue& epilogue) {
  const int blocks = grid_size<Layout>(card);
#ifdef EIGENLIFT_WGMMA
  if (card.tensor_cores == TensorCores::wgmma) return launch_wgmma<Layout>(stream, blocks, schedule, epilogue);
#endif
  launch(stream, mma::kernel<Layout, Epilogue>, blocks, {mma::threads, mma::stages * mma::stage_bytes}, schedule,
         epilogue);
}

}  // namespace eigenlift::detail::gpu
