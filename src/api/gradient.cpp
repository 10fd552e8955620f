// cdist_gradient. For a tile of pairs, the chain rule gives one factor for each pair and one slope for each coordinate.
// Their products are summed along the rows for X, and down the columns for Y.
#include <cmath>

#include "eigenlift/core/distance.hpp"
#include "src/api/algebra.hpp"
#include "src/api/traced.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/lazy.hpp"
#include "src/eval/placement.hpp"
#include "src/points/preparation.hpp"
#include "src/runtime/float_mode.hpp"

namespace eigenlift::detail {
namespace {

using namespace algebra;

constexpr const char* gradient_name = "cdist_gradient";

/// The pairs of some rows of X with some rows of Y.
struct PairTile {
  Value x;
  Value y;
  Value weights;
  std::vector<double> half_sides = {};  ///< Of a periodic box, into which the points have been wrapped.

  /// Coordinate k of each pair's two points.
  std::vector<Value> coordinate(Index k) const {
    return {across(x.through({x.rows(), 1, {0, k}}), y.rows()),
            down(y.through({y.rows(), 1, {0, k}}).transposed(), x.rows())};
  }
  /// To the nearest image, with the size that the metric gives it. It is 0 where two images are as near.
  Value difference(Index k) const {
    const std::vector<Value> both = coordinate(k);
    Value straight = both[0] - both[1];
    if (half_sides.empty() || std::isinf(half_sides[static_cast<std::size_t>(k)])) return straight;
    const auto to_wall = [&](const Value& x_k) {
      return -apply(Op::abs, x_k) + half_sides[static_cast<std::size_t>(k)];
    };
    const Value around = to_wall(both[0]) + to_wall(both[1]);
    const Value size = apply(Op::abs, straight);
    return apply(Op::sign, straight) * apply(Op::sign, around - size) * apply(Op::min, size, around);
  }
  Value distances(const MetricDefinition& metric) const {
    return cross_distances(operand_of(x), operand_of(y), metric);
  }
};

/// What each pair adds to coordinate k of its point of X, or with `for_y`, of Y.
using Contribution = std::function<std::optional<Value>(Index k, bool for_y)>;

double weight_at(const MetricDefinition& metric, Index k) {
  return metric.weights ? metric.weights->values[static_cast<std::size_t>(k)] : 1;
}

/// For a function of x − y.
Contribution opposite(const std::function<Value(Index)>& for_x) {
  return [for_x](Index k, bool for_y) { return for_y ? -for_x(k) : for_x(k); };
}

Contribution of_squares(const PairTile& tile) {
  return opposite([tile, factor = stored(2 * tile.weights)](Index k) { return tile.difference(k) * factor; });
}

/// Only the largest difference counts, and where two share that place there is no derivative.
Contribution of_largest(const PairTile& tile, const MetricDefinition& metric) {
  const Value largest = tile.distances(metric);
  const auto reaches = [=](Index k) { return apply(Op::equal, apply(Op::abs, tile.difference(k)), largest); };
  Value count = 0 * largest;
  for (Index k = 0; k < tile.x.cols(); ++k) {
    if (weight_at(metric, k) != 0) count = count + as(largest.node->type, reaches(k));
  }
  const Value factor = stored(zero_where(apply(Op::less, 1, count), tile.weights) + 0 * largest);
  return opposite(
      [=](Index k) { return apply(Op::sign, tile.difference(k)) * as(factor.node->type, reaches(k)) * factor; });
}

/// The slope of a p-norm is sign(u) (|u| / D)ᵖ⁻¹, which neither overflows nor divides by 0 in this form.
Contribution of_norm(const PairTile& tile, const MetricDefinition& metric, double p) {
  const Value factor = stored(tile.weights);
  if (p == 1) return opposite([=](Index k) { return apply(Op::sign, tile.difference(k)) * factor; });
  const Value distances = tile.distances(metric);
  const Value divisor = stored(where(apply(Op::equal, distances, 0), filled_like(distances, 1), distances));
  return opposite([=](Index k) {
    const Value u = tile.difference(k);
    if (p == 2) return u / divisor * factor;
    return zero_where(apply(Op::equal, u, 0), apply(Op::sign, u) * apply(Op::pow, apply(Op::abs, u) / divisor, p - 1)) *
           factor;
  });
}

/// Where a function has a value but no finite slope, as a root has at 0, the slope counts as 0.
std::optional<Value> finite_slope(const Value& function, const std::vector<Value>& arguments, Index k) {
  const std::optional<Value> slope = derivative(function, arguments, k);
  if (!slope) return std::nullopt;
  const Value value = applied(function, arguments);
  return where(apply(Op::is_finite, *slope), *slope,
               where(apply(Op::equal, value, value), filled_like(value, 0), value));
}

Contribution of_custom(const PairTile& tile, const MetricDefinition& metric) {
  const auto& traced = static_cast<const TracedMetric&>(*metric.custom);
  Value factor = tile.weights;
  if (traced.finish.node->op != Op::argument) {
    MetricDefinition unfinished = metric;
    unfinished.custom = custom_metric(traced.term, placeholder(0));
    factor = factor * finite_slope(traced.finish, {tile.distances(unfinished)}, 0).value_or(filled_like(factor, 0));
  }
  return [&traced, tile, factor = stored(factor)](Index k, bool for_y) -> std::optional<Value> {
    const std::optional<Value> slope = finite_slope(traced.term, tile.coordinate(k), for_y ? 1 : 0);
    return slope ? std::optional(*slope * factor) : std::nullopt;
  };
}

Contribution contribution_of(const PairTile& tile, const MetricDefinition& metric) {
  if (metric.custom) return of_custom(tile, metric);
  if (metric.kind == MetricKind::sqeuclidean) return of_squares(tile);
  const double p = unwrapped_traits_of(metric).p;
  if (p == 0) return [](Index /*k*/, bool /*for_y*/) { return std::nullopt; };
  return p > 0x1p60 ? of_largest(tile, metric) : of_norm(tile, metric, p);
}

/// For euclidean distances or their squares and lazy weights, one kernel for each side, if the back end has it.
std::optional<std::pair<Value, Value>> gradients_in_registers(Device& device, const PairTile& all,
                                                              const MetricDefinition& metric) {
  if (metric.custom || metric.weights || metric.periodic || traits_of(metric).p != 2) return std::nullopt;
  const bool squares = metric.kind == MetricKind::sqeuclidean;
  const auto for_side = [&](const Value& own, const Value& other, const Value& weights) {
    return multiply_in_registers(device, weights, other, squares ? Summand::difference : Summand::direction,
                                 resident(device, own));
  };
  const std::optional<Array> dx = for_side(all.x, all.y, all.weights);
  const std::optional<Array> dy = dx ? for_side(all.y, all.x, all.weights.transposed()) : std::nullopt;
  if (!dy) return std::nullopt;
  return std::pair(adopt(*dx) * (squares ? 2 : 1), adopt(*dy) * (squares ? 2 : 1));
}

/// In double.
std::pair<Value, Value> gradients(Device& device, const PairTile& all, const MetricDefinition& metric) {
  if (auto fused = gradients_in_registers(device, all, metric)) return *std::move(fused);
  const Index d = all.x.cols();
  const std::array sums{allocate(device, ScalarType::float64, all.x.rows(), d, "cdist_gradient: the result"),
                        allocate(device, ScalarType::float64, all.y.rows(), d, "cdist_gradient: the result")};
  for (const Array& sum : sums) fill(device, sum, {});
  const bool weighs =
      unwrapped_traits_of(metric).p <= 0x1p60;  // The largest difference only leaves out those of weight 0.
  // The distances, the factors, and the parts of a long derivative.
  const Index own_bytes = (metric.custom ? 12 : 5) * size_of(all.x.node->type);
  lazy_tiles(Budget(device), device, all.weights, own_bytes).for_each([&](const Window& window) {
    const auto [row, col] = window.origin;
    const PairTile tile{all.x.through({window.rows, d, {row, 0}}), all.y.through({window.cols, d, {col, 0}}),
                        all.weights.through(window), all.half_sides};
    const Contribution contribution = contribution_of(tile, metric);
    for (Index k = 0; k < d; ++k) {
      for (const bool for_y : {false, true}) {
        const std::optional<Value> terms = weight_at(metric, k) != 0 ? contribution(k, for_y) : std::nullopt;
        if (!terms) continue;
        const Value part = as(ScalarType::float64, sum_each(Each::row, for_y ? terms->transposed() : *terms));
        const Array& sum = sums[for_y ? 1 : 0];
        evaluate_in_place(Op::add, sum.showing(sum.block(for_y ? col : row, k, part.rows(), 1)),
                          operand_of(part * (weighs ? weight_at(metric, k) : 1)));
      }
    }
  });
  return {adopt(sums[0]), adopt(sums[1])};
}

std::pair<Value, Value> periodic_gradients(Device& device, const PairTile& all, const MetricDefinition& metric) {
  MetricDefinition unweighted = metric;  // It keeps every coordinate.
  unweighted.weights = {};
  const Preparation box(gradient_name, device, unweighted, all.x.node->type, all.x.cols());
  const auto wrapped = [&](const Value& points) { return adopt(box.prepare(resident(device, points))); };
  std::vector<double> half_sides(metric.box->begin(), metric.box->end());
  for (double& side : half_sides) side = widened(box.type(), number(box.type(), side)).real() / 2;
  return gradients(device, {wrapped(all.x), wrapped(all.y), all.weights, half_sides}, metric);
}

/// Points scaled to length 1, in double, since the differences of their directions may be far smaller than that.
class Directions {
 public:
  Directions(const Value& points, const std::optional<Value>& root_weights) : root_weights_(root_weights) {
    const Value wide = weighted(as(ScalarType::float64, points));
    const Value largest = reduce_each(Each::row, Reduction::max, operand_of(apply(Op::abs, wide)));
    is_zero = apply(Op::equal, largest, 0);
    const Value scaled = divided(wide, largest);
    const Value length = apply(Op::sqrt, sum_each(Each::row, apply(Op::square, scaled)));
    unit = stored(divided(scaled, length));
    length_ = largest * length;
  }

