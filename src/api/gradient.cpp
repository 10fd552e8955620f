// cdist_gradient. The products of a chain rule are summed along the rows for X, and down the columns for Y.
#include <cmath>

#include "eigenlift/core/distance.hpp"
#include "src/api/algebra.hpp"
#include "src/api/chain_rule.hpp"
#include "src/api/traced.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/in_registers.hpp"
#include "src/eval/lazy.hpp"
#include "src/eval/placement.hpp"
#include "src/runtime/float_mode.hpp"

namespace eigenlift::detail {
namespace {

using namespace algebra;

constexpr const char* gradient_name = "cdist_gradient";

Value row_of(Device& device, const std::vector<double>& values) {
  return adopt(poke(device, values, "the metric's weights or box")).transposed();
}

/// One kernel for each side, if the back end has it.
std::optional<std::pair<Value, Value>> sums_in_registers(Device& device, const PairTile& all,
                                                         const MetricDefinition& metric) {
  const ScalarType type = all.x.node->type;
  const Index d = all.x.cols();
  if (!device.distance().compiles()) return std::nullopt;
  // That rule has a step for each coordinate, and with thousands its formula would be stored.
  if (takes_largest(metric) && !device.distance().fuses(Formula(metric), type, d)) return std::nullopt;
  const ChainRule rule = chain_rule(all, metric, lazy_distances);
  const Array half_sides = metric.periodic ? computed(device, as(type, row_of(device, all.half_sides))) : Array();

  const auto sums = [&](const Value& own, const Value& other, bool for_y) -> std::optional<Value> {
    const Coordinate coordinate{placeholder(for_y ? 1 : 0, type), placeholder(for_y ? 0 : 1, type),
                                metric.periodic ? placeholder(3, type) : Value(), nonzero(placeholder(2, type))};
    const std::optional<Value> slope = rule.slope(coordinate, for_y);
    if (!slope) return constant(ScalarType::float64, own.rows(), d, {});
    std::optional<Stages> stages = stages_of(*slope);
    if (!stages) return std::nullopt;
    const Operand rows = operand_of(other);
    const Array origins = resident(device, own);
    const auto turned = [&](const Value& pairs) { return for_y && pairs.node ? pairs.transposed() : pairs; };
    const std::optional<Array> product = multiply_in_registers(
        device, turned(rule.factor), {Argument(rows), *std::move(stages), origins, half_sides, rule.divides},
        turned(rule.distances));
    return product ? std::optional(adopt(*product)) : std::nullopt;
  };
  const std::optional<Value> dx = sums(all.x, all.y, false);
  const std::optional<Value> dy = dx ? sums(all.y, all.x, true) : std::nullopt;
  return dy ? std::optional(std::pair(*dx, *dy)) : std::nullopt;
}

/// Two passes over a tile for each coordinate.
std::pair<Value, Value> sums_by_tiles(Device& device, const PairTile& all, const MetricDefinition& metric) {
  const Index d = all.x.cols();
  const std::array sums{allocate(device, ScalarType::float64, all.x.rows(), d, "cdist_gradient: the result"),
                        allocate(device, ScalarType::float64, all.y.rows(), d, "cdist_gradient: the result")};
  for (const Array& sum : sums) fill(device, sum, {});
  // The distances, the factors, and the parts of a long derivative.
  const Index own_bytes = (metric.custom ? 12 : 5) * size_of(all.x.node->type);
  lazy_tiles(Budget(device), device, all.weights, own_bytes).for_each([&](const Window& window) {
    const auto [row, col] = window.origin;
    const PairTile tile{all.x.through({window.rows, d, {row, 0}}), all.y.through({window.cols, d, {col, 0}}),
                        all.weights.through(window), all.half_sides};
    const ChainRule rule = chain_rule(tile, metric, cross_distances);
    const Value factor = stored(rule.factor);
    const Value divisor = rule.distances.node ? stored(nonzero(rule.distances)) : Value();
    for (Index k = 0; k < d; ++k) {
      for (const bool for_y : {false, true}) {
        const std::optional<Value> slope =
            is_left_out(metric, k) ? std::nullopt : rule.slope(tile.coordinate(k, divisor), for_y);
        if (!slope) continue;
        const Value terms = (rule.divides ? *slope / divisor : *slope) * factor;
        const Value part = as(ScalarType::float64, sum_each(Each::row, for_y ? terms.transposed() : terms));
        const Array& sum = sums[for_y ? 1 : 0];
        evaluate_in_place(Op::add, sum.showing(sum.block(for_y ? col : row, k, part.rows(), 1)), operand_of(part));
      }
    }
  });
  return {adopt(sums[0]), adopt(sums[1])};
}

/// In double.
std::pair<Value, Value> gradients(Device& device, const PairTile& all, const MetricDefinition& metric) {
  const auto fused = sums_in_registers(device, all, metric);
  const auto [dx, dy] = fused ? *fused : sums_by_tiles(device, all, metric);
  const double scale = metric.kind == MetricKind::sqeuclidean ? 2 : 1;
  if (!metric.weights) return {dx * scale, dy * scale};
  const Value weights = row_of(device, {metric.weights->begin(), metric.weights->end()});
  const auto weighed = [&](const Value& sums) {
    const Value each = down(weights, sums.rows());
    return zero_where(apply(Op::equal, each, 0), takes_largest(metric) ? sums : sums * each * scale);
  };
  return {weighed(dx), weighed(dy)};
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
  /// A weight of 0 drops its coordinate, even a NaN.
  Value weighted(const Value& x) const {
    if (!root_weights_) return x;
    const Value weights = down(*root_weights_, x.rows());
    return zero_where(apply(Op::equal, weights, 0), x * weights);
  }
  Value divided(const Value& x, const Value& column) const {
    return zero_where(across(is_zero, x.cols()), x / across(column, x.cols()));
  }

  std::optional<Value> root_weights_;
  Value length_;
};

/// The distance is half the square of that between the directions.
std::pair<Value, Value> cosine_gradients(Device& device, const PairTile& all, const MetricDefinition& metric) {
  std::optional<Value> root_weights;
  if (metric.weights) root_weights = apply(Op::sqrt, row_of(device, {metric.weights->begin(), metric.weights->end()}));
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
