// Distances from differences, for every metric and shape.
#pragma once

#include "cuda/jit/kernel_cache.hpp"
#include "cuda/pairs/job_context.hpp"
#include "src/ops/pass.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu {

/// Each scalar type is compiled in a file of its own.
template <class T>
void pairwise(Stream& stream, const DistanceJob& job);

/// See DistanceBackend::pairwise_custom. It takes a job once the metric has been compiled.
bool pairwise_custom(const JobContext& context, KernelCache& kernels, const DistanceJob& job);

/// With fewer coordinates, writing the result takes most of the direct kernel's time, so stored distances are direct.
constexpr Index least_product_d = 32;
/// Storing a distance and reading it back takes about as long as the interpreter does over so many steps.
constexpr Index steps_of_tiles = 12;

/// Whether the short loop takes a metric on d prepared coordinates.
bool fits_short_loop(const Formula& metric, Index d);

/// Whether an interpreter in a kernel of distances could take the formula.
bool is_interpreted(const PairFormula& formula);

/// See DistanceBackend::reduce.
bool reduce_directly(const JobContext& context, KernelCache& kernels, const PairFormula& formula);

/// The same, but only once the formula has been compiled, and if its points are staged or expanded.
bool reduce_if_quick(const JobContext& context, KernelCache& kernels, const PairFormula& formula);

/// See DistanceBackend::multiply. It takes a job once the formula has been compiled.
std::optional<Array> multiply_directly(const JobContext& context, KernelCache& kernels, const PairFormula& formula,
                                       const Factor& factor);

}  // namespace eigenlift::detail::gpu
