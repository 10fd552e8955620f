// The loop over short points, for distances that are consumed as they come. A thread keeps a few points of y and their
// results, and passes over a run of x, which its block stages in shared memory. Points this short need no slabs, and
// the main loop's would cost more than their distances.
#pragma once

#include "cuda/runtime/unrolled.cuh"
#include "src/metrics/protocol.hpp"
#include "src/ops/reducers.hpp"

namespace eigenlift::detail::gpu::short_loop {

constexpr int threads = 128;
constexpr int resident_blocks = 4;
/// Of each side's coordinates in shared memory. With longer points, storing a tile costs little beside computing it.
constexpr int staged_bytes = 16384;

/// `metric.visit(f)` calls f with the struct of a metric.
template <class T, class Metrics>
struct Arguments {
  Metrics metric;
  Strided<const T> x;
  Strided<const T> y;
  Index rows;
  Index cols;
  int d;
  int staged;  ///< Points of x at a time.
  Index run;   ///< Points of x to a block.
};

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

/// Copies `count` points, and the last again up to `pitch`, as one row for each coordinate.
template <class Job, class T>
__device__ bool stage(const Job& job, const Strided<const T>& points, Index first, int count, T* to, int pitch) {
  bool risky = false;
  job.metric.visit([&](const auto& metric) {
    for (int k = 0; k < job.d; ++k) {
#pragma unroll 4
      for (int i = threadIdx.x; i < pitch; i += threads) {
        const T value = __ldg(&points(first + smaller(i, count - 1), k));
        to[k * pitch + i] = value;
        risky |= is_risky(metric, value, k, job.d);
      }
    }
  });
  return risky;
}

template <class Metric, class Job, class T>
__device__ __noinline__ T finish_with_care(const Metric& metric, const Job& job, Index row, Index col, T sum) {
  if (row >= job.rows || col >= job.cols || !metric.doubtful(sum, true)) return metric.finish(sum);
  return metric.redo({&job.x(row, 0), job.x.col_stride, job.d}, {&job.y(col, 0), job.y.col_stride, job.d});
}

/// The distances of a strip, and of those beside it that are a block's width apart.
template <class Metric, class Job, class T, int Results, int Lanes>
__device__ __forceinline__ void measure(const Metric& metric, const Job& job, const T* xs, const T* ys, Strip strip,
                                        bool risky, T (&sums)[Results][Lanes]) {
  const auto step = [&](int k) {
    T own[Results];
    repeat<Results>([&](int i) { own[i] = ys[(k * Results + i) * threads]; });
    const T weight = weight_of(metric, k);
    for_each_aligned<Lanes>(xs + k * job.staged, [&](int r, T other) {
      repeat<Results>([&](int i) { take_step(metric, sums[i][r], other, T(), own[i], T(), weight); });
    });
  };
  step(0);
#pragma unroll 1
  for (int k = 1; k < job.d; ++k) step(k);

  if constexpr (Metric::guarded) {
    if (risky) {
      T copy[Results * Lanes];  // In memory, so that the calls need not preserve them.
      repeat<Results * Lanes>([&](int k) { copy[k] = sums[k / Lanes][k % Lanes]; });
#pragma unroll 1
      for (int k = 0; k < Results * Lanes; ++k)
        copy[k] = finish_with_care(metric, job, strip.row + k % Lanes, strip.col + k / Lanes * threads, copy[k]);
      return repeat<Results * Lanes>([&](int k) { sums[k / Lanes][k % Lanes] = copy[k]; });
    }
  }
  repeat<Results * Lanes>([&](int k) { sums[k / Lanes][k % Lanes] = metric.finish(sums[k / Lanes][k % Lanes]); });
}

/// Takes a block through its pairs. It calls `consume(strip, distances)` for `Lanes` rows of a thread's `Results`
/// columns, which are a block's width apart, and `end_stage()` after those of each stage. Rows and columns past the
/// job's end have the distances of the last.
template <int Results, int Lanes, class T, class Metrics, class Consume, class EndStage>
__device__ __forceinline__ void run(const Arguments<T, Metrics>& job, const Consume& consume,
                                    const EndStage& end_stage) {
  constexpr int width = Results * threads;
  __shared__ __align__(16) T xs[staged_bytes / sizeof(T)];
  __shared__ T ys[staged_bytes / sizeof(T)];
  const Index first_col = Index{blockIdx.x} * width;
  const int cols = smaller<Index>(width, job.cols - first_col);
  const Index col = first_col + smaller<int>(threadIdx.x, cols - 1);
  const bool own_risk = stage(job, job.y, first_col, cols, ys, width);

  const Index end = smaller((blockIdx.y + 1) * job.run, job.rows);
  for (Index row = blockIdx.y * job.run; row < end; row += job.staged) {
    const int count = smaller<Index>(job.staged, end - row);
    __syncthreads();
    const bool risky = (__syncthreads_or(stage(job, job.x, row, count, xs, job.staged)) != 0) | own_risk;
#pragma unroll 1
    for (int i = 0; i < count; i += Lanes) {
      const Strip strip{row + i, col, 1, smaller(Lanes, count - i)};
      T distances[Results][Lanes] = {};
      job.metric.visit(
          [&](const auto& metric) { measure(metric, job, xs + i, ys + threadIdx.x, strip, risky, distances); });
      consume(strip, distances);
    }
    end_stage();
  }
}

/// Calls `f(i, col)` for those of a thread's results that the job has.
template <int Results, class F>
__device__ __forceinline__ void for_each_result(Index cols, const F& f) {
  repeat<Results>([&](int i) {
    const Index col = (Index{blockIdx.x} * Results + i) * threads + threadIdx.x;
    if (col < cols) f(i, col);
  });
}

/// Leaves a state for each column in each row of blocks. For the epilogues, see cuda/elementwise/fused.cuh.
template <class T, class Metrics, class Epilogue>
__device__ __forceinline__ void reduce(const Arguments<T, Metrics>& job, const Epilogue& epilogue,
                                       Accumulator* partial) {
  Accumulator accumulators[Epilogue::results] = {};
  run<Epilogue::results, Epilogue::lanes>(
      job, [&](Strip strip, auto& distances) { epilogue.consume(strip, distances, accumulators); }, [] {});
  for_each_result<Epilogue::results>(job.cols,
                                     [&](int i, Index col) { partial[blockIdx.y * job.cols + col] = accumulators[i]; });
}

}  // namespace eigenlift::detail::gpu::short_loop
