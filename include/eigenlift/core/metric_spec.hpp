// What a metric says beside its tables. Kernels that are compiled at run time read this too.
#pragma once

#include <limits>

namespace eigenlift::detail {

enum class MetricKind {
  euclidean,
  sqeuclidean,
  cityblock,
  chebyshev,
  minkowski,
  cosine,
  correlation,
  hamming,
  canberra,
  braycurtis,
  jensenshannon,
  seuclidean,
  mahalanobis,
  jaccard,
  dice,
  rogerstanimoto,
  russellrao,
  sokalsneath,
  yule,
  inner_product,
  haversine,
  custom
};

struct MetricSpec {
  MetricKind kind = MetricKind::euclidean;
  double p = 2;
  double undefined = std::numeric_limits<double>::quiet_NaN();
  bool direct = false;
  bool periodic = false;
};

struct CustomMetric;

}  // namespace eigenlift::detail
