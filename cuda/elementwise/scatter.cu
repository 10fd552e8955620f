// Sums rows by index. Sorting the indices first makes the sums repeatable, as atomic additions would not be.
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/bit>

#include "cuda/elementwise/passes.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "eigenlift/core/errors.hpp"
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
  static constexpr int width = 4;
  const Index* indices;  ///< Ascending.
  const Index* order;    ///< The row that each came from.
  const Index* starts;   ///< The first place of each index, and then `size`.
  Index size;
  Index cols;
  int log_chunk;
  void* chunk_sums;  ///< Column by column, for the whole chunks.
  bool by_rows;      ///< Neighboring calls take one result.
  bool first_round = true;
  Index chunk = Index{1} << log_chunk;

  /// A call takes `width` columns, which share the loads of the indices.
  template <class T, class State = typename Sum<T>::State>
  __device__ void operator()(Strided<T> from, Strided<T> to, Index a, Index b, Index /*member*/) const {
    const Index i = by_rows ? b : a;
    const Index group = by_rows ? a : b;
    Index begin = first_round ? i * chunk : starts[i];
    const Index end = first_round ? begin + chunk : starts[i + 1];
    if (first_round && indices[begin] != indices[end - 1]) return;

    const auto col = [&](int c) { return smaller(group * width + c, cols - 1); };
    const auto chunk_sum = [&](Index place, int c) -> State& {
      return static_cast<State*>(chunk_sums)[(place >> log_chunk) + col(c) * (size >> log_chunk)];
    };
    const Sum<T> sum;
    State states[width] = {};
    while (begin < end) {
      const Index to_boundary = chunk - (begin & (chunk - 1));
      if (!first_round && to_boundary == chunk && end - begin >= chunk) {
        repeat<width>([&](int c) { sum.merge(states[c], chunk_sum(begin, c)); });
        begin += chunk;
      } else {
        const bool two = smaller(end - begin, to_boundary) > 1;
        const Index rows[] = {order[begin], two ? order[begin + 1] : 0};
        T terms[width][2];
        repeat<2 * width>(
            [&](int e) { terms[e / 2][e % 2] = e % 2 == 0 || two ? from(rows[e % 2], col(e / 2)) : T(0); });
        repeat<width>([&](int c) { sum.merge(states[c], sum.template of<2>([&](int r) { return terms[c][r]; }, 2)); });
        begin += two ? 2 : 1;
      }
    }
    repeat<width>([&](int c) {
      if (first_round) {
        chunk_sum(i * chunk, c) = states[c];
      } else {
        to(i, col(c)) = sum.result(states[c]);
      }
    });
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

/// Gathering a row from columns takes a transaction for each coefficient, so a copy pays if there is room for one.
Array by_rows_if_wide(Device& device, const View& from) try {
  if (from.cols < 8 || runs_along_rows(from)) return {from, nullptr};
  const Array rows = allocate(device, from.type, from.cols, from.rows, "a copy by rows");
  copy(device, from, rows.transposed());
  return rows.showing(rows.transposed());
} catch (const OutOfMemory&) {
  return {from, nullptr};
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

  int log_chunk = 4;  // It balances the chunks of a result against the rows left over.
  while (Index{16} << 2 * log_chunk < from.rows) ++log_chunk;
  const Index chunks = from.rows >> log_chunk;
  const Array sums = allocate_accumulators(device, chunks * to.cols);
  const Array terms = by_rows_if_wide(device, from);
  ScatterKernel kernel{keys,    keys + from.rows, places,    from.rows,
                       to.cols, log_chunk,        sums.data, runs_along_rows(terms)};
  const auto run = [&](Index results) {
    const Index groups = divide_up(to.cols, ScatterKernel::width);
    run_kernel<Over::fields>(launcher, kernel.by_rows ? Extent{groups, results} : Extent{results, groups}, kernel,
                             terms, to);
  };
  if (chunks > 0) run(chunks);
  kernel.first_round = false;
  run(to.rows);
}

}  // namespace eigenlift::detail::gpu
