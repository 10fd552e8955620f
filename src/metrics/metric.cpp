#include "eigenlift/core/metric.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <utility>

#include "src/metrics/traits.hpp"
#include "src/metrics/whitening.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift {
namespace {

using detail::message;
using detail::MetricKind;
using detail::Table;

MetricKind kind_named(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = std::tolower(c, std::locale::classic());
  if (lower == "manhattan") return MetricKind::cityblock;
  std::string known;
  for (int k = 0; const char* const entry = detail::traits_of(detail::MetricSpec{MetricKind{k}}).name; ++k) {
    if (MetricKind{k} == MetricKind::custom) continue;
    if (entry == lower) return MetricKind{k};
    known += message(entry, ", ");
  }
  throw ArgumentError(message("Metric::parse: no metric is called '", name, "'; the names are ", known, "manhattan"));
}

bool is_vector(const Table& table) { return table.rows <= 1 || table.cols <= 1; }

/// Throws ArgumentError for the first entry that is not finite or not `allowed`.
template <class Predicate>
void check_entries(const Table& table, const char* what, const char* needed, Predicate allowed) {
  const detail::FloatModeScope standard;
  for (std::size_t k = 0; k < table.size(); ++k) {
    const double value = table.values[k];
    if (std::isfinite(value) && allowed(value)) continue;
    const auto at = static_cast<detail::Index>(k);
    const std::string place = is_vector(table) ? message(at) : message(at % table.rows, ", ", at / table.rows);
    throw ArgumentError(message(what, "(", place, ") is ", value, ", but must be ", needed));
  }
}

}  // namespace

Metric Metric::minkowski(double p) {
  if (!(p >= 0)) throw ArgumentError(message("minkowski: p is ", p, ", but must be 0, positive or infinite"));
  Metric metric(Kind::minkowski);
  metric.definition_.p = p;
  return metric;
}

Metric Metric::seuclidean(Table V) {
  if (!is_vector(V))
    throw ShapeError(message("seuclidean: V is ", detail::shape(V), ", but must be a vector of variances"));
  check_entries(V, "seuclidean: the variance V", "positive and finite", [](double value) { return value > 0; });
  Metric metric(Kind::seuclidean);
  metric.definition_.variances = std::make_shared<const Table>(std::move(V));
  return metric;
}

Metric Metric::mahalanobis(Table VI) {
  if (VI.rows != VI.cols) throw ShapeError(message("mahalanobis: VI is ", detail::shape(VI), ", but must be square"));
  check_entries(VI, "mahalanobis: VI", "finite", [](double /*value*/) { return true; });
  const detail::FloatModeScope standard;
  auto factor = detail::factor_of({VI.begin(), VI.end()}, VI.rows, VI.epsilon);
  if (!factor) throw ArgumentError("mahalanobis: the symmetric part of VI is not positive semi-definite");
  std::copy(factor->begin(), factor->end(), VI.values.get());
  Metric metric(Kind::mahalanobis);
  metric.definition_.factor = std::make_shared<const Table>(std::move(VI));
  return metric;
}

Metric Metric::weighted(Table weights) const {
  if (detail::traits_of(definition_).weighting == detail::MetricTraits::Weighting::none)
    throw ArgumentError(message("weighted: ", name(), " takes no weights"));
  if (!is_vector(weights))
    throw ArgumentError(message("weighted: the weights are ", detail::shape(weights), ", but must be a vector"));
  check_entries(weights, "weighted: weight", "finite and not negative", [](double value) { return value >= 0; });
  Metric other = *this;
  other.definition_.weights = std::make_shared<const Table>(std::move(weights));
  return other;
}

Metric Metric::periodic(Table box) const {
  if (!detail::is_minkowski_family(definition_))
    throw ArgumentError(message("periodic: ", name(), " is not of the Minkowski family"));
  if (!is_vector(box))
    throw ArgumentError(message("periodic: the box is ", detail::shape(box), ", but must be a vector"));
  const detail::FloatModeScope standard;
  for (std::size_t k = 0; k < box.size(); ++k) {
    if (!(box.values[k] > 0))
      throw ArgumentError(message("periodic: side ", k, " is ", box.values[k], ", but must be positive"));
  }
  Metric other = *this;
  other.definition_.periodic = true;
  other.definition_.box = std::make_shared<const Table>(std::move(box));
  return other;
}

Metric Metric::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  const Kind kind = kind_named(text.substr(0, colon));
  if (colon == std::string_view::npos) return Metric(kind);
  if (kind != Kind::minkowski)
    throw ArgumentError(message("Metric::parse: '", text, "' has a parameter, but only minkowski takes one"));
  const detail::FloatModeScope standard;
  double p = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + colon + 1, last, p);
  if (error != std::errc() || end != last)
    throw ArgumentError(message("Metric::parse: '", text, "' needs a number after the colon, as in minkowski:3.2"));
  return minkowski(p);
}

bool detail::counts_bits(const MetricDefinition& metric) {
  return !metric.weights && (metric.kind == MetricKind::hamming || traits_of(metric).form == PointForm::bits);
}

detail::MetricName detail::name_of(const MetricSpec& metric) {
  const std::string_view text = traits_of(metric).name;
  MetricName name{};
  char* end = std::copy(text.begin(), text.end(), name.text);
  if (metric.kind == MetricKind::minkowski) {
    *end++ = ':';
    std::to_chars(end, std::end(name.text) - 1, metric.p);
  }
  return name;
}

}  // namespace eigenlift
