// What a card offers the matrix-product path.
#pragma once

#include "cuda/runtime/stream.hpp"

namespace eigenlift::detail::gpu {

struct Card {
  bool warp_tiles;    ///< It has mma.sync, and this build has code that uses it.
  bool hopper_tiles;  ///< The same for wgmma.
  bool fast_doubles;
  bool wide_sums;  ///< Its tensor cores keep two bits beyond a float's while they add, not one.
  int multiprocessors;
};

Card card_of(const Stream& stream);

/// Launches with more shared memory than a kernel gets unasked.
template <class... Parameters, class... Arguments>
void launch_resident(const Stream& stream, void (*kernel)(Parameters...), int blocks, int threads, int shared_bytes,
                     const Arguments&... arguments) {
  const DeviceScope scope(stream.device());
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
        "reserving shared memory");
  kernel<<<blocks, threads, shared_bytes, stream.get()>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

}  // namespace eigenlift::detail::gpu
