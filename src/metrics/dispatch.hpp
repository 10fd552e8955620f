// Chooses the struct that computes a metric. protocol.hpp says what kernels ask of it.
#pragma once

#include "src/metrics/booleans.hpp"
#include "src/metrics/differences.hpp"
#include "src/metrics/inner_product.hpp"
#include "src/metrics/mahalanobis.hpp"
#include "src/metrics/powers.hpp"
#include "src/metrics/ratios.hpp"
#include "src/metrics/wrapped.hpp"

namespace eigenlift::detail {

template <class T, class F>
void with_minkowski(double p, const Weights& weights, Index d, F&& f) {
  if (p == 0) return f(Mismatches<T>(weights, d, false));
  if (p > 0x1p60) return f(Chebyshev<T>());  // They differ by the p-th root of a sum of weights, which rounds to 1.
  if (weights.values != nullptr) {
    if (p == 1 || p == 2) return f(WeightedNorm<T>(weights, d, p, true));
  } else {
    if (p == 1) return f(Cityblock<T>());
    if (p == 2) return f(Euclidean<T>(d));
    if (p == 3) return f(WholeMinkowski<T, 3>(d));
    if (p == 4) return f(WholeMinkowski<T, 4>(d));
  }
  f(Minkowski<T>(weights, d, p));
}

/// Calls `f` with the struct for a metric on prepared points of d columns.
template <class T, class F>
void with_metric(const Formula& metric, Index d, F&& f) {
  const Weights& weights = metric.weights;
  if (metric.periodic) return f(Periodic<T>(metric, d));
  switch (metric.kind) {
    case MetricKind::euclidean:
    case MetricKind::seuclidean:
      return with_minkowski<T>(2, weights, d, f);
    case MetricKind::sqeuclidean:
      return weights.values == nullptr ? f(SquaredEuclidean<T>(d)) : f(WeightedNorm<T>(weights, d, 2, false));
    case MetricKind::cityblock:
      return with_minkowski<T>(1, weights, d, f);
    case MetricKind::chebyshev:
      return f(Chebyshev<T>());
    case MetricKind::minkowski:
      return with_minkowski<T>(metric.p, weights, d, f);
    case MetricKind::cosine:
    case MetricKind::correlation:
      return f(Angular<T>(metric.undefined));
    case MetricKind::hamming:
      return metric.bits > 0 ? f(Boolean<T>(metric)) : f(Mismatches<T>(weights, d, true));
    case MetricKind::canberra:
      return f(Canberra<T>(weights));
    case MetricKind::braycurtis:
      return f(BrayCurtis<T>(metric, d));
    case MetricKind::jensenshannon:
      return f(JensenShannon<T>(metric.undefined));
    case MetricKind::mahalanobis:
      return f(Mahalanobis<T>(metric, d));
    case MetricKind::jaccard:
    case MetricKind::dice:
    case MetricKind::rogerstanimoto:
    case MetricKind::russellrao:
    case MetricKind::sokalsneath:
    case MetricKind::yule:
      return weights.values == nullptr ? f(Boolean<T>(metric)) : f(WeightedBoolean<T>(metric));
    case MetricKind::inner_product:
      return weights.values == nullptr ? f(InnerProduct<T>(weights, d)) : f(WeightedInnerProduct<T>(weights, d));
    case MetricKind::haversine:
      return f(Haversine<T>());
    case MetricKind::custom:
      return;  // It has no struct, so every kernel declines it.
  }
}

}  // namespace eigenlift::detail
