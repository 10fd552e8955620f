// Sums rows by index. Sorting the indices first makes the sums repeatable, as atomic additions would not be.
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/bit>

#include "cuda/elementwise/passes.hpp"
#include "cuda/runtime/aligned_rows.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "eigenlift/core/errors.hpp"
#include "src/ops/arrays.hpp"
#include "src/ops/reducers.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr const char* purpose = "scatter_add_rows' workspace";
constexpr int width = 4;  // The columns of a thread, which share the loads of the indices.

/// Each row of the terms as one word: its index, and below that its number. The words ascend.
struct SortedRows {
  const std::uint64_t* words;
  int row_bits;
  const Index* starts;  ///< The first place of each index, and then the end.

  __device__ Index index(Index place) const { return words[place] >> row_bits; }
  __device__ Index row(Index place) const { return words[place] & ((std::uint64_t{1} << row_bits) - 1); }
};

/// Holds all the memory of a sort, so that the sort itself may take any stream.
class Sorter {
 public:
  Sorter(const Stream& stream, Device& device, const View& indices, Index bound)
      : indices_(indices),
        row_bits_(bits_of(indices.rows - 1)),
        word_bits_(row_bits_ + bits_of((bound - 1) | 1)),
        words_(allocate(device, ScalarType::index, indices.rows, 2, purpose)),
        starts_(allocate(device, ScalarType::index, bound + 1, 1, purpose)) {
    sort_words(stream);
    scratch_ = allocate(device, ScalarType::boolean, static_cast<Index>(scratch_bytes_) + 1, 1, purpose);
  }

  SortedRows sort(Stream& stream) {
    const Launcher launcher(stream);
    const int bits = row_bits_;
    const auto* const indices = static_cast<const std::uint64_t*>(indices_.data);
    auto* const unsorted = static_cast<std::uint64_t*>(words_.data);
    launcher.for_each(extent_of(indices_),
                      [=] __device__(Index i, Index, Index) { unsorted[i] = indices[i] << bits | i; });

    const std::uint64_t* const words = sort_words(stream);
    auto* const starts = static_cast<Index*>(starts_.data);
    launcher.for_each(extent_of(starts_), [=, size = words_.rows] __device__(Index index, Index, Index) {
      const std::uint64_t least = static_cast<std::uint64_t>(index) << bits;
      const std::uint64_t* low = words;
      for (std::uint64_t left = size; left > 1; left -= left / 2) low += low[left / 2 - 1] < least ? left / 2 : 0;
      starts[index] = low - words + (*low < least ? 1 : 0);
    });
    return {words, bits, starts};
  }

 private:
  static int bits_of(Index x) { return 64 - cuda::std::countl_zero(static_cast<std::uint64_t>(x)); }

  /// With no scratch yet, CUB only finds its size.
  const std::uint64_t* sort_words(const Stream& stream) {
    const DeviceScope scope(stream.device());
    auto* const first = static_cast<std::uint64_t*>(words_.data);
    cub::DoubleBuffer<std::uint64_t> words(first, first + words_.col_stride);
    check(cub::DeviceRadixSort::SortKeys(scratch_.data, scratch_bytes_, words, words_.rows, row_bits_, word_bits_,
                                         stream.get()),
          "sorting indices");
    return words.Current();
  }

  View indices_;
  int row_bits_;
  int word_bits_;
  Array words_;
  Array starts_;
  Array scratch_;
  std::size_t scratch_bytes_ = 0;
};

template <class T>
struct Scatter {
  SortedRows sorted;
  Strided<const T> from;
  Strided<T> to;
  Index cols;
  bool aligned;  ///< Whether `from` has aligned rows.
  int run;       ///< The neighboring threads that take one group of columns.
  int log_chunk;
  void* chunk_sums;  ///< Chunk by chunk, for the whole ones.
};

/// The rows of each index are summed in two rounds, so that no thread has a long way to go however the rows are shared
/// out: first over chunks that have one index throughout, and then over each result.
template <class T, bool FirstRound>
struct ScatterKernel {
  using State = typename TermSum<T>::State;
  static constexpr int depth = sizeof(T) == 4 ? 4 : 2;  ///< The rows that a thread loads at once.

  Scatter<T> job;
  Index results;

  /// Runs of neighboring threads write whole sectors of a column, and those of one result read a stretch of a row.
  Extent extent() const { return {job.run, divide_up(job.cols, width), divide_up(results, job.run)}; }

