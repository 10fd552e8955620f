#include "eigenlift/core/metric.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

#include "src/runtime/message.hpp"

namespace eigenlift {
namespace {

using detail::message;
using detail::MetricKind;

struct Name {
  std::string_view text;
  MetricKind kind;
};

/// A kind's first entry is its own name.
constexpr Name names[] = {
    {"euclidean", MetricKind::euclidean}, {"sqeuclidean", MetricKind::sqeuclidean},
    {"cityblock", MetricKind::cityblock}, {"manhattan", MetricKind::cityblock},
    {"chebyshev", MetricKind::chebyshev}, {"minkowski", MetricKind::minkowski},
    {"cosine", MetricKind::cosine},       {"correlation", MetricKind::correlation},
    {"hamming", MetricKind::hamming},     {"jaccard", MetricKind::jaccard},
};

MetricKind kind_named(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = std::tolower(c, std::locale::classic());
  std::string known;
  for (const Name& entry : names) {
    if (entry.text == lower) return entry.kind;
    known += message(known.empty() ? "" : ", ", entry.text);
  }
  throw ArgumentError(message("Metric::parse: no metric is called '", name, "'; the names are ", known));
}

}  // namespace

Metric Metric::minkowski(double p) {
  if (!(p >= 0)) throw ArgumentError(message("minkowski: p is ", p, ", but must be 0, positive or infinite"));
  Metric metric(Kind::minkowski);
  metric.spec_.p = p;
  return metric;
}

Metric Metric::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  const Kind kind = kind_named(text.substr(0, colon));
  if (colon == std::string_view::npos) return Metric(kind);
  if (kind != Kind::minkowski)
    throw ArgumentError(message("Metric::parse: '", text, "' has a parameter, but only minkowski takes one"));
  double p = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + colon + 1, last, p);
  if (error != std::errc() || end != last)
    throw ArgumentError(message("Metric::parse: '", text, "' needs a number after the colon, as in minkowski:3.2"));
  return minkowski(p);
}

std::string Metric::name() const {
  const auto* entry =
      std::find_if(std::begin(names), std::end(names), [&](const Name& n) { return n.kind == spec_.kind; });
  if (spec_.kind != Kind::minkowski) return std::string(entry->text);
  char p[32];
  return message(entry->text, ':', std::string(p, std::to_chars(std::begin(p), std::end(p), spec_.p).ptr));
}

}  // namespace eigenlift
