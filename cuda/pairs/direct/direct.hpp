// Distances from differences, for every metric and shape.
#pragma once

#include <cmath>

#include "cuda/jit/kernel_cache.hpp"
#include "cuda/pairs/job_context.hpp"
#include "src/ops/pass.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu {

/// Each scalar type is compiled in a file of its own.
template <class T>
void pairwise(Stream& stream, const DistanceJob& job);

/// The kernel of `source()`, or null if the interpreter is to run the job, in the time of so many direct steps.
template <class Source>
const void* find_compiled(const JobContext& context, KernelCache& kernels, ScalarType type, double steps,
                          const Source& source) {
  constexpr double least_counted = 200;  // Writing the source of a shorter job would take a part of its time.
  const Card card = context.card();
  const double microseconds = steps / (card.direct_rate(is_single(type)) * card.multiprocessors);
  const std::optional<bool> forced = context.paths.compiles;
  if (!forced.value_or(microseconds >= least_counted)) return nullptr;
  const void* const kernel = kernels.find(source(), forced ? HUGE_VAL : microseconds);
  if (kernel != nullptr && context.paths.reports) ++context.paths.compiled_jobs;
  return kernel;
}

/// See DistanceBackend::pairwise_custom. It takes a job once the metric has been compiled.
bool pairwise_custom(const JobContext& context, KernelCache& kernels, const DistanceJob& job);

/// Whether the next two take this metric on such points.
bool reduces_directly(const Formula& metric, ScalarType type, Index d);

/// See DistanceBackend::reduce. The distances have the direct kernel's bits. Only one leaf can be interpreted.
bool reduce_directly(const JobContext& context, KernelCache& kernels, const DistanceLeaves& leaves, const Pass& pass,
                     bool may_interpret);

/// See DistanceBackend::multiply. It takes a job once the formula has been compiled.
std::optional<Array> multiply_directly(const JobContext& context, KernelCache& kernels, const DistanceLeaves& leaves,
                                       const Pass& pass, const Factor& factor);

}  // namespace eigenlift::detail::gpu
