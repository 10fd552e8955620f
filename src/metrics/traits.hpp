// The table of metrics: all that the library knows of one, beside the struct that computes it.
#pragma once

#include <limits>

#include "eigenlift/core/metric_spec.hpp"

namespace eigenlift::detail {

/// What is done to each point before any pair is computed.
enum class PointForm { as_given, unit_length, centered_unit_length, unit_sum, bits, whitened, on_sphere, wrapped };

struct MetricTraits {
  enum class Weighting {
    none,
    terms,     ///< A weight multiplies its coordinate's term.
    relative,  ///< The same, but only the ratios of the weights matter.
    points     ///< Its root multiplies the coordinate.
  };

  const char* name = nullptr;
  PointForm form = PointForm::as_given;
  Weighting weighting = Weighting::none;
  bool is_ratio = false;  ///< Points with no coordinates give 0/0, and not 0.
  double p = 0;           ///< If positive, it depends only on the p-norm of the difference of the prepared points,
  bool is_norm = false;   ///< and is that norm itself.

  bool is_angular() const { return form == PointForm::unit_length || form == PointForm::centered_unit_length; }
};

/// With no box. It has no name if the kind is not in the enum.
constexpr MetricTraits unwrapped_traits_of(const MetricSpec& metric) {
  using K = MetricKind;
  using F = PointForm;
  using W = MetricTraits::Weighting;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  // clang-format off
  switch (metric.kind) {
    case K::euclidean:      return {"euclidean",      F::as_given,             W::terms,    false, 2, true};
    case K::sqeuclidean:    return {"sqeuclidean",    F::as_given,             W::terms,    false, 2};
    case K::cityblock:      return {"cityblock",      F::as_given,             W::terms,    false, 1, true};
    case K::chebyshev:      return {"chebyshev",      F::as_given,             W::terms,    false, infinity, true};
    case K::minkowski:      return {"minkowski",      F::as_given,             W::terms,    false, metric.p, true};
    case K::cosine:         return {"cosine",         F::unit_length,          W::points,   true,  2};
    case K::correlation:    return {"correlation",    F::centered_unit_length, W::points,   true,  2};
    case K::hamming:        return {"hamming",        F::as_given,             W::relative, true};
    case K::canberra:       return {"canberra",       F::as_given,             W::terms,    false};
    case K::braycurtis:     return {"braycurtis",     F::as_given,             W::terms,    true};
    case K::jensenshannon:  return {"jensenshannon",  F::unit_sum,             W::none,     true};
    case K::seuclidean:     return {"seuclidean",     F::as_given,             W::none,     false};
    case K::mahalanobis:    return {"mahalanobis",    F::whitened,             W::none,     false};
    case K::jaccard:        return {"jaccard",        F::bits,                 W::relative, false};
    case K::dice:           return {"dice",           F::bits,                 W::relative, true};
    case K::rogerstanimoto: return {"rogerstanimoto", F::bits,                 W::relative, true};
    case K::russellrao:     return {"russellrao",     F::bits,                 W::relative, true};
    case K::sokalsneath:    return {"sokalsneath",    F::bits,                 W::relative, true};
    case K::yule:           return {"yule",           F::bits,                 W::relative, false};
    case K::inner_product:  return {"inner_product",  F::as_given,             W::terms,    false};
    case K::haversine:      return {"haversine",      F::on_sphere,            W::none,     false};
    case K::custom:         return {"custom",         F::as_given,             W::terms,    false};
  }
  // clang-format on
  return {};
}

constexpr MetricTraits traits_of(const MetricSpec& metric) {
  const MetricTraits traits = unwrapped_traits_of(metric);
  return metric.periodic ? MetricTraits{traits.name, PointForm::wrapped, traits.weighting} : traits;
}

constexpr bool is_minkowski_family(const MetricSpec& metric) {
  return unwrapped_traits_of(metric).is_norm || metric.kind == MetricKind::sqeuclidean;
}

}  // namespace eigenlift::detail
