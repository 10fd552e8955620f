// A thread keeps a few points of y and their results, and passes over a run of x, which its block stages in
// shared memory. Points this short need no slabs, and the main loop's would cost more than their distances.
#include <algorithm>

#include "cuda/elementwise/fused.cuh"
#include "cuda/elementwise/passes.hpp"
#include "cuda/pairs/direct/direct.hpp"
#include "cuda/runtime/launcher.cuh"
#include "src/metrics/dispatch.hpp"
#include "src/runtime/budget.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr int threads = 128;
constexpr int resident_blocks = 4;
/// Of each side's coordinates in shared memory. With longer points, storing a tile costs little beside computing it.
constexpr int staged_bytes = 16384;
/// Partial results for each point of x and y, so that memory grows with the points.
constexpr Index most_states_each = 16;

/// One of several metrics. The chain is most of the kernel's code, so they share a kernel.
template <class... Metrics>
class OneOf {
 public:
  template <class Metric>
  using Takes = std::disjunction<std::is_same<Metric, Metrics>...>;

  template <class Metric>
  explicit OneOf(const Metric& metric) {
    static_cast<void>(((!std::is_same_v<Metric, Metrics> && ++which_ > 0) && ...));
    memcpy(bytes_, &metric, sizeof(metric));
  }

  template <class F>
  __device__ __forceinline__ void visit(F f) const {
    int index = 0;
    static_cast<void>(((which_ == index++ && (f(*reinterpret_cast<const Metrics*>(bytes_)), true)) || ...));
  }

 private:
  alignas(8) unsigned char bytes_[std::max({sizeof(Metrics)...})];
  int which_ = 0;
};

template <class T>
using FusedMetric = OneOf<SquaredEuclidean<T>, Euclidean<T>, Angular<T>, WeightedNorm<T>, Cityblock<T>, Chebyshev<T>>;

