// The loop over short points, for distances that are consumed as they come. A thread keeps a few points of y and their
// results, and passes over a run of x, which its block stages in shared memory. Points this short need no slabs, and
// the main loop's would cost more than their distances.
#pragma once

#include "cuda/runtime/prefetch.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "src/metrics/protocol.hpp"
#include "src/ops/reducers.hpp"

namespace eigenlift::detail::gpu::short_loop {

constexpr int threads = 128;
constexpr int resident_blocks = 4;
/// Of the coordinates in shared memory. With longer points, storing a tile costs little beside computing it.
constexpr int x_bytes = 16 << 10;
constexpr int most_y_bytes = 32 << 10;  // These are the kernel's dynamic shared memory.
constexpr int most_sets = 8;

/// The points and the metric of one matrix of distances.
template <class T>
struct PairSet {
  alignas(8) unsigned char metric[80] = {};  ///< Its struct, which is number `kind` of a OneOf.
  int kind = 0;
  int d = 0;
  int first = 0;  ///< Where its coordinates start in shared memory.
  Strided<const T> x{View()};
  Strided<const T> y{View()};
  const double* wide_x = nullptr;  ///< See expanded.cuh.
  const double* wide_y = nullptr;
};

template <class T>
struct Arguments {
  PairSet<T> sets[most_sets];
  Index rows;
  Index cols;
  int staged;  ///< Points of x at a time.
  Index run;   ///< Points of x to a block.
};

// A set has a *kind*, whose `visit(job, set, f)` calls `f(metric)`. One that is not staged has a `measure` of its own.

/// The metrics that a set may have in one of the library's kernels. A chain is most of its code, so they share it.
template <class... Metrics>
struct OneOf {
  static constexpr bool is_staged = true;
  static constexpr bool is_known = false;
  static constexpr int d = 0;

  template <class T, class F>
  static __device__ __forceinline__ void visit(const Arguments<T>& /*job*/, const PairSet<T>& set, const F& f) {
    int kind = 0;
    static_cast<void>(((set.kind == kind++ && (f(*reinterpret_cast<const Metrics*>(set.metric)), true)) || ...));
  }
};

/// The metric of a set in a kernel that is compiled for it, and its coordinates, or 0 for any number.
template <class Metric, int D>
struct Only {
  static constexpr bool is_staged = true;
  static constexpr bool is_known = true;
  static constexpr int d = D;