  __device__ void operator()(Index within_run, Index group, Index runs_before) const {
    const Index i = runs_before * job.run + within_run;
    if (i >= results) return;
    const Index chunk = Index{1} << job.log_chunk;
    Index place = FirstRound ? i * chunk : job.sorted.starts[i];
    const Index end = FirstRound ? place + chunk : job.sorted.starts[i + 1];
    if (FirstRound && job.sorted.index(place) != job.sorted.index(end - 1)) return;

    const TermSum<T> sum{};
    const Index first = group * width;
    const auto own_cols = static_cast<int>(smaller<Index>(width, job.cols - first));
    const auto sums_of = [&](Index start) {
      return static_cast<State*>(job.chunk_sums) + (start >> job.log_chunk) * round_up(job.cols, width) + first;
    };
    State states[width] = {};
    const auto add_rows = [&](Index stop) {
#pragma unroll 1
      for (; place < stop; place += depth) {
        T terms[depth][width] = {};
        const T* rows[depth];
        repeat<depth>([&](int r) { rows[r] = &job.from(job.sorted.row(smaller(place + r, stop - 1)), first); });
        if (job.aligned && own_cols == width) {
          repeat<depth>([&](int r) {
            if (place + r < stop) for_each_aligned<width>(rows[r], [&](int c, T term) { terms[r][c] = term; });
          });
        } else {
          repeat<depth * width>([&](int e) {
            if (place + e / width < stop && e % width < own_cols)
              terms[e / width][e % width] = rows[e / width][e % width * job.from.col_stride];
          });
        }
        repeat<depth * width>([&](int e) {
          sum.merge(states[e % width], sum.template of<1>([&](int /*r*/) { return terms[e / width][e % width]; }, 1));
        });
      }
      place = stop;
    };
    if (const Index boundary = (place + chunk - 1) & -chunk; !FirstRound && end - boundary >= chunk) {
      add_rows(boundary);
#pragma unroll depth
      for (; end - place >= chunk; place += chunk)
        repeat<width>([&](int c) { sum.merge(states[c], sums_of(place)[c]); });
    }
    add_rows(end);
    repeat<width>([&](int c) {
      if (FirstRound) sums_of(i * chunk)[c] = states[c];
      if (!FirstRound && c < own_cols) job.to(i, first + c) = sum.result(states[c]);
    });
  }
};

/// Gathering a row from columns takes a transaction for each coefficient, so a copy pays if there is room for one.
std::optional<Array> room_for_rows(Device& device, const View& from) try {
  if (from.cols < 8 || runs_along_rows(from)) return std::nullopt;
  return allocate_aligned_rows(device, from);
} catch (const OutOfMemory&) {
  return std::nullopt;
}

}  // namespace

void scatter_add(Stream& stream, Stream& side, Device& device, const View& from, const View& indices, const View& to) {
  if (static_cast<double>(from.rows) * static_cast<double>(to.rows) >= 0x1p63)
    throw ShapeError("scatter_add_rows: on a GPU, the rows of A times those of the result must be below 2^63");
  Sorter sorter(stream, device, indices, to.rows);
  int log_chunk = 4;  // It balances the chunks of a result against the rows left over.
  while (Index{16} << 2 * log_chunk < from.rows) ++log_chunk;
  const Index chunks = from.rows >> log_chunk;
  const Array sums = allocate_accumulators(device, chunks * round_up(to.cols, width));
  const std::optional<Array> by_rows = room_for_rows(device, from);

  SortedRows sorted{};
  if (by_rows) {
    stream.branch(side, [&] {  // The copy is bound by memory, and the sort by its many short kernels.
      copy(device, from, *by_rows);
      sorted = sorter.sort(side);
    });
  } else {
    sorted = sorter.sort(stream);
  }

  const View terms = by_rows ? *by_rows : from;
  const bool aligned = has_aligned_rows(terms);
  const int run = !runs_along_rows(terms) ? warp_size : from.rows < 8 * to.rows ? 8 : 1;
  with_field<ComplexLauncher::Complex>(to.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    const Scatter<T> job{sorted, Strided<const T>(terms), Strided<T>(to), to.cols, aligned, run, log_chunk, sums.data};
    const auto sum = [&](const auto& kernel) { Launcher(stream).for_each(kernel.extent(), kernel); };
    if (chunks > 0) sum(ScatterKernel<T, true>{job, chunks});
    sum(ScatterKernel<T, false>{job, to.rows});
  });
}

}  // namespace eigenlift::detail::gpu
