// Least squares: from QR factors, and at any rank.
#include <algorithm>
#include <cmath>

#include "src/dense/factors.hpp"
#include "src/dense/qr.hpp"
#include "src/runtime/portable.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::dense {
namespace {

/// Whether no singular value of the triangle r can be below `cutoff` times the largest. |R| |R⁻¹| in the Frobenius
/// norm bounds their ratio, and costs a small part of a singular value decomposition.
bool has_full_rank(const Array& r, double cutoff) {
  const auto diagonal = peek_widened(r.device(), r.diagonal());
  if (std::find(diagonal.begin(), diagonal.end(), 0.0) != diagonal.end()) return false;
  Device& device = r.device();
  // A few columns at a time, so that the inverse is never held whole.
  const Index width = std::min(r.cols, std::max<Index>(32, r.cols / 16));
  const Array memory = allocate(device, r.type, r.rows, width, "lstsq's workspace");
  double squares = 0;
  double inverse_squares = 0;
  for (Index first = 0; first < r.cols; first += width) {
    const Index end = std::min(first + width, r.cols);
    const View panel{memory.data, r.type, end, end - first, 1, end};
    const View corner = panel.block(first, 0, panel.cols, panel.cols);
    copy(device, r.block(0, first, end, panel.cols), panel);
    device.elementwise().keep(corner, Part::upper);
    squares += sum_of_squares(device, panel);
    fill(device, panel, {});
    fill(device, corner.diagonal(), number(r.type, 1));
    device.linalg().solve_triangular(r.block(0, 0, end, end), Triangle::upper, Diagonal::stored, panel);
    inverse_squares += sum_of_squares(device, panel);
  }
  return std::sqrt(squares * inverse_squares) * cutoff < 0.5;  // The margin covers the inverse's own error.
}

/// b = R⁺ b or (Rᴴ)⁺ b, for the upper triangle R of r. Returns its rank.
Index apply_pseudoinverse(const Array& r, bool adjoint, double cutoff, const View& b) {
  Device& device = r.device();
  LinalgBackend& linalg = device.linalg();
  if (has_full_rank(r, cutoff)) {
    if (!b.empty())
      linalg.solve_triangular(adjoint ? r.adjoint() : View(r), adjoint ? Triangle::lower : Triangle::upper,
                              Diagonal::stored, b);
    return r.cols;
  }

  const auto [singular, u, v] = svd(device, "lstsq", ArrayInput(r), Part::upper, true);
  const auto values = peek_widened(device, singular);
  const auto kept = [&](std::complex<double> value) {
    return value.real() > 0 && value.real() >= cutoff * values[0].real();
  };
  const Index rank = std::count_if(values.begin(), values.end(), kept);
  if (rank == 0 || b.empty()) {
    fill(device, b, {});
    return rank;
  }

  const Array& from = adjoint ? v : u;
  const Array& to = adjoint ? u : v;
  const Array middle = allocate(device, r.type, rank, b.cols, "lstsq's workspace");
  linalg.gemm(number(r.type, 1), from.block(0, 0, r.rows, rank).adjoint(), b, {}, middle);

  Pass quotient;
  quotient.read(middle).then(Op::divide);
  const Array divisors = converted_copy(r.type, singular);
  quotient.last().set_memory({divisors.data, r.type, rank, b.cols, 1, 0});
  store(device, quotient, middle);
  linalg.gemm(number(r.type, 1), to.block(0, 0, r.rows, rank), middle, {}, b);
  return rank;
}

}  // namespace

Array solve_by_qr(Device& device, const Factors& factors, const Input& b) {
  Array x = zeros(device, b.type, factors.packed.cols, b.cols);
  WorkingCopy sides = working_copy(device, {"solve", "B"}, b);
  sides.require_finite().bring_into_range();
  if (x.empty() || sides.empty()) return x;

  const Array& a = factors.packed;
  const Index k = std::min(a.rows, a.cols);
  device.linalg().apply_q(a.block(0, 0, a.rows, k), factors.auxiliary, true, sides);
  copy(device, rows_of(sides, 0, k), rows_of(x, 0, k));
  device.linalg().solve_triangular(a.block(0, 0, k, k), Triangle::upper, Diagonal::stored, rows_of(x, 0, k));
  if (sides.exponent != factors.exponent) device.elementwise().scale(x, sides.exponent - factors.exponent);
  return x;
}

Array least_squares(Device& device, const Input& a, const Input& b, std::optional<double> cutoff, Index* rank) {
  require_rows("lstsq", a.rows, a.cols, b);
  if (cutoff && !(*cutoff >= 0))
    throw ArgumentError(message("lstsq: the cutoff is ", *cutoff, ", but must be 0 or more"));
  const WorkingCopy work = tall_working_copy(device, "lstsq", a, Part::all);
  WorkingCopy sides = working_copy(device, {"lstsq", "B"}, b);
  sides.require_finite().bring_into_range();
  if (work.empty() || (sides.empty() && rank == nullptr)) {
    if (rank != nullptr) *rank = 0;
    return zeros(device, a.type, a.cols, b.cols);
  }

  // Rounding A's entries moves its singular values by less than k ε of the largest. The tree adds a few dozen ε of its
  // own at any height, so below that many columns it works in double.
  constexpr Index tree_roundings = 64;
  const Index k = work.cols;
  const ScalarType in_double = is_complex_type(a.type) ? ScalarType::complex128 : ScalarType::float64;
  const ScalarType type = k < tree_roundings ? in_double : a.type;
  const double noise = std::max(static_cast<double>(k) * epsilon_of(a.type), tree_roundings * epsilon_of(type));

  // A tall A is Q R, so X = R⁺ Qᴴ B. A wide one is Rᴴ Qᴴ, so X = Q (Rᴴ)⁺ B.
  const bool wide = a.rows < a.cols;
  const auto reload = [&] { work.reload(a, wide); };
  const TallQr qr("lstsq", type, work, reload, wide ? std::nullopt : std::optional<Array>(sides));
  Array x =
      sides.empty() ? zeros(device, a.type, a.cols, 0) : converted_copy(type, wide ? sides : qr.projected_sides());
  const Index found = apply_pseudoinverse(qr.r(), wide, cutoff.value_or(noise), x);
  if (!x.empty()) {
    if (wide) x = qr.times_q(x);
    if (sides.exponent != work.exponent) device.elementwise().scale(x, sides.exponent - work.exponent);
    if (type != a.type) x = converted_copy(a.type, x);
    finish_result(x, 0, "lstsq", "the solution");
  }
  if (rank != nullptr) *rank = found;
  return x;
}

}  // namespace eigenlift::detail::dense
