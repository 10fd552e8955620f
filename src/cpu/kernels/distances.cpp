// A block of distances, in register tiles over packed panels of points.
#include "src/cpu/kernels/kernels.hpp"
#include "src/metrics/dispatch.hpp"
#include "src/points/pairs.hpp"

#if defined(__AVX2__) && !defined(__AVX512F__)
#define EIGENLIFT_LOOKS_UP_BITS
#include "src/cpu/kernels/bits.hpp"
#endif

namespace eigenlift::detail::cpu::EIGENLIFT_ISA {
namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

/// Two vectors by four columns are enough independent sums to hide an addition's latency, and fit 16 registers.
template <class T>
constexpr int tile_rows = 2 * vector_bytes / sizeof(T);
constexpr int tile_cols = 4;

/// Lays out panels of `Width` points, coordinate by coordinate, with zeros after the last point.
template <int Width, class T>
__attribute__((noinline)) void pack(const Strided<const T> matrix, const T* source, Index points, Index depth,
                                    T* __restrict panels) {
  const Index adjacent = matrix.row_stride == 1 ? points / Width * Width : 0;
  for (Index k = 0; k < depth; ++k) {
    for (Index i = 0; i < adjacent; i += Width) {
#pragma omp simd
      for (int p = 0; p < Width; ++p) panels[i * depth + k * Width + p] = source[k * matrix.col_stride + i + p];
    }
  }
  for (Index i = adjacent; i < points; i += Width) {
    for (Index k = 0; k < depth; ++k) {
      for (int p = 0; p < Width; ++p)
        panels[i * depth + k * Width + p] =
            i + p < points ? source[(i + p) * matrix.row_stride + k * matrix.col_stride] : T(0);
    }
  }
}

/// Stores those of a tile's distances that have a place in the result. (i, j) is its corner in the block.
template <class T>
__attribute__((noinline)) void store(const Pairs<T>& pairs, const DistanceBlock& block, Index i, Index j,
                                     const T (&distances)[tile_cols][tile_rows<T>]) {
  const Index row = block.row + i;
  const Index end = smaller<Index>(tile_rows<T>, block.height - i);
  for (int c = 0; c < smaller<Index>(tile_cols, block.width - j); ++c) {
    const Index col = block.col + j + c;
    const Index begin = larger<Index>(pairs.first_row(col) - row, 0);
    const Index offset = pairs.offset(row, col, block.member);
    for (Index r = begin; r < end; ++r) pairs.out.data[offset + r * pairs.out.row_stride] = distances[c][r];
  }
}

template <class Metric>
class BlockKernel {
  using T = typename Metric::Scalar;
  using State = typename Metric::State;

  static constexpr int rows = tile_rows<T>;
  static_assert(rows <= DistanceBlock::widest_panel && Metric::chunk <= DistanceBlock::deepest_chunk &&
                sizeof(State) <= DistanceBlock::largest_state);
  struct Tile {
    State states[tile_cols][rows];
  };

 public:
  BlockKernel(const Metric& metric, const DistanceJob& job, const DistanceBlock& block)
      : metric_(metric), job_(job), pairs_(job), block_(block) {}

  __attribute__((noinline)) void run() {
    if constexpr (Metric::common) {
      if (block_.counts != nullptr) return count();
      if (block_.width < tile_cols - 1 && pairs_.x.row_stride == 1 && !pairs_.condensed) return run_unpacked();
    }
    const Index padded_height = round_up(block_.height, rows);
    const Index padded_width = round_up(block_.width, tile_cols);
    for (Index start = 0; start < pairs_.d; start += Metric::chunk) {
      const Index depth = smaller<Index>(Metric::chunk, pairs_.d - start);
      T* const x = reinterpret_cast<T*>(block_.points);
      T* const y = x + padded_height * depth;
      pack<rows>(pairs_.x, &pairs_.x(block_.row, start, block_.member), block_.height, depth, x);
      pack<tile_cols>(pairs_.y, &pairs_.y(block_.col, start, block_.member), block_.width, depth, y);
      delicate_ |= has_delicate(x, (padded_height + padded_width) * depth);

      Tile* kept = reinterpret_cast<Tile*>(block_.states);
      for (Index j = 0; j < block_.width; j += tile_cols) {
        for (Index i = 0; i < block_.height; i += rows) {
          if (pairs_.first_row(block_.col + j) >= block_.row + i + rows) continue;
          if (pairs_.d <= Metric::chunk) {
            Tile tile;
            if (!Metric::common) tile = {};  // That spares compiling a second loop.
            accumulate<Metric::common>(tile, x + i * depth, y + j * depth, start, depth);
            finish(tile, i, j);
            continue;
          }
          Tile& part = *kept++;
          Tile& total = *kept++;
          if (start == 0) part = total = {};
          accumulate<false>(part, x + i * depth, y + j * depth, start, depth);
          for_each_pair<false>([&](int r, int c) { metric_.fold(total.states[c][r], part.states[c][r]); });
          if (start + depth == pairs_.d) finish(total, i, j);
        }
      }
    }
  }

