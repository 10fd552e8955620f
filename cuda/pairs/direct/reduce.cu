// Reductions and products of distances between short points: by the kernels of the library, or by one that is compiled
// for the formula.
#include <algorithm>
#include <cmath>

#include "cuda/elementwise/fused.cuh"
#include "cuda/elementwise/passes.hpp"
#include "cuda/pairs/direct/compiled.cuh"
#include "cuda/pairs/direct/compiled_source.hpp"
#include "cuda/pairs/direct/direct.hpp"
#include "cuda/runtime/launcher.cuh"
#include "src/metrics/dispatch.hpp"
#include "src/runtime/budget.hpp"

namespace eigenlift::detail::gpu {
namespace {

using short_loop::staged_bytes;
using short_loop::threads;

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

  int which() const { return which_; }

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
constexpr const char* fused_names[] = {"SquaredEuclidean", "Euclidean", "Angular",
                                       "WeightedNorm",     "Cityblock", "Chebyshev"};

template <class T, class Epilogue>
__global__ __launch_bounds__(threads, short_loop::resident_blocks) void reduce_kernel(
    EIGENLIFT_IN_PLACE short_loop::Arguments<T, FusedMetric<T>> job, EIGENLIFT_IN_PLACE Epilogue epilogue,
    Accumulator* partial) {
  short_loop::reduce(job, epilogue, partial);
}

/// The jobs of one metric on one set of pairs.
template <class Metric, class T = typename Metric::Scalar>
class ShortPairs {
 public:
  ShortPairs(const JobContext& context, KernelCache& kernels, const Metric& metric, const View& x, const View& y,
             const Pass& pass)
      : context_(context), kernels_(kernels), metric_(metric), x_(x), y_(y), pass_(pass) {}

  void reduce() const {
    const Tail<T> tail(pass_);
    if constexpr (std::is_same_v<T, float>) {
      // With no interpreter, the registers hold several results, which share the loads of x and the branches.
      if (tail.is_whole_sum() && holds(4)) return reduce_with(TailSum<T, 4, 16>{tail});
      if (tail.first == 1 && pass_.reduction == Reduction::logsumexp && holds(2))
        return reduce_with(TailLogSumExp<2, 32>{{tail}});
    }
    if (tail.is_whole_sum() || !sum_compiled()) reduce_with(Chain<T>(pass_));
  }

  std::optional<Array> multiply(const Input& factor) const {
    constexpr Index steps_of_tiles = 70;  // What the interpreter takes for many columns.
    const CompiledShape shape = shape_for(pass_, x_.type, most_results(), factor.cols);
    const Index width = shape.width;
    const void* const kernel = compiled(shape, std::min(pass_.size * factor.cols, steps_of_tiles));
    if (kernel == nullptr) return std::nullopt;

    constexpr const char* purpose = "a product of distances";
    Device& device = context_.device;
    const Array given = factor.whole(device);
    Array product = allocate(device, ScalarType::float64, y_.rows, factor.cols, purpose);
    const Array rows = allocate(device, x_.type, width, round_up(x_.rows, shape.lanes), purpose);
    const Grid grid = grid_for(shape.results, width * Index{sizeof(double)});
    const Array partial = allocate(device, product.type, y_.rows * width, grid.blocks.y, purpose);
    fill(device, rows, {});
    for (Index first = 0; first < factor.cols; first += width) {
      const Index count = std::min(width, factor.cols - first);
      copy(device, given.block(0, first, x_.rows, count).transposed(), rows.block(0, 0, count, x_.rows));
      fill(device, partial, {});
      launch_compiled(kernel, grid, partial.data, static_cast<const T*>(rows.data));
      detail::reduce(device, Pass().read(partial.block(0, 0, y_.rows * count, partial.cols).transposed()),
                     {Reduction::sum, Nans::win, false, product.block(0, first, y_.rows, count).data});
    }
    return product;
  }

 private:
  struct Grid {
    dim3 blocks;
    int staged;
    Index run;
  };

  /// Whether the points of so many results a thread fit, and there are enough of them.
  bool holds(Index results) const {
    return y_.rows >= 2 * results * threads && x_.cols * results * threads * size_of(x_.type) <= staged_bytes;
  }
  int most_results() const { return sizeof(T) == 4 && holds(4) ? 4 : holds(2) ? 2 : 1; }

