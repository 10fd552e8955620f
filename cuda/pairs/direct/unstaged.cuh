// The kind of set, for the short loop, that has any metric or is too long for shared memory.
#pragma once

#include "cuda/pairs/direct/short_loop.cuh"

namespace eigenlift::detail::gpu::short_loop {

/// The points of such a set are copies, column by column. They repeat the last up to a multiple of this.
constexpr int padding = 512;

/// The columns of a prepared point, with those past the d that its view shows. A copy has one more, which is 1 if the
/// point has a delicate coordinate.
template <class Metric>
EIGENLIFT_HOST_DEVICE int all_columns(int d) {
  return d + (Metric::summarized ? 1 : Metric::span == 2 ? d / 2 : 0);
}

/// `Kind` gives the metric, whose sum must need no fold.
template <class Kind>
struct Unstaged {
  static constexpr bool is_staged = false;

  template <int Apart, class T, int Results, int Lanes>
  static __device__ __forceinline__ void measure(const Arguments<T>& job, const PairSet<T>& set, Strip strip,
                                                 T (&distances)[Results][Lanes]) {
    Kind::visit(job, set, [&](const auto& metric) { measure_by<Apart>(metric, set, strip, distances); });
  }

 private:
  template <int Apart, class Metric, class T, int Results, int Lanes>
  static __device__ __forceinline__ void measure_by(const Metric& metric, const PairSet<T>& set, Strip strip,
                                                    T (&distances)[Results][Lanes]) {
    const T* const xs = set.x.data + strip.row;
    const T* const ys = set.y.data + strip.col;
    __builtin_assume(__isGlobal(xs));
    __builtin_assume(__isGlobal(ys));
    const auto x_at = [&](int r, int k) { return xs[k * set.x.col_stride + r]; };
    const auto y_at = [&](int i, int k) { return ys[k * set.y.col_stride + i * Apart]; };
    typename Metric::State sums[Results][Lanes] = {};
    constexpr int unroll = Metric::costly ? 1 : 2;  // Loads from global memory must start early.
    accumulate<Kind::d, Apart, unroll>(metric, set.d / Metric::span, xs, set.x.col_stride, ys, set.y.col_stride, sums);
    repeat<Results * Lanes>([&](int e) {
      const int i = e / Lanes;
      const int r = e % Lanes;
      distances[i][r] = take_finish(metric, sums[i][r], x_at(r, set.d), y_at(i, set.d));
    });
    if constexpr (Metric::guarded) {
      const int flags = all_columns<Metric>(set.d);
      T delicate = 0;
      for_each_aligned<Lanes>(xs + flags * set.x.col_stride, [&](int /*r*/, T flag) { delicate += flag; });
      repeat<Results>([&](int i) { delicate += y_at(i, flags); });
      static_assert(Results * Lanes <= 32);
      unsigned doubtful = 0;
      repeat<Results * Lanes>(
          [&](int e) { doubtful |= metric.doubtful(sums[e / Lanes][e % Lanes], delicate != 0) << e; });
      for (; doubtful != 0; doubtful &= doubtful - 1) {
        const int e = __ffs(static_cast<int>(doubtful)) - 1;
        const T redone = redo(metric, set, xs + e % Lanes, ys + e / Lanes * Apart);
        repeat<Results * Lanes>([&](int other) {
          if (other == e) distances[other / Lanes][other % Lanes] = redone;
        });
      }
    }
  }

  template <class Metric, class T>
  static __device__ __noinline__ T redo(const Metric& metric, const PairSet<T>& set, const T* x, const T* y) {
    return metric.redo({x, set.x.col_stride, set.d}, {y, set.y.col_stride, set.d});
  }
};

}  // namespace eigenlift::detail::gpu::short_loop