 private:
  using Counts = typename Format<T>::Bits[rows];
  static constexpr int most_unrolled = 4;

  __attribute__((noinline)) void count() const {
    const Index d = pairs_.d;
    T* const x = reinterpret_cast<T*>(block_.points);
    T* const y = x + round_up(block_.height, rows) * d;
    pack<rows>(pairs_.x, &pairs_.x(block_.row, 0, block_.member), block_.height, d, x);
    pack<tile_cols>(pairs_.y, &pairs_.y(block_.col, 0, block_.member), block_.width, d, y);
    for (Index j = block_.width % tile_cols; j > 0 && j < tile_cols; ++j)  // The padding is near nobody.
      y[block_.width / tile_cols * tile_cols * d + j] = Format<T>::nan;

    for (Index i = 0; i < block_.height; i += rows) {
      Counts found = {};
      count_panel<1>(found, x + i * d, y);
      for (int r = 0; r < rows; ++r) block_.counts[i + r] += Index(found[r]);
    }
  }

  /// Over few coordinates, a tile loses much of its time to passing its sums through memory. With their number
  /// fixed, the panel stays in registers and needs no tile.
  template <int Depth>
  EIGENLIFT_HOST_DEVICE void count_panel(Counts& __restrict found, const T* x, const T* y) const {
    const Metric metric = metric_;
    const auto ceiling = static_cast<T>(block_.ceiling);
    const Index d = pairs_.d;
    const Index width = block_.width;
    if constexpr (Depth > most_unrolled) {
      for (Index j = 0; j < width; j += tile_cols) {
        Tile tile;
        take_steps<true>(tile, x, y + j * d, 0, d);
        for_each_pair<true>([&](int r, int c) { found[r] += tile.states[c][r] <= ceiling ? 1 : 0; });
      }
    } else {
      if (d != Depth) return count_panel<Depth + 1>(found, x, y);
      for (Index j = 0; j < width; j += tile_cols) {
        for_each_pair<false>([&](int r, int c) {
          State sum = {};
          EIGENLIFT_UNROLL
          for (int k = 0; k < Depth; ++k) metric.step(sum, x[k * rows + r], y[j * Depth + k * tile_cols + c]);
          found[r] += sum <= ceiling ? 1 : 0;
        });
      }
    }
  }

  /// With one or two columns, reading the points where they lie takes less than packing them.
  __attribute__((noinline)) void run_unpacked() const {
    const Metric metric = metric_;
    const Index height = block_.height;
    T* __restrict const parts = reinterpret_cast<T*>(block_.states);
    T* __restrict const totals = parts + height;
    for (Index col = block_.col; col < block_.col + block_.width; ++col) {
      for (Index i = 0; i < height; ++i) parts[i] = totals[i] = 0;
      for (Index start = 0; start < pairs_.d; start += Metric::chunk) {
        constexpr int streams = 8;  // A core reads memory fastest from several places at once.
        const Index end = smaller<Index>(start + Metric::chunk, pairs_.d);
        Index k = start;
        for (; k + streams <= end; k += streams) step_unpacked<streams>(metric, parts, col, k);
        for (; k < end; ++k) step_unpacked<1>(metric, parts, col, k);
#pragma omp simd
        for (Index i = 0; i < height; ++i) metric.fold(totals[i], parts[i]);
      }
      T* const out = pairs_.out.data + pairs_.offset(block_.row, col, block_.member);
      for (Index i = 0; i < height; ++i) out[i * pairs_.out.row_stride] = metric.finish(totals[i]);
      if constexpr (Metric::guarded) {
        const Point<T> y{&pairs_.y(col, 0, block_.member), pairs_.y.col_stride, pairs_.d};
        for (Index i = 0; i < height; ++i) {
          const Point<T> x{&pairs_.x(block_.row + i, 0, block_.member), pairs_.x.col_stride, pairs_.d};
          if (needs_redoing(metric, totals[i], x, y)) redo_distance(job_, block_.row + i, col, block_.member);
        }
      }
    }
  }