  /// Enough waves of blocks that the last costs little, if the memory has room for their states.
  Grid grid_for(Index results, Index state_bytes) const {
    constexpr Index waves = 12;
    constexpr Index most_states_each = 16;  // For each point of x and y, so that memory grows with the points.
    const int staged = std::min<int>(staged_bytes / sizeof(T) / x_.cols / threads, 4) * threads;
    const Index groups = divide_up(y_.rows, results * threads);
    const Index roomy = Budget(context_.device).share(Use::accumulators) / state_bytes / y_.rows;
    const Index wanted =
        std::min({divide_up(waves * short_loop::resident_blocks * context_.stream.multiprocessors(), groups), roomy,
                  (x_.rows + y_.rows) / y_.rows * most_states_each});
    const Index run = round_up(divide_up(x_.rows, std::max<Index>(wanted, 1)), staged);
    return {dim3(groups, divide_up(x_.rows, run)), staged, run};
  }

  template <class Metrics>
  short_loop::Arguments<T, Metrics> arguments(const Metrics& metric, const Grid& grid) const {
    return {metric,  Strided<const T>(x_),      Strided<const T>(y_), x_.rows,
            y_.rows, static_cast<int>(x_.cols), grid.staged,          grid.run};
  }

  /// `start(grid, partial)` launches the kernel.
  template <class Start>
  void reduce_by(Index results, const Start& start) const {
    const Grid grid = grid_for(results, sizeof(Accumulator));
    const Array accumulators = allocate_accumulators(context_.device, grid.blocks.y * y_.rows);
    auto* const partial = static_cast<Accumulator*>(accumulators.data);
    start(grid, partial);
    merge_partial(context_.stream, pass_, partial, grid.blocks.y);
  }

  template <class Epilogue>
  void reduce_with(const Epilogue& epilogue) const {
    reduce_by(Epilogue::results, [&](const Grid& grid, Accumulator* partial) {
      launch(context_.stream, reduce_kernel<T, Epilogue>, grid.blocks, threads,
             arguments(FusedMetric<T>(metric_), grid), epilogue, partial);
    });
  }

  bool sum_compiled() const {
    if (pass_.reduction != Reduction::sum) return false;
    const CompiledShape shape = shape_for(pass_, x_.type, most_results());
    const void* const kernel = compiled(shape, pass_.size);
    if (kernel != nullptr)
      reduce_by(shape.results,
                [&](const Grid& grid, Accumulator* partial) { launch_compiled(kernel, grid, partial, nullptr); });
    return kernel != nullptr;
  }

  /// Null if the interpreter is to run the job, in about the time of so many steps for each pair.
  const void* compiled(CompiledShape shape, Index steps) const {
    constexpr double least_counted = 200;  // Writing the source of a shorter job would take a part of its time.
    constexpr double direct_steps_each = 4;
    const Card card = context_.card();
    const double microseconds = direct_steps_each * static_cast<double>(steps) * static_cast<double>(x_.rows) *
                                static_cast<double>(y_.rows) /
                                (card.direct_rate(sizeof(T) == 4) * card.multiprocessors);
    const std::optional<bool> forced = context_.paths.compiles;
    const bool gives_scalars = pass_.type == x_.type || pass_.type == ScalarType::boolean;
    if (!gives_scalars || !forced.value_or(microseconds >= least_counted)) return nullptr;
    const char* const metric = fused_names[FusedMetric<T>(metric_).which()];
    return kernels_.find(compiled_source(metric, x_.type, pass_, shape), forced ? HUGE_VAL : microseconds);
  }

  void launch_compiled(const void* kernel, const Grid& grid, void* partial, const T* factor) const {
    CompiledJob<Metric> job{arguments(Only<Metric>{metric_}, grid), pass_, partial, factor};
    void* argument = &job;
    const DeviceScope scope(context_.stream.device());
    check(cudaLaunchKernel(kernel, grid.blocks, threads, &argument, 0, context_.stream.get()), "launching a kernel");
    if (context_.paths.reports) ++context_.paths.compiled_launches;
  }

  const JobContext& context_;
  KernelCache& kernels_;
  const Metric& metric_;
  const View& x_;
  const View& y_;
  const Pass& pass_;
};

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

void reduce_directly(const JobContext& context, KernelCache& kernels, const Formula& metric, const View& x,
                     const View& y, const Pass& pass) {
  with_fused_metric(metric, x.type, x.cols,
                    [&](const auto& chosen) { ShortPairs(context, kernels, chosen, x, y, pass).reduce(); });
}

std::optional<Array> multiply_directly(const JobContext& context, KernelCache& kernels, const Formula& metric,
                                       const View& x, const View& y, const Pass& pass, const Input& factor) {
  std::optional<Array> product;
  with_fused_metric(metric, x.type, x.cols, [&](const auto& chosen) {
    product = ShortPairs(context, kernels, chosen, x, y, pass).multiply(factor);
  });
  return product;
}

}  // namespace eigenlift::detail::gpu
