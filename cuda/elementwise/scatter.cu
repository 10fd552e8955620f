// Sums rows by index. Sorting the indices first makes the sums repeatable, as atomic additions would not be.
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/bit>

#include "cuda/elementwise/passes.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "src/ops/arrays.hpp"
#include "src/ops/reducers.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// Finds the first place in ascending indices that holds at least each number.
struct StartsKernel {
  const Index* indices;
  Index size;
  Index* starts;

  __device__ void operator()(Index index, Index /*col*/, Index /*member*/) const {
    Index low = 0;
    for (Index left = size; left > 1; left -= left / 2) low += indices[low + left / 2 - 1] < index ? left / 2 : 0;
    starts[index] = low + (indices[low] < index ? 1 : 0);
  }
};

/// Sums the rows of each index, given the indices in order. It goes in two rounds, so that no call has a long way to
/// go however the rows are shared out: first over chunks that have one index throughout, and then over each result.
struct ScatterKernel {
  const Index* indices;  ///< Ascending.
  const Index* order;    ///< The row that each came from.
  const Index* starts;   ///< The first place of each index, and then `size`.
  Index size;
  Index chunk;
  void* chunk_sums;  ///< Column by column, for the whole chunks.
  bool first_round;

  template <class T, class State = typename Sum<T>::State>
  __device__ void operator()(Strided<T> from, Strided<T> to, Index i, Index j, Index /*member*/) const {
    State* const sums = static_cast<State*>(chunk_sums) + j * (size / chunk);
    Index begin = first_round ? i * chunk : starts[i];
    const Index end = first_round ? begin + chunk : starts[i + 1];
    if (first_round && indices[begin] != indices[end - 1]) return;

    constexpr int batch = 4;  // Loads in flight.
    const Sum<T> sum;
    State state{};
    while (begin < end) {
      const Index to_boundary = chunk - (begin & (chunk - 1));
      if (!first_round && to_boundary == chunk && end - begin >= chunk) {
        sum.merge(state, sums[begin / chunk]);
        begin += chunk;
      } else {
        const auto count = static_cast<int>(smaller<Index>(batch, smaller(end - begin, to_boundary)));
        sum.merge(state, sum.template of<batch>([&](int r) { return from(order[begin + r], j); }, count));
        begin += count;
      }
    }
    if (first_round) {
      sums[i] = state;
    } else {
      to(i, j) = sum.result(state);
    }
  }
};

/// Sorts indices below `bound`, stably, into the first column of `sorted`, and their places into the second.
void sort_indices(Stream& stream, Device& device, const View& indices, Index bound, const View& sorted) {
  constexpr const char* purpose = "a sort's workspace";
  const DeviceScope scope(stream.device());
  const Array places = allocate(device, ScalarType::index, indices.rows, 1, purpose);
  auto* const numbers = static_cast<Index*>(places.data);
  Launcher(stream).for_each(extent_of(places), [=] __device__(Index i, Index, Index) { numbers[i] = i; });

  const int bits = 64 - cuda::std::countl_zero(static_cast<std::uint64_t>(bound - 1) | 1);
  auto* const keys = static_cast<std::uint64_t*>(sorted.data);
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    check(cub::DeviceRadixSort::SortPairs(workspace, bytes, static_cast<const std::uint64_t*>(indices.data), keys,
                                          static_cast<const std::uint64_t*>(places.data), keys + sorted.col_stride,
                                          indices.rows, 0, bits, stream.get()),
          "sorting indices");
  };
  sort(nullptr);
  sort(allocate(device, ScalarType::boolean, static_cast<Index>(bytes), 1, purpose).data);
}

}  // namespace

void scatter_add(Stream& stream, Device& device, const View& from, const View& indices, const View& to) {
  constexpr const char* purpose = "scatter_add_rows' workspace";
  const ComplexLauncher launcher(stream);
  const Array sorted = allocate(device, ScalarType::index, from.rows, 2, purpose);
  sort_indices(stream, device, indices, to.rows, sorted);
  const auto* const keys = static_cast<const Index*>(sorted.data);
  const Array starts = allocate(device, ScalarType::index, to.rows + 1, 1, purpose);
  auto* const places = static_cast<Index*>(starts.data);
  launcher.for_each(extent_of(starts), StartsKernel{keys, from.rows, places});

  Index chunk = 32;  // A power of two that balances the chunks of a result against the rows left over.
  while (4 * chunk * chunk < from.rows) chunk *= 2;
  const Index chunks = from.rows / chunk;
  const Array sums = allocate_accumulators(device, chunks * to.cols);
  ScatterKernel kernel{keys, keys + from.rows, places, from.rows, chunk, sums.data, true};
  if (chunks > 0) run_kernel<Over::fields>(launcher, {chunks, to.cols}, kernel, from, to);
  kernel.first_round = false;
  run_kernel<Over::fields>(launcher, extent_of(to), kernel, from, to);
}

}  // namespace eigenlift::detail::gpu
