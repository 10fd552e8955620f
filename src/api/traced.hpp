// The functions of a custom metric as expressions, which can be given arguments and differentiated.
#pragma once

#include <optional>
#include <vector>

#include "eigenlift/core/graph.hpp"
#include "src/metrics/custom.hpp"
#include "src/ops/stages.hpp"

namespace eigenlift::detail {

/// Every CustomMetric is one of these. The leaves of its expressions are constants and Op::argument.
struct TracedMetric : CustomMetric {
  Value term;
  Value finish;
};

/// Throws ArgumentError unless the functions are as Metric::custom says.
std::shared_ptr<const CustomMetric> custom_metric(const Value& term, const Value& finish);

/// Argument number k of a function that is being traced.
Value placeholder(Index k, ScalarType type = ScalarType::float64);

/// Its program, unless it reads anything but placeholders and constants.
std::optional<Stages> stages_of(const Value& function);

/// A function of these arguments, in their shape and scalar type.
Value applied(const Value& function, const std::vector<Value>& arguments);

/// Its derivative with respect to argument k, or nothing if that is 0 everywhere. Throws ArgumentError for `lgamma`.
std::optional<Value> derivative(const Value& function, const std::vector<Value>& arguments, Index k);

}  // namespace eigenlift::detail
