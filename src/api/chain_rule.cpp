#include "src/api/chain_rule.hpp"

#include <cmath>

#include "src/api/algebra.hpp"
#include "src/api/traced.hpp"

namespace eigenlift::detail {
namespace {

using namespace algebra;

/// x − y to the nearest image, with the size that the metric gives it. It is 0 where two images are as near.
Value difference(const Coordinate& at) {
  Value straight = at.x - at.y;
  if (!at.half_side.node) return straight;
  const Value around = (at.half_side - apply(Op::abs, at.x)) + (at.half_side - apply(Op::abs, at.y));
  const Value size = apply(Op::abs, straight);
  return apply(Op::sign, straight) * apply(Op::sign, around - size) * apply(Op::min, size, around);
}

/// A rule whose slope is an odd function of x − y.
ChainRule odd(Value factor, Value distances, const std::function<Value(const Coordinate&)>& for_x,
              bool divides = false) {
  return {std::move(factor), std::move(distances),
          [for_x](Coordinate at, bool for_y) {
            if (for_y) std::swap(at.x, at.y);
            return for_x(at);
          },
          divides};
}

/// Only the largest difference counts, and where two share that place there is no derivative.
ChainRule of_largest(const PairTile& tile, const MetricDefinition& metric, const Value& largest) {
  const auto reaches = [](const Coordinate& at) {
    return as(at.x.node->type, apply(Op::equal, apply(Op::abs, difference(at)), at.divisor));
  };
  Value count = 0 * largest;
  for (Index k = 0; k < tile.x.cols(); ++k) {
    if (!is_left_out(metric, k)) count = count + reaches(tile.coordinate(k, largest));
  }
  return odd(zero_where(apply(Op::less, 1, count), tile.weights) + 0 * largest, largest,
             [=](const Coordinate& at) { return apply(Op::sign, difference(at)) * reaches(at); });
}

/// The slope of a p-norm is sign(u) (|u| / D)ᵖ⁻¹, which neither overflows nor divides by 0 in this form.
Value power_of_share(const Coordinate& at, double p) {
  const Value u = difference(at);
  const Value share = apply(Op::abs, u) / at.divisor;
  const Value power = p == 3 ? apply(Op::square, share) : apply(Op::pow, share, p - 1);
  return zero_where(apply(Op::equal, u, 0), apply(Op::sign, u) * power);
}

/// Where a function has a value but no finite slope, as a root has at 0, the slope counts as 0.
std::optional<Value> finite_slope(const Value& function, const std::vector<Value>& arguments, Index k) {
  const std::optional<Value> slope = derivative(function, arguments, k);
  if (!slope) return std::nullopt;
  const Value value = applied(function, arguments);
  return where(apply(Op::is_finite, *slope), *slope,
               where(apply(Op::equal, value, value), filled_like(value, 0), value));
}

ChainRule of_custom(const PairTile& tile, const MetricDefinition& metric, Measure measure) {
  const auto& traced = static_cast<const TracedMetric&>(*metric.custom);
  Value factor = tile.weights;
  if (traced.finish.node->op != Op::argument) {
    MetricDefinition unfinished = metric;
    unfinished.custom = custom_metric(traced.term, placeholder(0));
    const Value sums = measure(operand_of(tile.x), operand_of(tile.y), unfinished);
    factor = factor * finite_slope(traced.finish, {sums}, 0).value_or(filled_like(factor, 0));
  }
  return {factor, {}, [&traced](const Coordinate& at, bool for_y) {
            return finite_slope(traced.term, {at.x, at.y}, for_y ? 1 : 0);
          }};
}

}  // namespace

Coordinate PairTile::coordinate(Index k, const Value& divisor) const {
  Coordinate at{across(x.through({x.rows(), 1, {0, k}}), y.rows()),
                down(y.through({y.rows(), 1, {0, k}}).transposed(), x.rows()),
                {},
                divisor};
  if (const auto place = static_cast<std::size_t>(k); !half_sides.empty() && !std::isinf(half_sides[place]))
    at.half_side = filled_like(at.x, half_sides[place]);
  return at;
}

Value nonzero(const Value& distances) {
  return where(apply(Op::equal, distances, 0), filled_like(distances, 1), distances);
}

ChainRule chain_rule(const PairTile& tile, const MetricDefinition& metric, Measure measure) {
  if (metric.custom) return of_custom(tile, metric, measure);
  if (metric.kind == MetricKind::sqeuclidean) return odd(tile.weights, {}, difference);
  const double p = unwrapped_traits_of(metric).p;
  if (p == 0) return {tile.weights, {}, [](const Coordinate& /*at*/, bool /*for_y*/) { return std::nullopt; }};
  if (p == 1) return odd(tile.weights, {}, [](const Coordinate& at) { return apply(Op::sign, difference(at)); });
  const Value distances = measure(operand_of(tile.x), operand_of(tile.y), metric);
  if (takes_largest(metric)) return of_largest(tile, metric, distances);
  if (p == 2) return odd(tile.weights, distances, difference, true);
  return odd(tile.weights, distances, [p](const Coordinate& at) { return power_of_share(at, p); });
}

}  // namespace eigenlift::detail
