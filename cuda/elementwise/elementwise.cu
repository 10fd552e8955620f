// Coefficient-wise work on the GPU, and the one kernel that transposes and repacks.
#include <algorithm>
#include <climits>

#include "cuda/elementwise/passes.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "src/ops/kernels.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr int transpose_threads = 256;

/// Tiles of at least 256 bytes a side keep both reads and writes in long runs, within 48 KiB of shared memory.
template <class T>
constexpr int transpose_tile = sizeof(T) <= 8 ? 64 : 32;

/// Copies from a layout that runs along rows to one that runs down columns, turning each tile in shared memory.
template <class T>
__global__ __launch_bounds__(transpose_threads) void transpose_kernel(CopyKernel<T> copy, Index rows, Index cols,
                                                                      Index tiles) {
  constexpr int tile = transpose_tile<T>;
  constexpr int lines = transpose_threads / tile;
  struct alignas(T) Bytes {  // Shared memory takes no constructors.
    unsigned char bytes[sizeof(T)];
  };
  __shared__ Bytes turned[tile][tile + 1];  // The padding spreads a column over the banks.
  const int along = threadIdx.x % tile;
  const int line = threadIdx.x / tile;
  const Index down = divide_up(rows, tile);
  const Index across = divide_up(cols, tile);

  for (Index t = blockIdx.x; t < tiles; t += gridDim.x) {
    const Index row = t % down * tile;
    const Index col = t / down % across * tile;
    const Index member = t / down / across;
    T held[tile / lines];
#pragma unroll
    for (int r = 0; r < tile / lines; ++r) {
      const Index i = row + line + r * lines;
      held[r] = i < rows && col + along < cols ? copy.from(i, col + along, member) : T();
    }
#pragma unroll
    for (int r = 0; r < tile / lines; ++r) reinterpret_cast<T&>(turned[line + r * lines][along]) = held[r];
    __syncthreads();
#pragma unroll
    for (int r = 0; r < tile / lines; ++r) {
      const int j = line + r * lines;
      if (row + along < rows && col + j < cols)
        copy.to(row + along, col + j, member) = conjugate_if(copy.conjugated, reinterpret_cast<T&>(turned[along][j]));
    }
    __syncthreads();
  }
}

class CudaElementwise final : public PortableElementwise<ComplexLauncher> {
 public:
  CudaElementwise(Stream& stream, Stream& side, Shortcut shortcut)
      : PortableElementwise(ComplexLauncher(stream)), side_(side), shortcut_(std::move(shortcut)) {}

  void copy(const View& from, const View& to) override {
    // A matrix too thin to fill tiles goes short side first, which is near contiguous in both layouts.
    constexpr Index thinnest_tiled = 16;
    const bool turns = runs_along_rows(from) != runs_along_rows(to);
    const bool tiled = turns && std::min(to.rows, to.cols) >= thinnest_tiled;
    if (turns && !tiled ? to.cols < to.rows : runs_along_rows(to)) {
      copy_down_columns(from.transposed(), to.transposed(), tiled);
    } else {
      copy_down_columns(from, to, tiled);
    }
  }

  void run(Device& device, Pass& pass) override {
    if (!shortcut_ || !shortcut_(pass)) run_pass(launcher_.stream(), device, pass);
  }

  void scatter_add(Device& device, const View& from, const View& indices, const View& to) override {
    gpu::scatter_add(launcher_.stream(), side_, device, from, indices, to);
  }

 private:
  void copy_down_columns(const View& from, const View& to, bool tiled) {
    const Stream& stream = launcher_.stream();
    if (from.contiguous() && to.contiguous() && !from.conjugated) {
      const DeviceScope scope(stream.device());
      return check(cudaMemcpyAsync(to.data, from.data, to.bytes(), cudaMemcpyDefault, stream.get()), "a copy");
    }
    with_scalar<ComplexLauncher::Complex>(to.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      const CopyKernel<T> kernel{Strided<const T>(from), Strided<T>(to), from.conjugated};
      if (!tiled) return launcher_.for_each(extent_of(to), kernel);
      const Index tiles = divide_up(to.rows, transpose_tile<T>) * divide_up(to.cols, transpose_tile<T>) * to.count;
      const auto blocks = static_cast<unsigned>(std::min<Index>(tiles, INT_MAX));
      launch(stream, transpose_kernel<T>, blocks, transpose_threads, kernel, to.rows, to.cols, tiles);
    });
  }

  Stream& side_;
  Shortcut shortcut_;
};

}  // namespace

std::unique_ptr<ElementwiseBackend> make_elementwise(Stream& stream, Stream& side, Shortcut shortcut) {
  return std::make_unique<CudaElementwise>(stream, side, std::move(shortcut));
}

}  // namespace eigenlift::detail::gpu