template <class T>
struct ReduceArguments {
  FusedMetric<T> metric;
  Strided<const T> x;
  Strided<const T> y;
  Index rows;
  Index cols;
  int d;
  int staged;  ///< Points of x at a time.
  Index run;   ///< Points of x to a block.
  Accumulator* partial;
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
template <class T>
__device__ bool stage(const ReduceArguments<T>& job, const Strided<const T>& points, Index first, int count, T* to,
                      int pitch) {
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

template <class Metric, class T>
__device__ __noinline__ T finish_with_care(const Metric& metric, const ReduceArguments<T>& job, Index row, Index col,
                                           T sum) {
  if (row >= job.rows || col >= job.cols || !metric.doubtful(sum, true)) return metric.finish(sum);
  return metric.redo({&job.x(row, 0), job.x.col_stride, job.d}, {&job.y(col, 0), job.y.col_stride, job.d});
}

/// The distances of a strip, and of those beside it that are a block's width apart.
template <class Metric, class T, int Results, int Lanes>
__device__ __forceinline__ void measure(const Metric& metric, const ReduceArguments<T>& job, const T* xs, const T* ys,
                                        Strip strip, bool risky, T (&sums)[Results][Lanes]) {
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

template <class T, class Epilogue>
__global__ __launch_bounds__(threads, resident_blocks) void reduce_kernel(EIGENLIFT_IN_PLACE ReduceArguments<T> job,
                                                                          EIGENLIFT_IN_PLACE Epilogue epilogue) {
  constexpr int lanes = Epilogue::lanes;
  constexpr int width = Epilogue::results * threads;
  __shared__ __align__(16) T xs[staged_bytes / sizeof(T)];
  __shared__ T ys[staged_bytes / sizeof(T)];
  const Index first_col = Index{blockIdx.x} * width;
  const int cols = smaller<Index>(width, job.cols - first_col);
  const Index col = first_col + smaller<int>(threadIdx.x, cols - 1);
  const bool own_risk = stage(job, job.y, first_col, cols, ys, width);

  Accumulator accumulators[Epilogue::results] = {};
  const Index end = smaller((blockIdx.y + 1) * job.run, job.rows);
  for (Index row = blockIdx.y * job.run; row < end; row += job.staged) {
    const int count = smaller<Index>(job.staged, end - row);
    __syncthreads();
    const bool risky = (__syncthreads_or(stage(job, job.x, row, count, xs, job.staged)) != 0) | own_risk;
#pragma unroll 1
    for (int i = 0; i < count; i += lanes) {
      const Strip strip{row + i, col, 1, smaller(lanes, count - i)};
      T distances[Epilogue::results][lanes] = {};
      job.metric.visit(
          [&](const auto& metric) { measure(metric, job, xs + i, ys + threadIdx.x, strip, risky, distances); });
      epilogue.consume(strip, distances, accumulators);
    }
  }
  repeat<Epilogue::results>([&](int i) {
    if (i * threads + threadIdx.x < cols) job.partial[blockIdx.y * job.cols + col + i * threads] = accumulators[i];
  });
}

template <class T, class Epilogue>
void run_with(Stream& stream, Device& device, const FusedMetric<T>& metric, const View& x, const View& y,
              const Pass& pass, const Epilogue& epilogue) {
  const auto d = static_cast<int>(x.cols);
  const int staged = std::min<int>(staged_bytes / sizeof(T) / d / threads, 4) * threads;
  // Enough waves of blocks that the last costs little, if the memory has room for their states.
  constexpr Index waves = 12;
  const Index groups = divide_up(y.rows, Epilogue::results * threads);
  const Index roomy = Budget(device).share(Use::accumulators) / Index{sizeof(Accumulator)} / y.rows;
  const Index wanted = std::min({divide_up(waves * resident_blocks * stream.multiprocessors(), groups), roomy,
                                 (x.rows + y.rows) / y.rows * most_states_each});
  const Index run = divide_up(divide_up(x.rows, std::max<Index>(wanted, 1)), staged) * staged;
  const Index splits = divide_up(x.rows, run);

  const Array accumulators = allocate_accumulators(device, splits * y.rows);
  auto* const partial = static_cast<Accumulator*>(accumulators.data);
  launch(stream, reduce_kernel<T, Epilogue>, dim3(groups, splits), threads,
         ReduceArguments<T>{metric, Strided<const T>(x), Strided<const T>(y), x.rows, y.rows, d, staged, run, partial},
         epilogue);
  merge_partial(stream, pass, partial, splits);
}

template <class Metric, class T = typename Metric::Scalar>
void run(Stream& stream, Device& device, const Metric& metric, const View& x, const View& y, const Pass& pass) {
  if constexpr (std::is_same_v<T, float>) {
    // With no interpreter, the registers hold several results, which share the loads of x and the branches.
    const Tail<T> tail(pass);
    const auto fits = [&](Index results) {
      return tail.first == 1 && y.rows >= 2 * results * threads &&
             x.cols * results * threads * size_of(x.type) <= staged_bytes;
    };
    if (tail.sums && fits(4))
      return run_with<T>(stream, device, FusedMetric<T>(metric), x, y, pass, TailSum<T, 4, 16>{tail});
    if (pass.reduction == Reduction::logsumexp && fits(2))
      return run_with<T>(stream, device, FusedMetric<T>(metric), x, y, pass, TailLogSumExp<2, 32>{{tail}});
  }
  run_with<T>(stream, device, FusedMetric<T>(metric), x, y, pass, Chain<T>(pass));
}

/// Calls `f(struct)` if the kernel has that metric.
template <class F>
void with_fused_metric(const Formula& formula, ScalarType type, Index d, const F& f) {
  const auto visit = [&](const auto& metric) {
    using Metric = std::decay_t<decltype(metric)>;
    if constexpr (FusedMetric<typename Metric::Scalar>::template Takes<Metric>::value) f(metric);
  };
  with_real(type, [&](auto tag) { with_metric<typename decltype(tag)::type>(formula, d, visit); });
}

}  // namespace

bool reduces_directly(const Formula& metric, ScalarType type, Index d) {
  bool found = false;
  with_fused_metric(metric, type, d, [&](const auto& /*metric*/) { found = true; });
  return found && d * size_of(type) * threads <= staged_bytes;
}

void reduce_directly(Stream& stream, Device& device, const Formula& metric, const View& x, const View& y,
                     const Pass& pass) {
  with_fused_metric(metric, x.type, x.cols, [&](const auto& chosen) { run(stream, device, chosen, x, y, pass); });
}

}  // namespace eigenlift::detail::gpu
