// A metric as back ends see it.
#pragma once

#include "eigenlift/core/view.hpp"
#include "src/metrics/traits.hpp"
#include "src/metrics/weights.hpp"

namespace eigenlift::detail {

/// A metric with all that depends on the call worked out. The Preparation that made it owns its tables.
struct Formula : MetricSpec {
  Formula(const MetricSpec& spec = {}) : MetricSpec(spec) {}

  Weights weights;
  const double* factor = nullptr;    ///< For mahalanobis, MetricDefinition's in device memory.
  const void* half_sides = nullptr;  ///< Of a periodic box, in device memory and the points' scalar type.
  Index bits = 0;                    ///< For points that were packed into bits, how many each has.

  const CustomMetric* custom = nullptr;
  Index terms = 0;       ///< How many coordinates that sums over.
  bool swapped = false;  ///< Its first argument is a job's y. Every other metric is symmetric to the bit.
};

}  // namespace eigenlift::detail
