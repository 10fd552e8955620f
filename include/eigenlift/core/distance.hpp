// The compiled half of eigenlift/distance.hpp.
#pragma once

#include "eigenlift/core/graph.hpp"
#include "eigenlift/core/metric.hpp"

namespace eigenlift {

/// Whether `squareform_inverse` checks that it was given a distance matrix.
enum class Checks { off, on };

namespace detail {

/// One object passed as both operands is uploaded and prepared once.
Value cross_distances(const Operand& x, const Operand& y, const MetricSpec& metric);
Value condensed_distances(const Operand& x, const MetricSpec& metric);
Value expand_condensed(const Operand& condensed);
Value condense_square(const Operand& square, Checks checks);

}  // namespace detail
}  // namespace eigenlift
