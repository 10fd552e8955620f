// Checks and plans the distance functions. Each allocates its result first, so that one that cannot fit is refused
// before anything is uploaded.
#include "eigenlift/core/distance.hpp"

#include <cmath>
#include <utility>

#include "src/api/pairs_among.hpp"
#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"
#include "src/points/backend.hpp"
#include "src/points/point_set.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// Tells of the streaming form of `function` if its work does not fit.
template <class Work>
Value or_suggest_streaming(const char* function, const Work& work) {
  const auto with_advice = [&](const OutOfMemory& error) {
    return message(error.what(), "; ", function, "_into streams a result of any size to the host");
  };
  try {
    return adopt(work());
  } catch (const Shortage& error) {
    throw Shortage(with_advice(error));
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(with_advice(error));
  }
}

auto measuring(const Operand& x, const Operand& y, Index pairs, const MetricDefinition& metric) {
  return [&x, &y, pairs, &metric](Work& work) {
    reading(x, pairs, 1)(work);
    if (&y != &x) work.read(y);
    work.measure(x.type, pairs, x.cols, metric.direct);
  };
}

void compute_all(Preparation& preparation, const Input& x, const Input& y, const View& out) {
  if (preparation.needs_estimate() && out.count > 1) {  // Each member of a batch has a V or VI of its own.
    const Array xs = x.whole(preparation.device());
    const Array ys = &x == &y ? xs : y.whole(preparation.device());
    for (Index k = 0; k < out.count; ++k) {
      const ArrayInput from(xs.showing(xs.member(k)));
      const ArrayInput to(ys.showing(ys.member(k)));
      compute_all(preparation, from, &x == &y ? from : to, out.member(k));
    }
    return;
  }
  const PointSets sets(preparation, x, y);
  sets.estimate(true);
  const Array from = sets.x->block();
  preparation.compute(from, sets.y->block(), out);
}

}  // namespace

Value cross_distances(const Operand& x, const Operand& y, const MetricDefinition& metric) {
  const Arguments points(x, y);
  check_coordinates("cdist", points.x, points.y, metric);
  const Index count = broadcast_count("cdist", points.x, points.y);
  const FloatModeScope standard;
  return or_suggest_streaming("cdist", [&] {
    constexpr const char* purpose = "cdist: the result";
    const Index rows = checked_product(count, x.rows, purpose);
    const Operation operation("cdist", measuring(x, y, checked_product(rows, y.rows, purpose), metric));
    Device& device = operation.device();
    Array result = allocate(device, x.type, rows, y.rows, purpose);
    if (result.empty()) return result;
    Preparation preparation("cdist", device, metric, x.type, x.cols);
    compute_all(preparation, points.x, points.y, result.unstacked(count, x.rows));
    return result;
  });
}

Value paired_distances(const Operand& x, const Operand& y, const MetricDefinition& metric) {
  constexpr const char* function = "paired_distances";
  const Arguments points(x, y);
  check_coordinates(function, points.x, points.y, metric);
  if (x.rows != y.rows) throw ShapeError(message(function, ": X has ", x.rows, " rows but Y has ", y.rows));
  const FloatModeScope standard;
  const Operation operation(function, measuring(x, y, x.rows, metric));
  Array result = allocate(operation.device(), x.type, x.rows, 1, "paired_distances: the result");
  if (result.empty()) return adopt(std::move(result));
  Preparation preparation(function, operation.device(), metric, x.type, x.cols);
  const PointSets sets(preparation, points.x, points.y);
  sets.estimate(true);
  const Array from = sets.x->block();
  preparation.compute(from.unstacked(x.rows, 1), sets.y->block().unstacked(x.rows, 1), result.unstacked(x.rows, 1));
  return adopt(std::move(result));
}

Value condensed_distances(const Operand& x, const MetricDefinition& metric) {
  const Argument points(x);
  check_coordinates("pdist", points, points, metric);
  const FloatModeScope standard;
  return or_suggest_streaming("pdist", [&] {
    constexpr const char* purpose = "pdist: the result";
    const Operation operation("pdist", measuring(x, x, pairs_among(x.rows, purpose), metric));
    Device& device = operation.device();
    Array result = allocate(device, x.type, pairs_among(x.rows, purpose), 1, purpose);
    if (result.empty()) return result;
    Preparation preparation("pdist", device, metric, x.type, x.cols);
    const PointSets sets(preparation, points, points);
    sets.estimate(false);
    preparation.swap_sides();
    compute_pairs(device, {preparation.formula(), sets.x->block(), sets.y->block(), result, true});
    return result;
  });
}

Value expand_condensed(const Operand& condensed) {
  constexpr const char* purpose = "squareform: the result";
  if (condensed.rows > 1 && condensed.cols > 1)
    throw ShapeError(message("squareform: needs a vector but got a ", shape(condensed),
                             " matrix; squareform_inverse goes the other way"));
  const Index length = condensed.rows * condensed.cols;
  const auto n = static_cast<Index>((1 + std::sqrt(1 + 8 * static_cast<long double>(length))) / 2);
  if (pairs_among(n, purpose) != length)
    throw ShapeError(message("squareform: the length ", length, " is not n(n-1)/2 for any n; ", n, " points give ",
                             pairs_among(n, purpose), " and ", n + 1, " give ", pairs_among(n + 1, purpose)));
  const Operation operation("squareform", reading(condensed, n, n));
  Device& device = operation.device();
  Array square = allocate(device, condensed.type, n, n, purpose);
  if (length == 0) {
    fill(device, square, {});
  } else {
    const Array values = resident(device, condensed);
    device.distance().expand(values.cols == 1 ? View(values) : values.transposed(), square);
  }
  return adopt(std::move(square));
}

Value condense_square(const Operand& square, Checks checks) {
  constexpr const char* purpose = "squareform_inverse: the result";
  if (square.rows != square.cols)
    throw ShapeError(message("squareform_inverse: needs a square matrix but got ", shape(square)));
  const Operation operation("squareform_inverse", reading(square, square.rows, square.cols / 2));
  Device& device = operation.device();
  Array condensed = allocate(device, square.type, pairs_among(square.rows, purpose), 1, purpose);
  const Array values = resident(device, square);
  if (checks == Checks::on && !values.empty()) {
    if (const auto cell = device.distance().find_asymmetry(values)) {
      const std::string fault =
          cell->row == cell->col ? "is on the diagonal but not zero"
                                 : message("differs from (", cell->col, ", ", cell->row, "), so it is not symmetric");
      throw ArgumentError(message("squareform_inverse: the matrix's entry (", cell->row, ", ", cell->col, ") ", fault,
                                  "; pass Checks::off to take the upper triangle as it is"));
    }
  }
  if (!condensed.empty()) device.distance().condense(values, condensed);
  return adopt(std::move(condensed));
}

}  // namespace eigenlift::detail
