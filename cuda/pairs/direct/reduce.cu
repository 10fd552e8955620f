// Reductions and products of distances between short points: by the kernels of the library, or by one that is compiled
// for the formula.
#include <algorithm>
#include <cstring>
#include <tuple>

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

using short_loop::threads;

template <class T>
using FusedMetrics =
    short_loop::OneOf<SquaredEuclidean<T>, Euclidean<T>, Angular<T>, WeightedNorm<T>, Cityblock<T>, Chebyshev<T>>;
constexpr const char* fused_names[] = {"SquaredEuclidean", "Euclidean", "Angular",
                                       "WeightedNorm",     "Cityblock", "Chebyshev"};

/// The number of a struct, or −1 if it is not among them.
template <class Metric, class... Metrics>
constexpr int kind_in(short_loop::OneOf<Metrics...> /*list*/) {
  int kind = 0;
  return ((!std::is_same_v<Metric, Metrics> && ++kind > 0) && ...) ? -1 : kind;
}

/// Returns false if the kernels do not have that metric.
template <class T>
bool set_metric(short_loop::PairSet<T>& set, const Formula& formula, Index d) {
  set.kind = -1;
  with_metric<T>(formula, d, [&](const auto& metric) {
    if constexpr (constexpr int kind = kind_in<std::decay_t<decltype(metric)>>(FusedMetrics<T>()); kind >= 0) {
      static_assert(sizeof(metric) <= sizeof(set.metric));
      std::memcpy(set.metric, &metric, sizeof(metric));
      set.kind = kind;
    }
  });
  return set.kind >= 0;
}

bool has_same_points(const DistanceLeaf& a, const DistanceLeaf& b) {
  const auto key = [](const View& v) { return std::tie(v.data, v.cols, v.row_stride, v.col_stride); };
  return key(a.x) == key(b.x) && key(a.y) == key(b.y);
}

bool is_short(ScalarType type, Index d) { return d * size_of(type) * threads <= short_loop::x_bytes; }

/// For the epilogues, see cuda/elementwise/fused.cuh.
template <class T, class Epilogue>
__global__ __launch_bounds__(threads, short_loop::resident_blocks) void reduce_kernel(
    EIGENLIFT_IN_PLACE short_loop::Arguments<T> job, EIGENLIFT_IN_PLACE Epilogue epilogue, Accumulator* partial) {
  short_loop::reduce<Epilogue::results, Epilogue::lanes, FusedMetrics<T>>(
      job, partial, [&](Strip strip, auto& distances, auto& states) { epilogue.consume(strip, distances[0], states); });
}

/// Copies a factor into the columns of `to`, and fills the rest with zeros.
template <class From, class To>
void lay_out(Stream& stream, const View& factor, const View& to) {
  Launcher(stream).for_each(extent_of(to), [factor, from = Strided<const From>(factor),
                                            rows = Strided<To>(to)] __device__(Index j, Index i, Index) {
    rows(j, i) = i < factor.rows && j < factor.cols ? To(from(i, j)) : To(0);
  });
}

/// The jobs of one pass.
template <class T>
class ShortPairs {
 public:
  ShortPairs(const JobContext& context, KernelCache& kernels, const DistanceLeaves& leaves, const Pass& pass)
      : context_(context), kernels_(kernels), pass_(pass), sets_(leaves.size()) {
    pairs_.rows = leaves.front().x.rows;
    pairs_.cols = leaves.front().y.rows;
    for (std::size_t s = 0; s < sets_; ++s) {
      const auto& [metric, x, y] = leaves[s];
      short_loop::PairSet<T>& set = pairs_.sets[s];
      set = {{}, 0, static_cast<int>(x.cols), static_cast<int>(d_), Strided<const T>(x), Strided<const T>(y)};
      for (std::size_t earlier = 0; earlier < s; ++earlier) {
        if (has_same_points(leaves[earlier], leaves[s])) set.first = pairs_.sets[earlier].first;
      }
      d_ = std::max(d_, set.first + x.cols);
      direct_ = direct_ || metric.direct;
      applies_ = applies_ && set_metric(set, metric, x.cols) && is_short(x.type, d_);
    }
  }

