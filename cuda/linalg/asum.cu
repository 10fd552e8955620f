// Σ|x| in one launch, with the accuracy of the shared reductions: a few terms in pairs, and those sums in a WideSum.
#include <cub/block/block_reduce.cuh>

#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/launcher.cuh"
#include "src/ops/reducers.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr int block_threads = 512;
constexpr int blocks_per_multiprocessor = 4;

/// The terms that a thread reads at once, which are enough to keep the memory busy.
template <class T>
constexpr int terms_at_once = 64 / sizeof(T);

/// Thread 0 gets the result.
__device__ WideSum sum_in_block(WideSum sum) {
  using Reduce = cub::BlockReduce<WideSum, block_threads>;
  __shared__ typename Reduce::TempStorage shared;
  return Reduce(shared).Reduce(sum, [](WideSum a, WideSum b) {
    a.add(b);
    return a;
  });
}

/// `word` counts the blocks that have finished. The last adds all their sums in a fixed order, and leaves that there.
template <class T>
__global__ __launch_bounds__(block_threads) void asum_kernel(const T* x, Index size, WideSum* partial,
                                                             std::uint64_t* word) {
  constexpr Index tile = Index{block_threads} * terms_at_once<T>;
  WideSum sum{};
  for (Index first = blockIdx.x * tile + threadIdx.x; first < size; first += gridDim.x * tile) {
    sum.add(pairwise_sum<terms_at_once<T>>([&](int term) {
      const Index i = first + term * block_threads;
      return fabs(i < size ? x[i] : T(0));
    }));
  }
  sum = sum_in_block(sum);

  bool last = false;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    last = atomicAdd(reinterpret_cast<unsigned*>(word), 1) + 1 == gridDim.x;
    __threadfence();
  }
  if (__syncthreads_or(last) == 0) return;
  sum = {};
  for (unsigned block = threadIdx.x; block < gridDim.x; block += block_threads) sum.add(partial[block]);
  sum = sum_in_block(sum);
  if (threadIdx.x == 0) *word = bit_cast<std::uint64_t>(sum.value());
}

}  // namespace

std::optional<double> CudaLinalg::asum(const View& x) {
  Call call(handles_);
  Stream& stream = call.stream();
  return with_real(x.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    const Index blocks = std::min<Index>(divide_up(x.rows, block_threads * terms_at_once<T>),
                                         blocks_per_multiprocessor * stream.multiprocessors());
    WideSum* const partial = call.scratch<WideSum>(blocks);
    return bit_cast<double>(stream.collect([&](std::uint64_t* word) {
      launch(stream, asum_kernel<T>, static_cast<unsigned>(blocks), block_threads, static_cast<const T*>(x.data),
             x.rows, partial, word);
    }));
  });
}

}  // namespace eigenlift::detail::gpu