  template <int Count>
  EIGENLIFT_HOST_DEVICE void step_unpacked(const Metric& metric, T* __restrict parts, Index col, Index first) const {
    const T* __restrict const x = &pairs_.x(block_.row, first, block_.member);
    const Index stride = pairs_.x.col_stride;
    const Index height = block_.height;
    T y[Count];
    for (int k = 0; k < Count; ++k) y[k] = pairs_.y(col, first + k, block_.member);
#pragma omp simd
    for (Index i = 0; i < height; ++i) {
      T part = parts[i];
      EIGENLIFT_UNROLL
      for (int k = 0; k < Count; ++k) metric.step(part, x[k * stride + i], y[k]);
      parts[i] = part;
    }
  }

  bool has_delicate(const T* values, Index size) const {
    const Metric metric = metric_;
    typename Format<T>::Bits any = 0;  // As wide as a value, so that the loop needs no conversions.
    for (Index e = 0; e < size; ++e) any |= metric.delicate(values[e]) ? 1 : 0;
    return any != 0;
  }

  /// Calls `f(r, c)` for each pair of a tile, in vector code. Only unrolled can it keep their states in registers.
  template <bool Unrolled, class F>
  static EIGENLIFT_HOST_DEVICE void for_each_pair(F f) {
    if constexpr (Unrolled) {
      EIGENLIFT_UNROLL
      for (int c = 0; c < tile_cols; ++c) {
#pragma omp simd
        for (int r = 0; r < rows; ++r) f(r, c);
      }
    } else {
#pragma GCC unroll 1
      for (int c = 0; c < tile_cols; ++c) {
#pragma omp simd
        for (int r = 0; r < rows; ++r) f(r, c);
      }
    }
  }

  /// With a function to itself and no aliases, compilers keep the states in registers.
  template <bool Fresh>
  __attribute__((noinline)) void accumulate(Tile& __restrict tile, const T* __restrict x, const T* __restrict y,
                                            Index start, Index depth) const {
#ifdef EIGENLIFT_LOOKS_UP_BITS
    if constexpr (std::is_same_v<Metric, Boolean<T>> && !Fresh) return count_shared_bits(tile.states, x, y, depth);
#endif
    take_steps<Fresh>(tile, x, y, start, depth);
  }

  /// Adds a chunk to the states, or with `Fresh` starts them.
  template <bool Fresh>
  EIGENLIFT_HOST_DEVICE void take_steps(Tile& tile, const T* x, const T* y, Index start, Index depth) const {
    const Metric metric = metric_;
    if constexpr (Fresh) {
      for_each_pair<true>([&](int r, int c) {
        State state = {};
        metric.step(state, x[r], y[c]);
        tile.states[c][r] = state;
      });
    }
    for (Index k = Fresh ? 1 : 0; k < depth; k += Metric::span) {
      const Index last = k + Metric::span - 1;
      const T weight = weight_of(metric, start + k);
      for_each_pair<!Metric::costly>([&](int r, int c) {
        take_step(metric, tile.states[c][r], x[k * rows + r], x[last * rows + r], y[k * tile_cols + c],
                  y[last * tile_cols + c], weight);
      });
    }
  }

