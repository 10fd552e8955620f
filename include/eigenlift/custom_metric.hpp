// Traces the functions of Metric::custom.
#pragma once

#include "eigenlift/core/distance.hpp"
#include "eigenlift/gpu_matrix.hpp"

/// @cond
template <class Term, class Finish>
eigenlift::Metric eigenlift::Metric::custom(const Term& term, const Finish& finish) {
  using namespace detail;
  using Array = Handle<double, Eigen::Dynamic, 1, Eigen::ArrayXpr>;
  const auto traced = [](const auto& result) { return convert(ScalarType::float64, to_operand(result)); };
  Metric metric(Kind::custom);
  metric.definition_.custom =
      trace_metric([&](const Value& x, const Value& y) { return traced(term(Array(x), Array(y))); },
                   [&](const Value& sum) { return traced(finish(Array(sum))); });
  return metric;
}
/// @endcond