  bool reduce(bool may_interpret) {
    if (!applies_) return false;
    if (sets_ > 1 || !may_interpret) return reduce_compiled();
    const Tail<T> tail(pass_);
    if constexpr (std::is_same_v<T, float>) {
      // With no interpreter, the registers hold several results, which share the loads of x and the branches.
      if (tail.is_whole_sum() && holds(4)) return reduce_with(TailSum<T, 4, 16>{tail});
      if (tail.is_whole_sum() && holds(2)) return reduce_with(TailSum<T, 2, 32>{tail});
      if (tail.first == 1 && pass_.reduction == Reduction::logsumexp && holds(2))
        return reduce_with(TailLogSumExp<2, 32>{{tail}});
    }
    return (!tail.is_whole_sum() && reduce_compiled()) || reduce_with(Chain<T>(pass_));
  }

  std::optional<Array> multiply(const Factor& factor) {
    // The interpreter takes a reduction for each of a few columns, and otherwise tiles.
    constexpr Index steps_of_tiles = 70;
    const Index columns = factor.rows.cols;
    const Index steps = factor.summand != Summand::row ? steps_of_tiles * columns / 2
                        : columns <= 4                 ? (pass_.size + 1) * columns
                                                       : steps_of_tiles;
    const bool whole = factor.summand != Summand::direction || is_short(scalar_type<T>, columns);
    if (!applies_ || !whole || factor.rows.type != scalar_type<T>) return std::nullopt;
    const std::optional<Kernel> kernel = compiled(steps, Rounding::quick, columns, factor.summand);
    if (!kernel) return std::nullopt;

    constexpr const char* purpose = "a product of distances";
    Device& device = context_.device;
    const LoopShape shape = kernel->shape;
    const Index width = shape.width;
    const Array given = factor.rows.whole(device);
    Array product = allocate(device, ScalarType::float64, pairs_.cols, columns, purpose);
    const Array rows = allocate(device, shape.sharers > 1 ? product.type : given.type, width,
                                round_up(pairs_.rows, shape.sharers * shape.lanes), purpose);
    const Grid grid = plan(shape.results * threads / shape.sharers, width * Index{sizeof(double)});
    const Array partial = allocate(device, product.type, pairs_.cols * width, grid.blocks.y, purpose);
    for (Index first = 0; first < columns; first += width) {
      const Index count = std::min(width, columns - first);
      (is_single(rows.type) ? lay_out<T, float> : lay_out<T, double>)(context_.stream,
                                                                      given.block(0, first, pairs_.rows, count), rows);
      fill(device, partial, {});
      const View origins = factor.summand == Summand::row ? View() : factor.origins.block(0, first, pairs_.cols, count);
      launch_compiled(context_.stream, kernel->code, grid.blocks, threads, grid.block.shared_bytes,
                      CompiledJob<T>{pairs_, kernel->pass, partial.data, rows.data, Strided<const T>(origins),
                                     static_cast<int>(count)});
      detail::reduce(device, Pass().read(partial.block(0, 0, pairs_.cols * count, partial.cols).transposed()),
                     {Reduction::sum, Nans::win, false, product.block(0, first, pairs_.cols, count).data});
    }
    return product;
  }

 private:
  struct Grid {
    dim3 blocks;
    BlockShape block;
  };
  struct Kernel {
    const void* code;
    LoopShape shape;
    Pass pass;
  };

  int y_bytes(Index width) const { return static_cast<int>(d_ * width * sizeof(T)); }

  /// Whether the points of so many results a thread fit, and there are enough of them.
  bool holds(Index results) const {
    return pairs_.cols >= 2 * results * threads && y_bytes(results * threads) <= short_loop::most_y_bytes;
  }

  /// Cuts x into runs: enough for so many waves of blocks that the last costs little, if their states have room. A
  /// block takes `width` points of y.
  Grid plan(Index width, Index state_bytes) {
    constexpr Index waves = 12;
    constexpr Index most_states_each = 16;  // For each point of x and y, so that memory grows with the points.
    const Index groups = divide_up(pairs_.cols, width);
    const Index roomy = Budget(context_.device).share(Use::accumulators) / state_bytes / pairs_.cols;
    const Index wanted =
        std::min({divide_up(waves * short_loop::resident_blocks * context_.stream.multiprocessors(), groups), roomy,
                  (pairs_.rows + pairs_.cols) / pairs_.cols * most_states_each});
    pairs_.staged = std::min<int>(short_loop::x_bytes / sizeof(T) / d_ / threads, 4) * threads;
    pairs_.run = round_up(divide_up(pairs_.rows, std::max<Index>(wanted, 1)), pairs_.staged);
    return {dim3(groups, divide_up(pairs_.rows, pairs_.run)), {threads, y_bytes(width)}};
  }

