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
            Tile tile;
            accumulate<true>(tile, x + i * depth, y + j * depth, depth);
            finish(tile, i, j);
            continue;
          }
          Tile& part = *kept++;
          Tile& total = *kept++;
          if (start == 0) part = total = {};
          accumulate<false>(part, x + i * depth, y + j * depth, depth);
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
    const T* const source = &matrix(first, start, block_.member);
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

    const Metric metric = metric_;
    typename Format<T>::Bits delicate = 0;
    const Index size = divide_up(points, Width) * Width * depth;
    for (Index e = 0; e < size; ++e) {
      delicate |= metric.delicate(panels[e]) ? 1 : 0;
      panels[e] = metric.load(panels[e]);
    }
    delicate_ |= delicate != 0;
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

  /// Adds a chunk to the states, or with `Fresh` starts them. With a function to itself and no aliases, compilers
  /// keep them in registers.
  template <bool Fresh>
  __attribute__((noinline)) void accumulate(Tile& __restrict tile, const T* __restrict x, const T* __restrict y,
                                            Index depth) const {
    const Metric metric = metric_;
    for_each_pair([&](int r, int c) {
      State state = Fresh ? State{} : tile.states[c][r];
      metric.step(state, x[r], y[c]);
      tile.states[c][r] = state;
    });
    for (Index k = 1; k < depth; ++k)
      for_each_pair([&](int r, int c) { metric.step(tile.states[c][r], x[k * tile_rows + r], y[k * tile_cols + c]); });
  }

  void finish(const Tile& tile, Index i, Index j) const {
    const Metric metric = metric_;
    T distances[tile_cols][tile_rows];
    for_each_pair([&](int r, int c) { distances[c][r] = metric.finish(tile.states[c][r]); });
    const bool any_doubtful = has_doubtful(tile);

    const Index row = block_.row + i;
    const Index end = smaller<Index>(tile_rows, block_.height - i);
    for (int c = 0; c < smaller<Index>(tile_cols, block_.width - j); ++c) {
      const Index col = block_.col + j + c;
      const Index begin = larger<Index>(pairs_.first_row(col) - row, 0);
      const Index offset = pairs_.offset(row, col, block_.member);
      if (end - begin == tile_rows && pairs_.out.row_stride == 1) {
        T* const out = pairs_.out.data + offset;
#pragma omp simd
        for (int r = 0; r < tile_rows; ++r) out[r] = distances[c][r];
      } else {
        for (Index r = begin; r < end; ++r) pairs_.out.data[offset + r * pairs_.out.row_stride] = distances[c][r];
      }
      if constexpr (Metric::guarded) {
        for (Index r = begin; any_doubtful && r < end; ++r) {
          if (metric.doubtful(tile.states[c][r], delicate_)) pairs_.redo(metric, row + r, col, block_.member);
        }
      }
    }
  }

  bool has_doubtful(const Tile& tile) const {
    typename Format<T>::Bits any = 0;  // As wide as a sum, so that the loop needs no conversions.
    if constexpr (Metric::guarded) {
      const Metric metric = metric_;
      const bool delicate = delicate_;
#pragma omp simd reduction(| : any)
      for (int r = 0; r < tile_rows; ++r) {
        EIGENLIFT_UNROLL
        for (int c = 0; c < tile_cols; ++c) any |= metric.doubtful(tile.states[c][r], delicate) ? 1 : 0;
      }
    }
    return any != 0;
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
