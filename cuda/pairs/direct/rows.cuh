// Prepared points as single threads read them, and the distance of one pair.
#pragma once

#include "cuda/pairs/direct/squares.cuh"
#include "cuda/pairs/job_context.hpp"
#include "cuda/runtime/aligned_rows.hpp"
#include "cuda/runtime/warp.cuh"

namespace eigenlift::detail::gpu {

/// The coordinates that a thread reads together. As halves they fill 16 bytes.
constexpr int piece_size = 8;

/// Reads what no thread of the kernel writes, 16 bytes at a time.
template <class Struct>
__device__ __forceinline__ Struct load_constant(const Struct* from) {
  uint4 vectors[sizeof(Struct) / 16];
#pragma unroll
  for (unsigned v = 0; v < sizeof(Struct) / 16; ++v) vectors[v] = __ldg(reinterpret_cast<const uint4*>(from) + v);
  Struct value;
  memcpy(&value, vectors, sizeof(value));
  return value;
}

/// The piece of a point that starts at coordinate k, with zeros past its end. An aligned point has a stride of 1.
template <class T, int Size>
__device__ __forceinline__ void load_piece(Point<T> point, bool aligned, Index k, T (&piece)[Size]) {
  if (aligned && k + Size <= point.size) {
    struct Piece {
      T values[Size];
    };
    const Piece whole = load_constant(reinterpret_cast<const Piece*>(point.data + k));
    memcpy(piece, &whole, sizeof(whole));
    return;
  }
  const T* from = point.data + k * point.stride;
  const int left = smaller<Index>(point.size - k, Size);
#pragma unroll
  for (int e = 0; e < Size; ++e, from += point.stride) piece[e] = e < left ? __ldg(from) : T(0);
}

/// A run of a matrix's rows, or of a list of its rows.
template <class T>
struct Rows {
  Strided<const T> matrix;
  Index count;
  Index d;
  bool aligned;
  RowMap origin = {};

  explicit Rows(const View& view) : matrix(view), count(view.rows), d(view.cols), aligned(has_aligned_rows(view)) {}

  Rows part(Index start, Index most) const {
    Rows rows = *this;
    rows.origin.first += start;
    rows.count = smaller(most, count - start);
    return rows;
  }

  __device__ Point<T> operator()(Index i, Index member = 0) const {
    return {&matrix(origin[i], 0, member), matrix.col_stride, d};
  }
};

template <class Metric, class T>
__device__ __noinline__ T redo_pair(const Metric& metric, T sum, Point<T> x, Point<T> y) {
  return needs_redoing(metric, sum, x, y) ? metric.redo(x, y) : metric.finish(sum);
}

/// The distance of a pair that has this sum, for a kernel that does not know if its points are delicate.
template <class Metric, class T>
__device__ __forceinline__ T finish_or_redo(const Metric& metric, T sum, Point<T> x, Point<T> y) {
  if constexpr (Metric::guarded) {
    if (metric.doubtful(sum, true)) return redo_pair(metric, sum, x, y);
  }
  return metric.finish(sum);
}

/// One pair's distance, by `Team` neighboring lanes. A single lane takes the main loop's steps in the main loop's
/// order, and so gives its bits. A team of eight reads 128 bytes of each point at a time, and sums in another order.
template <int Team, class T, class Metric>
__device__ T pair_distance(const Metric& metric, Point<T> x, bool x_aligned, Point<T> y, bool y_aligned) {
  constexpr int width = Team == 1 ? piece_size : 16 / sizeof(T);
  T sum = 0;
  T part = 0;
  bool differs = false;
  for (Index start = threadIdx.x % Team * width; start < x.size; start += Team * metric.chunk) {
#pragma unroll(Team == 1 ? 2 : 4)
    for (Index k = start; k < smaller(start + Team * metric.chunk, x.size); k += Team * width) {
      T a[width];
      T b[width];
      load_piece(x, x_aligned, k, a);
      load_piece(y, y_aligned, k, b);
#pragma unroll
      for (int e = 0; e < width; ++e) {
        take_step(metric, part, a[e], a[e], b[e], b[e], weight_of(metric, smaller(k + e, x.size - 1)));
        differs |= a[e] != b[e];
      }
    }
    metric.fold(sum, part);
  }
  for (int lanes = 1; lanes < Team; lanes *= 2) {
    sum += __shfl_xor_sync(whole_warp, sum, lanes);
    differs |= __shfl_xor_sync(whole_warp, differs, lanes);
  }
  if constexpr (Metric::guarded) {
    if (metric.doubtful(sum, differs)) return metric.redo(x, y);
  }
  return metric.finish(sum);
}

template <class Metric, class T>
__device__ T direct_distance(const Metric& metric, const Rows<T>& xs, Index i, const Rows<T>& ys, Index j) {
  return pair_distance<1>(metric, xs(i), xs.aligned, ys(j), ys.aligned);
}

}  // namespace eigenlift::detail::gpu