  /// From the gradient with respect to `unit`.
  Value pulled_back(const Value& gradient) const {
    return weighted(divided(gradient - unit * across(sum_each(Each::row, unit * gradient), unit.cols()), length_));
  }

  Value unit;
  Value is_zero;  ///< Such a point has no direction.

 private:
  Value weighted(const Value& x) const { return root_weights_ ? x * down(*root_weights_, x.rows()) : x; }
  Value divided(const Value& x, const Value& column) const {
    return zero_where(across(is_zero, x.cols()), x / across(column, x.cols()));
  }

  std::optional<Value> root_weights_;
  Value length_;
};

/// The distance is half the square of that between the directions.
std::pair<Value, Value> cosine_gradients(Device& device, const PairTile& all, const MetricDefinition& metric) {
  std::optional<Value> root_weights;
  if (metric.weights) {
    const std::vector weights(metric.weights->begin(), metric.weights->end());
    root_weights = apply(Op::sqrt, adopt(poke(device, weights, "the metric's weights")).transposed());
  }
  const Directions x(all.x, root_weights);
  const Directions y(all.y, root_weights);
  const Value undefined = apply(Op::max, across(x.is_zero, all.y.rows()), down(y.is_zero.transposed(), all.x.rows()));
  const Value weights = zero_where(undefined, 0.5 * as(ScalarType::float64, all.weights));
  const auto [dx, dy] = gradients(device, {x.unit, y.unit, weights}, spec_of(Metric::sqeuclidean()));
  return {x.pulled_back(dx), y.pulled_back(dy)};
}

}  // namespace

std::pair<Value, Value> distance_gradients(const Operand& x, const Operand& y, const Operand& weights,
                                           const MetricDefinition& metric) {
  check_coordinates(gradient_name, Argument(x), Argument(y), metric);
  if (weights.rows != x.rows || weights.cols != y.rows)
    throw ShapeError(
        message(gradient_name, ": W is ", shape(weights), ", but the distances are ", shape(x.rows, y.rows)));
  const MetricTraits traits = traits_of(metric);
  const bool is_cosine = metric.kind == MetricKind::cosine;
  if (!is_minkowski_family(metric) && !is_cosine && !metric.custom)
    throw ArgumentError(
        message(gradient_name, ": takes the Minkowski family, cosine and custom metrics, but not ", traits.name));
  if (x.rows == 0 || y.rows == 0 || x.cols == 0)
    return {constant(x.type, x.rows, x.cols, {}), constant(y.type, y.rows, y.cols, {})};

  const FloatModeScope standard;
  const Operation operation(gradient_name, [&](Work& work) {
    for (const Operand* operand : {&x, &y, &weights}) work.read(*operand);
    work.measure(x.type, x.rows * y.rows, 40 * x.cols, false);
    work.add({0, 40e3 * static_cast<double>(x.cols)});
  });
  Device& device = operation.device();
  const PairTile all{store(x), store(y), settled(unstored(value_of(device, weights)))};
  const auto [dx, dy] = (is_cosine         ? cosine_gradients
                         : metric.periodic ? periodic_gradients
                                           : gradients)(device, all, metric);
  return {stored(as(x.type, dx)), stored(as(y.type, dy))};
}

}  // namespace eigenlift::detail