  __attribute__((noinline)) void finish(const Tile& tile, Index i, Index j) const {
    const Metric metric = metric_;
    // A whole tile with adjacent rows goes straight to the result.
    const Index row = block_.row + i;
    const bool plain = i + rows <= block_.height && j + tile_cols <= block_.width && pairs_.out.row_stride == 1 &&
                       pairs_.first_row(block_.col + j + tile_cols - 1) <= row;
    if constexpr (std::is_same_v<Metric, Boolean<T>>) {
      if (plain && finish_hamming(tile, row, block_.col + j)) return;
    }

    T x_summaries[rows];
    T y_summaries[tile_cols];
    for (int r = 0; r < rows; ++r)
      x_summaries[r] = summary_of<Metric>(pairs_.x, block_.row + i + r, pairs_.d, block_.member, i + r < block_.height);
    for (int c = 0; c < tile_cols; ++c)
      y_summaries[c] = summary_of<Metric>(pairs_.y, block_.col + j + c, pairs_.d, block_.member, j + c < block_.width);

    T distances[tile_cols][rows];
    T* out[tile_cols];
    for (int c = 0; c < tile_cols; ++c)
      out[c] = plain ? pairs_.out.data + pairs_.offset(row, block_.col + j + c, block_.member) : distances[c];
    for_each_pair<Metric::common>(
        [&](int r, int c) { out[c][r] = take_finish(metric, tile.states[c][r], x_summaries[r], y_summaries[c]); });
    if (!plain) store(pairs_, block_, i, j, distances);

    if constexpr (Metric::guarded) {
      if (!has_doubtful(tile)) return;
      for (Index c = 0; c < smaller<Index>(tile_cols, block_.width - j); ++c) {
        const Index col = block_.col + j + c;
        for (Index r = larger<Index>(pairs_.first_row(col) - row, 0); r < smaller<Index>(rows, block_.height - i);
             ++r) {
          if (metric.doubtful(tile.states[c][r], delicate_)) redo_distance(job_, row + r, col, block_.member);
        }
      }
    }
  }

  /// The general ratio takes as long as counting 256 bits. This has its bits, where a scalar holds every count.
  EIGENLIFT_HOST_DEVICE bool finish_hamming(const Tile& tile, Index row, Index col) const {
    if (job_.metric.kind != MetricKind::hamming || metric_.bits > 1 << 24 || pairs_.x.row_stride != 1) return false;
    const T* const x_counts = &pairs_.x(row, pairs_.d, block_.member);
    const auto bits = static_cast<T>(metric_.bits);
    for (int c = 0; c < tile_cols; ++c) {
      const auto y_count = bit_cast<State>(pairs_.y(col + c, pairs_.d, block_.member));
      T* const out = pairs_.out.data + pairs_.offset(row, col + c, block_.member);
#pragma omp simd
      for (int r = 0; r < rows; ++r)
        out[r] =
            static_cast<T>(static_cast<int>(bit_cast<State>(x_counts[r]) + y_count - 2 * tile.states[c][r])) / bits;
    }
    return true;
  }

  bool has_doubtful(const Tile& tile) const {
    const Metric metric = metric_;
    const bool delicate = delicate_;
    typename Format<T>::Bits any = 0;
#pragma omp simd reduction(| : any)
    for (int r = 0; r < rows; ++r) {
      EIGENLIFT_UNROLL
      for (int c = 0; c < tile_cols; ++c) any |= metric.doubtful(tile.states[c][r], delicate) ? 1 : 0;
    }
    return any != 0;
  }

  const Metric metric_;
  const DistanceJob& job_;
  const Pairs<T> pairs_;
  const DistanceBlock block_;
  bool delicate_ = false;
};

}  // namespace

// Flattening leaves no copy of a metric's constructor for the linker to share between instruction sets.
__attribute__((flatten)) void distances(const DistanceJob& job, const DistanceBlock& block) {
  with_real(job.out.type, [&](auto tag) {
#ifdef EIGENLIFT_ONLY_BITS
    BlockKernel(Boolean<typename decltype(tag)::type>(job.metric), job, block).run();
#else
    with_metric<typename decltype(tag)::type>(job.metric, job.x.cols,
                                              [&](const auto& metric) { BlockKernel(metric, job, block).run(); });
#endif
  });
}

}  // namespace eigenlift::detail::cpu::EIGENLIFT_ISA
