// Runs a custom metric's jobs on a kernel that is compiled for it.
#include "cuda/pairs/direct/compiled_source.hpp"
#include "cuda/pairs/direct/custom.cuh"
#include "cuda/pairs/direct/pairwise.cuh"
#include "src/metrics/custom.hpp"

namespace eigenlift::detail::gpu {
namespace {

template <class T>
bool run_custom(const JobContext& context, KernelCache& kernels, const DistanceJob& job) {
  const CustomMetric::Programs& programs = job.metric.custom->in(job.out.type);
  constexpr double direct_steps_each = 12;  // The interpreter reads and writes a tile for every few coordinates.
  const double steps = static_cast<double>(job.out.size()) * static_cast<double>(job.metric.terms) *
                       (programs.term.size + 1) * direct_steps_each;
  CustomOperands<T, CustomSteps> metric{{}, static_cast<const T*>(job.metric.weights.values), {}};
  bool large = false;
  const void* const kernel = kernels.find(sizeof(T) == 4, steps, [&] {
    std::vector<Step> operands;
    const CustomSource source = write_custom("Metric", job.metric, job.out.type, "CustomSteps", operands);
    std::copy(operands.begin(), operands.end(), metric.operands);
    large = source.fits_large_tiles && suits_large_tiles<T>(context.stream, job);
    return custom_source(job.out.type, source, large);
  });
  if (kernel == nullptr) return false;
  const auto start = [&](dim3 blocks, int threads, const auto&... arguments) {
    launch_compiled(context.stream, kernel, blocks, threads, 0, arguments...);
  };
  large ? cover_with_tiles<LargeTiles<T>>(job, metric, start) : cover_with_tiles<MediumTiles>(job, metric, start);
  return true;
}

}  // namespace

bool pairwise_custom(const JobContext& context, KernelCache& kernels, const DistanceJob& job) {
  if (job.metric.terms == 0) return false;
  return is_single(job.out.type) ? run_custom<float>(context, kernels, job) : run_custom<double>(context, kernels, job);
}

}  // namespace eigenlift::detail::gpu
