// Checks and plans the distance functions. Each allocates its result first, so that one that cannot fit is refused
// before anything is uploaded.
#include "eigenlift/core/distance.hpp"

#include <cmath>
#include <utility>

#include "src/distance/backend.hpp"
#include "src/graph/node.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

bool is_angular(const MetricSpec& metric) {
  return metric.kind == MetricKind::cosine || metric.kind == MetricKind::correlation;
}

/// The points as the kernels need them: where they lie, or a normalised copy for an angular metric.
Array prepare(Device& device, const Operand& points, const MetricSpec& metric) {
  if (!is_angular(metric)) return resident(device, points);
  const Array columns = allocate(device, points.type, points.cols, points.rows * points.count, "the normalised points");
  View members = columns.transposed().unstacked(points.count, points.rows);
  evaluate(device, points, members);
  device.distance().normalise(columns.transposed(), metric.kind == MetricKind::correlation);
  if (points.count == 1) members.batch_stride = 0;
  return columns.showing(members);
}

/// With no coordinates, sums and maxima are 0 and ratios are 0/0.
void fill_without_coordinates(Device& device, const View& out, const MetricSpec& metric) {
  const double value = is_angular(metric) || metric.kind == MetricKind::hamming ? metric.undefined : 0;
  fill(device, out, with_real(out.type, [&](auto tag) { return Number::of(typename decltype(tag)::type(value)); }));
}

Index pairs_among(Index n, const char* purpose) {
  Index pairs = 0;
  if (n % 2 == 0 ? __builtin_mul_overflow(n / 2, n - 1, &pairs) : __builtin_mul_overflow(n, n / 2, &pairs))
    throw OutOfMemory(
        message(purpose, " is too large: the number of pairs among ", n, " points overflows a 64-bit size"));
  return pairs;
}

}  // namespace

Value cross_distances(const Operand& x, const Operand& y, const MetricSpec& metric) {
  if (x.cols != y.cols)
    throw ShapeError(message("cdist: X has ", x.cols, " columns but Y has ", y.cols,
                             "; points are rows, so pass X.transpose() if yours are columns"));
  const Index count = broadcast_count("cdist", x, y);
  constexpr const char* purpose = "cdist: the result";
  Device& device = current_device();
  Array result = allocate(device, x.type, checked_product(count, x.rows, purpose), y.rows, purpose);
  if (result.empty() || x.cols == 0) {
    fill_without_coordinates(device, result, metric);
    return adopt(std::move(result));
  }

  const Array from = prepare(device, x, metric);
  const Array to = &x == &y ? from : prepare(device, y, metric);
  const View out = result.unstacked(count, x.rows);
  // Kernels spread their lanes along x. Every metric is symmetric to the bit, so a few queries may change sides.
  constexpr Index few = 8;
  if (x.rows <= few && y.rows > x.rows) {
    device.distance().pairwise({metric, to, from, out.transposed()});
  } else {
    device.distance().pairwise({metric, from, to, out});
  }
  return adopt(std::move(result));
}

Value condensed_distances(const Operand& x, const MetricSpec& metric) {
  constexpr const char* purpose = "pdist: the result";
  Device& device = current_device();
  Array result = allocate(device, x.type, pairs_among(x.rows, purpose), 1, purpose);
  if (result.empty() || x.cols == 0) {
    fill_without_coordinates(device, result, metric);
  } else {
    const Array points = prepare(device, x, metric);
    device.distance().pairwise({metric, points, points, result, true});
  }
  return adopt(std::move(result));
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
  Device& device = current_device();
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
  Device& device = current_device();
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
