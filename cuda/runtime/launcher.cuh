// Launches kernels, and owns the geometry of the simple ones (see src/runtime/kernels.hpp).
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/runtime/stream.hpp"
#include "cuda/runtime/warp.cuh"
#include "src/runtime/kernels.hpp"

namespace eigenlift::detail::gpu {

/// A block, with the bytes of shared memory that its kernel declares as extern.
struct BlockShape : dim3 {
  BlockShape(dim3 threads, int bytes = 0) : dim3(threads), shared_bytes(bytes) {}
  BlockShape(unsigned threads) : dim3(threads) {}
  int shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(const Stream& stream, void (*kernel)(Parameters...), dim3 grid, BlockShape block,
            const Arguments&... arguments) {
  const DeviceScope scope(stream.device());
  // The limit belongs to the kernel, so a small block must not lower it under another thread's larger one.
  constexpr int small_block = 32 << 10;
  if (block.shared_bytes > 0)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               std::max(block.shared_bytes, small_block)),
          "reserving shared memory");
  kernel<<<grid, block, block.shared_bytes, stream.get()>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

template <class Visit>
__device__ void visit_extent(Extent extent, Visit visit) {
  for (Index k = Index{blockIdx.z} * blockDim.z + threadIdx.z; k < extent.count; k += Index{gridDim.z} * blockDim.z) {
    for (Index j = Index{blockIdx.y} * blockDim.y + threadIdx.y; j < extent.cols; j += Index{gridDim.y} * blockDim.y) {
      for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < extent.rows; i += Index{gridDim.x} * blockDim.x)
        visit(i, j, k);
    }
  }
}

template <class Kernel>
__global__ void for_each_kernel(Extent extent, EIGENLIFT_IN_PLACE Kernel kernel) {
  visit_extent(extent, [&](Index i, Index j, Index k) { kernel(i, j, k); });
}

template <class Kernel>
__global__ void largest_kernel(Extent extent, EIGENLIFT_IN_PLACE Kernel kernel, std::uint64_t* result) {
  using Key = unsigned long long;  // What atomicMax takes.
  Key most = 0;
  visit_extent(extent, [&](Index i, Index j, Index k) { most = larger<Key>(most, kernel(i, j, k)); });
  most = warp_reduce(most, [](Key a, Key b) { return larger(a, b); });
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  if (thread % warp_size == 0 && most != 0) atomicMax(reinterpret_cast<Key*>(result), most);
}

class Launcher {
 public:
  explicit Launcher(Stream& stream) : stream_(&stream) {}

  Stream& stream() const { return *stream_; }

  template <class Kernel>
  void for_each(Extent extent, const Kernel& kernel) const {
    const dim3 block = block_for(extent);
    launch(*stream_, for_each_kernel<Kernel>, grid_for(extent, block), block, extent, kernel);
  }

  template <class Kernel>
  std::uint64_t largest(Extent extent, const Kernel& kernel) const {
    const dim3 block = block_for(extent);
    return stream_->collect([&](std::uint64_t* result) {
      launch(*stream_, largest_kernel<Kernel>, grid_for(extent, block), block, extent, kernel, result);
    });
  }

 private:
  /// Up to 256 threads in whole warps. Those that short columns leave over go to more columns, then more members.
  static dim3 block_for(Extent extent) {
    unsigned left = 256;
    const auto take = [&](Index size) {
      unsigned threads = 1;
      for (; threads < size && left > 1; left /= 2) threads *= 2;
      return threads;
    };
    const unsigned x = take(extent.rows);
    const unsigned y = take(extent.cols);
    constexpr unsigned deepest_block = 64;
    return {x, y, std::min(left, deepest_block)};
  }

  /// A few waves of blocks, which loop over the rest. That also keeps y and z below the limit of 65,535.
  dim3 grid_for(Extent extent, dim3 block) const {
    Index left = 64 * Index{stream_->multiprocessors()};
    const auto take = [&](Index size, unsigned threads) {
      const Index blocks = std::min(divide_up(size, threads), left);
      left /= blocks;
      return static_cast<unsigned>(blocks);
    };
    const unsigned x = take(extent.rows, block.x);
    const unsigned y = take(extent.cols, block.y);
    return {x, y, take(extent.count, block.z)};
  }

  Stream* stream_;
};

}  // namespace eigenlift::detail::gpu