  template <class T, class F>
  static __device__ __forceinline__ void visit(const Arguments<T>& /*job*/, const PairSet<T>& set, const F& f) {
    f(*reinterpret_cast<const Metric*>(set.metric));
  }
};

/// Calls `f(set, number, kind)` for each set of a job.
template <class... Kinds, class T, class F>
__device__ __forceinline__ void for_each_set(const Arguments<T>& job, const F& f) {
  [[maybe_unused]] int s = 0;
  ((f(job.sets[s], s, Kinds()), ++s), ...);
}

/// The number of sets, or 1 for an array of none.
template <class... Kinds>
inline constexpr int room_for = sizeof...(Kinds) > 0 ? sizeof...(Kinds) : 1;

/// Whether a pair with this coordinate could be doubtful: too small, or so large that d like it would overflow.
template <class Metric, class T>
__device__ bool is_risky(const Metric& metric, T value, int k, int d) {
  if constexpr (Metric::guarded) {
    T sum = 0;
    take_step(metric, sum, value * d, T(), -value * d, T(), weight_of(metric, k));
    return metric.delicate(value) || metric.doubtful(sum, false);
  } else {
    return false;
  }
}

/// Copies `count` points of one side of a set, and the last again up to `pitch`, as one row for each coordinate.
/// Returns whether any is risky.
template <int Unroll, class Metric, class T>
__device__ __forceinline__ bool stage_set(const Metric& metric, const PairSet<T>& set, const Strided<const T>& points,
                                          Index first, int count, T* to, int pitch) {
  bool risky = false;
  int i = threadIdx.x % pitch;
  int k = threadIdx.x / pitch;
#pragma unroll Unroll
  for (int e = threadIdx.x; e < set.d * pitch; e += threads) {
    const T value = __ldg(&points(first + smaller(i, count - 1), k));
    to[set.first * pitch + e] = value;
    risky |= is_risky(metric, value, k, set.d);
    i += threads % pitch;
    k += threads / pitch + (i >= pitch ? 1 : 0);
    i -= i >= pitch ? pitch : 0;
  }
  return risky;
}

template <class... Kinds, class T>
__device__ bool stage(const Arguments<T>& job, Strided<const T> PairSet<T>::*side, Index first, int count, T* to,
                      int pitch) {
  constexpr int unroll = sizeof...(Kinds) == 1 ? 4 : 1;  // Several take long enough to compile.
  bool risky = false;
  for_each_set<Kinds...>(job, [&](const PairSet<T>& set, int /*s*/, auto kind) {
    if constexpr (decltype(kind)::is_staged)
      kind.visit(job, set, [&](const auto& metric) {
        risky |= stage_set<unroll>(metric, set, set.*side, first, count, to, pitch);
      });
  });
  return risky;
}

/// Steps through D coordinates, or d if that is 0. Each side has a row of its pitch for each column of its points. The
/// lanes are adjacent there, and the results `Apart`.
template <int D, int Apart, int Unroll = 1, class Metric, class T, class Pitch, int Results, int Lanes>
__device__ __forceinline__ void accumulate(const Metric& metric, int d, const T* xs, Pitch x_pitch, const T* ys,
                                           Pitch y_pitch, typename Metric::State (&sums)[Results][Lanes]) {
  constexpr int span = Metric::span;
  const auto step = [&](int k) {
    T own[Results][span];
    repeat<Results * span>(
        [&](int e) { own[e / span][e % span] = ys[(k * span + e % span) * y_pitch + e / span * Apart]; });
    const T weight = weight_of(metric, k);
    for_each_aligned<Lanes>(xs + k * span * x_pitch, [&](int r, T other) {
      const T last = span == 1 ? other : xs[(k * span + 1) * x_pitch + r];
      repeat<Results>([&](int i) { take_step(metric, sums[i][r], other, last, own[i][0], own[i][span - 1], weight); });
    });
  };
  repeat<(D > 0 ? D : 1)>(step);
#pragma unroll Unroll
  for (int k = 1; D == 0 && k < d; ++k) step(k);
}

template <class Metric, class T>
__device__ __noinline__ T finish_with_care(const Metric& metric, const PairSet<T>& set, Index row, Index col, T sum) {
  if (!metric.doubtful(sum, true)) return metric.finish(sum);
  return metric.redo({&set.x(row, 0), set.x.col_stride, set.d}, {&set.y(col, 0), set.y.col_stride, set.d});
}

/// The distances of a strip, and of those beside it that are `Apart` apart.
template <int Apart, class Kind, class Metric, class T, int Results, int Lanes>
__device__ __forceinline__ void measure(const Metric& metric, const Arguments<T>& job, const PairSet<T>& set,
                                        const T* xs, const T* ys, Strip strip, bool risky, T (&sums)[Results][Lanes]) {
  if constexpr (Kind::is_known) {  // Otherwise there is one set.
    xs += set.first * job.staged;
    ys += set.first * Results * Apart;
  }
  accumulate<Kind::d, Apart>(metric, set.d, xs, job.staged, ys, Results * Apart, sums);

  if constexpr (Metric::guarded) {
    if (risky) {
      T copy[Results * Lanes];  // In memory, so that the calls need not preserve them.
      repeat<Results * Lanes>([&](int k) { copy[k] = sums[k / Lanes][k % Lanes]; });
#pragma unroll 1
      for (int k = 0; k < Results * Lanes; ++k) {
        copy[k] = finish_with_care(metric, set, strip.row + smaller(k % Lanes, strip.count - 1),
                                   smaller<Index>(strip.col + k / Lanes * Apart, job.cols - 1), copy[k]);
      }
      repeat<Results * Lanes>([&](int k) { sums[k / Lanes][k % Lanes] = copy[k]; });
      if constexpr (!Kind::is_known) return;
    }
  }
  // With no branch between them, the compiler can put a program's steps between the slow instructions of the roots.
  int finished = Metric::guarded && Kind::is_known && risky;
  if constexpr (Metric::guarded && Kind::is_known) asm("" : "+r"(finished));
  repeat<Results * Lanes>([&](int k) {
    T& sum = sums[k / Lanes][k % Lanes];
    const T distance = metric.finish(sum);
    sum = finished != 0 ? sum : distance;
  });
}

/// Takes a block through its pairs. It calls `consume(strip, distances)` with each set's distances for `Lanes` rows of
/// a thread's `Results` columns, and `end_stage(is_last)` after those of each stage. So many neighboring `Sharers` have
/// the same columns, and take the strips in turn. Rows and columns past the job's end have the distances of the last.
template <int Results, int Lanes, int Sharers, class... Kinds, class T, class Consume, class EndStage>
__device__ __forceinline__ void run(const Arguments<T>& job, const Consume& consume, const EndStage& end_stage) {
  constexpr int apart = threads / Sharers;
  constexpr int width = Results * apart;
  const int own = threadIdx.x / Sharers;
  constexpr bool stages = (Kinds::is_staged || ...);
  __shared__ __align__(16) T xs[stages ? x_bytes / sizeof(T) : 1];
  extern __shared__ uint4 own_points[];
  T* const ys = reinterpret_cast<T*>(own_points);
  const Index first_col = Index{blockIdx.x} * width;
  const int cols = smaller<Index>(width, job.cols - first_col);
  const Index col = first_col + smaller(own, cols - 1);
  const bool own_risk = stage<Kinds...>(job, &PairSet<T>::y, first_col, cols, ys, width);

  const Index end = smaller((blockIdx.y + 1) * job.run, job.rows);
  for (Index row = blockIdx.y * job.run; row < end; row += job.staged) {
    const int count = smaller<Index>(job.staged, end - row);
    if (stages) __syncthreads();
    const bool risky =
        stages && __syncthreads_or(stage<Kinds...>(job, &PairSet<T>::x, row, count, xs, job.staged) | own_risk) != 0;
#pragma unroll 1
    for (int first = 0; first < count; first += Sharers * Lanes) {
      const int i = first + threadIdx.x % Sharers * Lanes;
      const Strip strip{row + i, col, 1, smaller(Lanes, count - i)};  // A sharer's count can be 0 or less.
      T distances[room_for<Kinds...>][Results][Lanes] = {};
      for_each_set<Kinds...>(job, [&](const PairSet<T>& set, int s, auto kind) {
        using Kind = decltype(kind);
        if constexpr (Kind::is_staged) {
          Kind::visit(job, set, [&](const auto& metric) {
            measure<apart, Kind>(metric, job, set, xs + i, ys + own, strip, risky, distances[s]);
          });
        } else {
          Kind::template measure<apart>(job, set, strip, distances[s]);
        }
      });
      consume(strip, distances);
    }
    end_stage(row + count == end);
  }
  if constexpr (Sharers > 1) await_prefetches();
}

/// Calls `f(i, col)` for those of a thread's results that the job has.
template <int Results, int Sharers = 1, class F>
__device__ __forceinline__ void for_each_result(Index cols, const F& f) {
  repeat<Results>([&](int i) {
    const Index col = (Index{blockIdx.x} * Results + i) * (threads / Sharers) + threadIdx.x / Sharers;
    if (col < cols) f(i, col);
  });
}

/// Of a thread's results among those of the same column. Each row of blocks has a split for each sharer.
template <int Sharers>
__device__ __forceinline__ Index own_split() {
  return blockIdx.y * Sharers + threadIdx.x % Sharers;
}

/// Leaves a state for each column in each split. `consume(strip, distances, accumulators)` adds to them.
template <int Results, int Lanes, int Sharers, class... Kinds, class T, class Consume>
__device__ __forceinline__ void reduce(const Arguments<T>& job, Accumulator* partial, const Consume& consume) {
  Accumulator accumulators[Results] = {};
  run<Results, Lanes, Sharers, Kinds...>(
      job, [&](Strip strip, auto& distances) { consume(strip, distances, accumulators); }, [](bool /*is_last*/) {});
  for_each_result<Results, Sharers>(
      job.cols, [&](int i, Index col) { partial[own_split<Sharers>() * job.cols + col] = accumulators[i]; });
}

}  // namespace eigenlift::detail::gpu::short_loop
