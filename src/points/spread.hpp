// Estimates variances and covariances from points that come in blocks, and may come from several places.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "src/metrics/arithmetic.hpp"
#include "src/ops/arrays.hpp"

namespace eigenlift::detail {

/// Calls its argument with each block of some points, in device memory.
using BlockVisitor = std::function<void(const std::function<void(const View&)>&)>;

/// The points to estimate from. They are visited twice.
struct Sample {
  Index size;
  BlockVisitor visit;
  /// If the points are spread over processes, this adds the sums of all the others to those of this one.
  std::function<void(std::vector<WideSum>&)> complete = nullptr;
};

/// Of coordinates that were first multiplied by `scales`, which are powers of two, with size − 1 degrees of freedom.
struct Spread {
  std::vector<double> scales;
  std::vector<double> variances;
  std::vector<double> covariance;  ///< d × d, if it was asked for.
};

/// The most memory that `measure_spread` takes, if no more is free than now.
Index spread_workspace(const Device& device, Index d, bool with_covariance);

/// Gives nothing if a coordinate is not finite. The result does not depend on how the points were cut into blocks.
std::optional<Spread> measure_spread(Device& device, const Sample& sample, Index d, bool with_covariance);

}  // namespace eigenlift::detail
