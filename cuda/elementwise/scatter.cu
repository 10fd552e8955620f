// Sums rows by index. Sorting the indices first makes the sums repeatable, as atomic additions would not be.
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/bit>

#include "cuda/elementwise/passes.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "cuda/runtime/workspace.hpp"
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

/// The rows of each index are summed in two rounds, so that no thread has a long way to go however the rows are shared
/// out: first over chunks that have one index throughout, and then over each result.
struct Scatter {
  static constexpr int width = 4;  ///< The columns of a thread, which share the loads of the indices.
  const Index* indices;            ///< Ascending.
  const Index* order;              ///< The row that each came from.
  const Index* starts;             ///< The first place of each index, and then the end.
  Index cols;
  int log_chunk;
  void* chunk_sums;  ///< Chunk by chunk, for the whole ones.
  int run;           ///< The neighboring threads that take one group of columns.

  __host__ __device__ Index groups() const { return (cols + width - 1) / width; }
};

/// A thread waits for three loads in turn, so many must be resident.
template <bool FirstRound, class T>
__global__ __launch_bounds__(256, sizeof(T) == 4 ? 4 : 2) void scatter_kernel(Scatter job, Strided<T> from,
                                                                              Strided<T> to, Index results) {
  constexpr int width = Scatter::width;
  constexpr int depth = sizeof(T) == 4 ? 4 : 2;
  const TermSum<T> sum{};
  using State = typename decltype(sum)::State;
  // Runs of neighboring threads write whole sectors of a column, and those of one result read a stretch of a row.
  const Index thread = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const Index run = thread / job.run;
  const Index i = run / job.groups() * job.run + thread % job.run;
  const Index group = run % job.groups();
  if (i >= results) return;
  const auto cols = static_cast<int>(smaller<Index>(width, job.cols - group * width));
  const auto sums_of = [&](Index place) {
    return static_cast<State*>(job.chunk_sums) + ((place >> job.log_chunk) * job.groups() + group) * width;
  };

  const Index chunk = Index{1} << job.log_chunk;
  Index place = FirstRound ? i * chunk : job.starts[i];
  const Index end = FirstRound ? place + chunk : job.starts[i + 1];
  if (FirstRound && job.indices[place] != job.indices[end - 1]) return;
  const T* const columns = &from(0, group * width);
  State states[width] = {};
  const auto add_rows = [&](Index stop) {
#pragma unroll 1
    for (; place < stop; place += depth) {
      T terms[depth][width];
      repeat<depth>([&](int r) {
        const T* const row = columns + job.order[smaller(place + r, stop - 1)] * from.row_stride;
        repeat<width>([&](int c) { terms[r][c] = place + r < stop && c < cols ? row[c * from.col_stride] : T(0); });
      });
      repeat<depth * width>([&](int e) {
        sum.merge(states[e % width], sum.template of<1>([&](int /*r*/) { return terms[e / width][e % width]; }, 1));
      });
    }
    place = stop;
  };
  if (const Index boundary = (place + chunk - 1) & -chunk; !FirstRound && end - boundary >= chunk) {
    add_rows(boundary);
#pragma unroll depth
    for (; end - place >= chunk; place += chunk) repeat<width>([&](int c) { sum.merge(states[c], sums_of(place)[c]); });
  }
  add_rows(end);
  repeat<width>([&](int c) {
    if (FirstRound) sums_of(i * chunk)[c] = states[c];
    if (!FirstRound && c < cols) to(i, group * width + c) = sum.result(states[c]);
  });
}

/// Sorts indices below `bound`, stably, into the first column of `sorted`, and their places into the second.
void sort_indices(Stream& stream, Device& device, const View& indices, Index bound, const View& sorted) {
  const Array places = allocate(device, ScalarType::index, indices.rows, 1, "a sort's workspace");
  auto* const numbers = static_cast<Index*>(places.data);
  Launcher(stream).for_each(extent_of(places), [=] __device__(Index i, Index, Index) { numbers[i] = i; });

  const int bits = 64 - cuda::std::countl_zero(static_cast<std::uint64_t>(bound - 1) | 1);
  auto* const keys = static_cast<std::uint64_t*>(sorted.data);
  with_workspace(stream, device, "sorting indices", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, static_cast<const std::uint64_t*>(indices.data), keys,
                                           static_cast<const std::uint64_t*>(places.data), keys + sorted.col_stride,
                                           indices.rows, 0, bits, stream.get());
  });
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
  const Array sums = allocate_accumulators(device, chunks * round_up(to.cols, Scatter::width));
  const Array terms = by_rows_if_wide(device, from);
  const int run_length = !runs_along_rows(terms) ? warp_size : from.rows < 8 * to.rows ? 8 : 1;
  const Scatter job{keys, keys + from.rows, places, to.cols, log_chunk, sums.data, run_length};
  const auto run = [&](bool first_round, Index results) {
    with_field<ComplexLauncher::Complex>(to.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launch(stream, first_round ? scatter_kernel<true, T> : scatter_kernel<false, T>,
             divide_up(job.groups() * round_up(results, job.run), 256), 256, job, Strided<T>(terms), Strided<T>(to),
             results);
    });
  };
  if (chunks > 0) run(true, chunks);
  run(false, to.rows);
}

}  // namespace eigenlift::detail::gpu
