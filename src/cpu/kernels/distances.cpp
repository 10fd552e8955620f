// A block of distances, in register tiles over packed panels of points.
#include "src/cpu/kernels/kernels.hpp"
#include "src/distance/pairs.hpp"

namespace eigenlift::detail::cpu::EIGENLIFT_ISA {
namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class Metric>
class BlockKernel {
  using T = typename Metric::Scalar;
  using State = typename Metric::State;

  /// Two vectors by four columns are enough independent sums to hide an addition's latency, and fit 16 registers.
  static constexpr int tile_rows = 2 * vector_bytes / sizeof(T);
  static constexpr int tile_cols = 4;
  static_assert(tile_rows <= DistanceBlock::widest_panel && Metric::chunk <= DistanceBlock::deepest_chunk &&
                sizeof(State) <= DistanceBlock::largest_state);
  struct Tile {
    State states[tile_cols][tile_rows];
  };

 public:
  BlockKernel(const Metric& metric, const DistanceJob& job, const DistanceBlock& block)
      : metric_(metric), pairs_(job), block_(block) {}

  void run() {
    const Index padded_height = divide_up(block_.height, tile_rows) * tile_rows;
    for (Index start = 0; start < pairs_.d; start += Metric::chunk) {
      const Index depth = smaller<Index>(Metric::chunk, pairs_.d - start);
      T* const x = reinterpret_cast<T*>(block_.points);
      T* const y = x + padded_height * depth;
      pack<tile_rows>(pairs_.x, block_.row, block_.height, start, depth, x);
      pack<tile_cols>(pairs_.y, block_.col, block_.width, start, depth, y);

      Tile* kept = reinterpret_cast<Tile*>(block_.states);
      for (Index j = 0; j < block_.width; j += tile_cols) {
        for (Index i = 0; i < block_.height; i += tile_rows) {
          if (pairs_.first_row(block_.col + j) >= block_.row + i + tile_rows) continue;
          if (pairs_.d <= Metric::chunk) {
            Tile tile = {};
            accumulate(tile, x + i * depth, y + j * depth, depth);
            finish(tile, i, j);
            continue;
          }
          Tile& part = *kept++;
          Tile& total = *kept++;
          if (start == 0) part = total = {};
          accumulate(part, x + i * depth, y + j * depth, depth);
          for_each_pair([&](int r, int c) { metric_.fold(total.states[c][r], part.states[c][r]); });
          if (start + depth == pairs_.d) finish(total, i, j);
        }
      }
    }
  }

 private:
  /// Lays out panels of `Width` points, coordinate by coordinate, with zeros after the last point.
  template <int Width>
  void pack(const Strided<const T> matrix, Index first, Index points, Index start, Index depth, T* __restrict panels) {
    const Metric metric = metric_;
    for (Index i = 0; i < points; i += Width) {
      const T* source = &matrix(first + i, start, block_.member);
      const Index present = smaller<Index>(Width, points - i);
      T* const panel = panels + i * depth;
      for (Index k = 0; k < depth; ++k, source += matrix.col_stride) {
        if (present == Width && matrix.row_stride == 1) {
          for (int p = 0; p < Width; ++p) panel[k * Width + p] = source[p];
        } else {
          for (int p = 0; p < Width; ++p) panel[k * Width + p] = p < present ? source[p * matrix.row_stride] : T(0);
        }
      }
      int delicate = 0;
      for (Index e = 0; e < Width * depth; ++e) {
        delicate |= static_cast<int>(metric.delicate(panel[e]));
        panel[e] = metric.load(panel[e]);
      }
      delicate_ |= delicate != 0;
    }
  }

  /// Calls `f(r, c)` for each pair of a tile, in straight vector code.
  template <class F>
  static EIGENLIFT_HOST_DEVICE void for_each_pair(F f) {
    EIGENLIFT_UNROLL
    for (int c = 0; c < tile_cols; ++c) {
#pragma omp simd
      for (int r = 0; r < tile_rows; ++r) f(r, c);
    }
  }

  /// Adds a chunk to the states. With a function to itself and no aliases, compilers keep those in registers.
  __attribute__((noinline)) void accumulate(Tile& __restrict tile, const T* __restrict x, const T* __restrict y,
                                            Index depth) const {
    const Metric metric = metric_;
    for (Index k = 0; k < depth; ++k, x += tile_rows, y += tile_cols)
      for_each_pair([&](int r, int c) { metric.step(tile.states[c][r], x[r], y[c]); });
  }

  void finish(const Tile& tile, Index i, Index j) const {
    const Metric metric = metric_;
    const Index row = block_.row + i;
    const Index end = smaller<Index>(tile_rows, block_.height - i);
    for (int c = 0; c < smaller<Index>(tile_cols, block_.width - j); ++c) {
      const Index col = block_.col + j + c;
      const Index begin = larger<Index>(pairs_.first_row(col) - row, 0);
      const Index offset = pairs_.offset(row, col, block_.member);
      T distances[tile_rows];
#pragma omp simd
      for (int r = 0; r < tile_rows; ++r) distances[r] = metric.finish(tile.states[c][r]);
      if (end - begin == tile_rows && pairs_.out.row_stride == 1) {
        memcpy(pairs_.out.data + offset, distances, sizeof(distances));
      } else {
        for (Index r = begin; r < end; ++r) pairs_.out.data[offset + r * pairs_.out.row_stride] = distances[r];
      }
      if constexpr (Metric::guarded) {
        int any = 0;
#pragma omp simd reduction(| : any)
        for (int r = 0; r < tile_rows; ++r) any |= static_cast<int>(metric.doubtful(tile.states[c][r], delicate_));
        for (Index r = begin; any != 0 && r < end; ++r) {
          if (metric.doubtful(tile.states[c][r], delicate_)) pairs_.redo(metric, row + r, col, block_.member);
        }
      }
    }
  }

  const Metric metric_;
  const Pairs<T> pairs_;
  const DistanceBlock block_;
  bool delicate_ = false;
};

}  // namespace

void distances(const DistanceJob& job, const DistanceBlock& block) {
  with_real(job.out.type, [&](auto tag) {
    with_metric<typename decltype(tag)::type>(job.metric, job.x.cols,
                                              [&](const auto& metric) { BlockKernel(metric, job, block).run(); });
  });
}

}  // namespace eigenlift::detail::cpu::EIGENLIFT_ISA