  /// `start(grid, partial)` launches the kernel.
  template <class Start>
  bool reduce_by(Index results, const Start& start) {
    const Grid grid = plan(results * threads, sizeof(Accumulator));
    const Array accumulators = allocate_accumulators(context_.device, grid.blocks.y * pairs_.cols);
    auto* const partial = static_cast<Accumulator*>(accumulators.data);
    start(grid, partial);
    merge_partial(context_.stream, pass_, partial, grid.blocks.y);
    return true;
  }

  template <class Epilogue>
  bool reduce_with(const Epilogue& epilogue) {
    return reduce_by(Epilogue::results, [&](const Grid& grid, Accumulator* partial) {
      launch(context_.stream, reduce_kernel<T, Epilogue>, grid.blocks, grid.block, pairs_, epilogue, partial);
    });
  }

  /// A least or greatest value is exact, since it may be compared with the stored form.
  bool reduce_compiled() {
    const bool picks = pass_.reduction == Reduction::min || pass_.reduction == Reduction::max;
    const std::optional<Kernel> kernel = compiled(pass_.size, picks ? Rounding::exact : Rounding::quick);
    return kernel && reduce_by(kernel->shape.results, [&](const Grid& grid, Accumulator* partial) {
             launch_compiled(context_.stream, kernel->code, grid.blocks, threads, grid.block.shared_bytes,
                             CompiledJob<T>{pairs_, kernel->pass, partial});
           });
  }

  /// Nothing if the interpreter is to run the job, in about the time of so many steps for each pair.
  std::optional<Kernel> compiled(Index steps, Rounding rounding, Index columns = 0, Summand summand = {}) const {
    if (pass_.type != scalar_type<T> && pass_.type != ScalarType::boolean) return std::nullopt;
    constexpr double direct_steps_each = 4;
    const double work = direct_steps_each * static_cast<double>(steps) * static_cast<double>(pairs_.rows * pairs_.cols);
    Kernel kernel{};
    kernel.code = kernels_.find(sizeof(T) == 4, work, [&] {
      const Program program = write_program("Formula", pass_, rounding);
      const Card card = context_.card();
      LoopJob job{scalar_type<T>, {},      sizeof(T) == 4 && holds(4) ? 4 : holds(2) ? 2 : 1,
                  columns,        summand, card.tensor_cores == TensorCores::wgmma};
      for (std::size_t s = 0; s < sets_; ++s) {
        const int kind = pairs_.sets[s].kind;
        const bool quick = program.quick && !direct_ && kind == kind_in<Euclidean<float>>(FusedMetrics<T>());
        job.sets.push_back({quick ? "QuickEuclidean" : fused_names[kind], pairs_.sets[s].d});
      }
      kernel.shape = shape_for(job, program);
      kernel.pass = program.pass;
      return loop_source(job, program, kernel.shape);
    });
    return kernel.code == nullptr ? std::nullopt : std::optional(kernel);
  }

  const JobContext& context_;
  KernelCache& kernels_;
  const Pass& pass_;
  const std::size_t sets_;
  short_loop::Arguments<T> pairs_{};
  Index d_ = 0;  ///< Of all the sets. Those of the same points count once.
  bool applies_ = true;
  bool direct_ = false;
};

}  // namespace

bool reduces_directly(const Formula& metric, ScalarType type, Index d) {
  short_loop::PairSet<double> set;
  return set_metric(set, metric, d) && is_short(type, d);
}

bool reduce_directly(const JobContext& context, KernelCache& kernels, const DistanceLeaves& leaves, const Pass& pass,
                     bool may_interpret) {
  return with_real(leaves.front().x.type, [&](auto tag) {
    return ShortPairs<typename decltype(tag)::type>(context, kernels, leaves, pass).reduce(may_interpret);
  });
}

std::optional<Array> multiply_directly(const JobContext& context, KernelCache& kernels, const DistanceLeaves& leaves,
                                       const Pass& pass, const Factor& factor) {
  return with_real(leaves.front().x.type, [&](auto tag) {
    return ShortPairs<typename decltype(tag)::type>(context, kernels, leaves, pass).multiply(factor);
  });
}

}  // namespace eigenlift::detail::gpu
