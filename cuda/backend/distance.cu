// Distances on the GPU: each job goes where the planner sends it.
#include "cuda/backend/areas.hpp"
#include "cuda/backend/planner.hpp"
#include "cuda/elementwise/tail.hpp"
#include "cuda/pairs/direct/direct.hpp"
#include "cuda/pairs/direct/slices.cuh"
#include "cuda/pairs/tensor/tensor.hpp"
#include "src/points/normalize.hpp"
#include "src/points/portable_backend.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// A warp that shares a point. Every lane gets the same bits from a reduction.
struct Warp {
  static constexpr int size = warp_size;
  int rank;

  __device__ double sum(double x) const { return warp_sum(x); }
  __device__ double largest(double x) const {
    return warp_reduce(x, [](double a, double b) { return larger_magnitude(a, b); });
  }
};

/// A block that shares a point.
struct Block {
  static constexpr int size = warp_size * warp_size;
  int rank;

  __device__ double sum(double x) const { return Warp{}.sum(of_each_warp(Warp{}.sum(x))); }
  __device__ double largest(double x) const { return Warp{}.largest(of_each_warp(Warp{}.largest(x))); }

  /// Gives lane i the value of warp i.
  __device__ double of_each_warp(double x) const {
    __shared__ double values[warp_size];
    __syncthreads();
    if (lane_index() == 0) values[rank / warp_size] = x;
    __syncthreads();
    return values[lane_index()];
  }
};

template <class T>
__global__ __launch_bounds__(Block::size) void normalize_kernel(EIGENLIFT_IN_PLACE NormalizeKernel<T> job) {
  job.normalize(Block{static_cast<int>(threadIdx.x)}, job.points + blockIdx.x * job.d);
}

/// The team depends on d alone, so that equal points stay equal whatever matrices they are in.
template <class T>
void normalize_with(const Launcher& launcher, const NormalizeKernel<T>& job, Index count) {
  if (job.d < warp_size) return launcher.for_each({count, 1}, job);
  if (job.d >= 8 * Block::size) return launch(launcher.stream(), normalize_kernel<T>, count, Block::size, job);
  launcher.for_each({warp_size, count},
                    [=] __device__(int lane, Index i, Index) { job.normalize(Warp{lane}, job.points + i * job.d); });
}

class CudaDistance final : public PortableDistance<Launcher, true> {
 public:
  explicit CudaDistance(const JobContext& context) : PortableDistance(Launcher(context.stream)), context_(context) {}

  void pairwise(const DistanceJob& job) override {
    if (!run(job, plan_distances(context_, job))) run(job, plan_distances(context_, job, false));
  }

  bool is_direct(const Formula& metric, Index d) const override { return is_always_direct(metric, d); }

  /// A quarter of a millisecond's work at the least.
  Index ample_tile() const override { return Index{1} << 26; }

  bool fuses(const Formula& metric, ScalarType type, Index d) const override {
    return fits_short_loop(metric, d) || (type == ScalarType::float32 && allows_product(metric));
  }

  bool compiles() const override { return true; }

  bool reduce(const PairFormula& formula) override {
    const Pass& pass = formula.pass();
    if (!by_product(formula, pass)) return reduce_directly(context_, kernels_, formula);
    // Halves save the time of interpreting a step on every 7 coordinates, beyond the first 40.
    const Index most_d = 40 + 7 * pass.size;
    const DistanceLeaf& leaf = formula.leaves.front();
    const bool compiles = pass.size > 3 && !Tail<float>(pass).is_whole_sum() && leaf.x.cols <= most_d;
    return (compiles && reduce_if_quick(context_, kernels_, formula)) ||
           reduce_by_product(context_, leaf.metric, leaf.x, leaf.y, pass) ||
           reduce_directly(context_, kernels_, formula);
  }

  std::optional<Array> multiply(const PairFormula& formula, const Factor& factor) override {
    // Reductions of a Tail need no compiling, and on tensor cores they beat one compiled pass for a few columns.
    Pass sum = formula.pass();
    sum.reduction = Reduction::sum;
    if (factor.slope.empty() && is_interpreted(formula) && Tail<float>(sum).is_whole_sum() &&
        factor.rows.cols <= (by_product(formula, sum) ? 2 : 1))
      return std::nullopt;
    return multiply_directly(context_, kernels_, formula, factor);
  }

  bool pairwise_custom(const DistanceJob& job) override { return gpu::pairwise_custom(context_, kernels_, job); }

  void normalize(const View& points, PointForm how, const double* root_weights) override {
    with_real(points.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      normalize_with<T>(launcher_, {static_cast<T*>(points.data), points.cols, how, root_weights}, points.rows);
    });
  }

 private:
  bool by_product(const PairFormula& formula, const Pass& pass) const {
    if (!is_interpreted(formula)) return false;
    const DistanceLeaf& leaf = formula.leaves.front();
    return reduces_by_product(context_, leaf.metric, leaf.x, leaf.y, Tail<float>(pass).is_whole_sum());
  }

  /// Returns false if the tensor cores decline the job.
  bool run(const DistanceJob& job, DistancePath path) {
    if (path.slices == 1 && path.tensor_cores) return store_by_product(context_, job);
    with_real(job.out.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      if (path.slices == 1) return gpu::pairwise<T>(context_.stream, job);
      const auto compute = [&](const DistanceJob& part, bool is_rest) {
        if (is_rest || !path.tensor_cores || !store_by_product(context_, part)) gpu::pairwise<T>(context_.stream, part);
      };
      for (Index k = 0; k < job.out.count; ++k) {
        const DistanceJob member{job.metric, job.x.member(k), job.y.member(k), job.out.member(k), job.condensed};
        in_slices<T>(context_.stream, context_.device, member, path.slices, compute);
      }
    });
    return true;
  }

  JobContext context_;
  KernelCache kernels_{context_.stream, context_.paths};
};

}  // namespace

std::unique_ptr<DistanceBackend> make_distance(const JobContext& context) {
  return std::make_unique<CudaDistance>(context);
}

}  // namespace eigenlift::detail::gpu
