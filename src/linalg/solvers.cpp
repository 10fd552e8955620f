// Square and triangular systems.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/linalg/factors.hpp"
#include "src/linalg/probes.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// An infinite pivot would turn its unknown into zero unseen.
void require_pivots(Device& device, const View& triangle) {
  Index k = 0;
  for (const std::complex<double> pivot : peek_widened(device, triangle.diagonal())) {
    if (pivot == 0.0) throw NumericalError(message("solve: A is singular: pivot ", k, " is zero"));
    if (!std::isfinite(pivot.real()) || !std::isfinite(pivot.imag()))
      throw NumericalError(message("solve: entry (", k, ", ", k, ") of A is not finite"));
    ++k;
  }
}

/// The memory of stacked solutions or right-hand sides as one matrix of n rows, which has the members' columns in turn.
Array side_by_side(const Array& stacked, Index n) {
  return stacked.showing({stacked.data, stacked.type, n, stacked.size() / n, 1, n});
}

/// The solution from usable factors, which may have overflowed.
Array solution_from(const Factors& factors, const Operand& b) {
  if (factors.method == Method::qr) return solve_by_qr(factors, b);
  Device& device = current_device();
  Array x = working_copy(device, {"solve", "B"}, b).require_finite();
  if (!x.empty())
    solve_in_place(factors.method, resident(device, factors.packed), resident(device, factors.auxiliary), x);
  return x;
}

/// Solves once more for some members of A, each on its own.
void solve_again(Method method, const Operand& a, const Operand& b, const std::vector<Index>& members,
                 const Array& result) {
  Device& device = result.device();
  const Array matrices = resident(device, a);
  const Array given = allocate(device, b.type, result.rows, result.cols, "a solver's working copy");
  load({"solve", "B"}, b, Part::all, given.showing(given.unstacked(given.rows / a.rows, a.rows))).require_finite();
  for (const Index k : members) {
    const auto columns_of = [&](const Array& stacked) {
      View columns = side_by_side(stacked, a.rows);
      columns = columns.block(0, k, a.rows, columns.cols / a.count);
      columns.col_stride *= a.count;
      return stacked.showing(columns);
    };
    const Operand matrix = operand_of(adopt(matrices.showing(matrices.member(k))));
    const Factors factors = factorise_for("solve", method, matrix);
    if (factors.failure) {
      const auto pivots = peek_widened(device, resident(device, factors.packed).diagonal());
      const BadPivot zero{k, std::find(pivots.begin(), pivots.end(), 0.0) - pivots.begin()};
      throw NumericalError(describe("solve", method, zero, a.batched));
    }
    copy(device, solution_from(factors, operand_of(adopt(columns_of(given)))), columns_of(result));
  }
}

}  // namespace

void solve_in_place(Method method, const View& a, const View& auxiliary, const Array& b) {
  LinalgBackend& linalg = b.device().linalg();
  if (method == Method::lu) return linalg.solve_lu(a, auxiliary, b);
  linalg.solve_triangular(a, Triangle::lower, Diagonal::stored, b);
  linalg.solve_triangular(a.adjoint(), Triangle::upper, Diagonal::stored, b);
}

Value solve_square(Method method, const Operand& a, const Operand& b) {
  const char* function = method == Method::cholesky ? "solve_spd" : "solve";
  require_square(function, a);
  require_rows(function, a.rows, a.cols, b);
  const Index count = broadcast_count(function, a, b);
  Device& device = current_device();
  const std::string purpose = message(function, ": the result");
  Array result = allocate(device, a.type, checked_product(count, a.rows, purpose.c_str()), b.cols, purpose.c_str());
  if (result.rows == 0) return adopt(std::move(result));

  WorkingCopy factors =
      working_copy(device, {function, "A"}, a, method == Method::cholesky ? Part::hermitian : Part::all, a.count);
  factors.require_finite();
  const Array sides = result.showing(result.unstacked(count, a.rows));
  std::optional<SolutionProbe> probe;
  if (method == Method::lu && !sides.empty()) {
    evaluate(device, b, sides);  // An entry that is not finite fails the probe, and is named then.
    probe.emplace(factors, side_by_side(result, a.rows));
  } else {
    load({function, "B"}, b, Part::all, sides).require_finite();
  }
  // If one matrix serves every member, they are one wide right-hand side.
  const Array x = a.count == count ? sides : side_by_side(result, a.rows);
  Array swaps;
  const std::optional<BadPivot> bad = factorise_in_place(method, factors, swaps);
  if (bad && !(probe && has_grown(factors, bad->member)))
    throw NumericalError(describe(function, method, *bad, a.batched));
  if (!bad && !x.empty()) solve_in_place(method, factors, swaps, x);

  if (probe) {
    // QR's entries cannot grow. But its roundings would hide a singular member, so after a zero pivot LU goes first.
    std::vector<Index> members = bad ? std::vector<Index>(a.count) : probe->wrong_members(side_by_side(result, a.rows));
    if (members.empty()) return adopt(std::move(result));
    if (bad) std::iota(members.begin(), members.end(), 0);
    factors = {};
    solve_again(bad ? Method::lu : Method::qr, a, b, members, result);
  }
  finish_result(sides, 0, function, "the solution");
  return adopt(std::move(result));
}

Value solve_factorised(const Factors& factors, const Operand& b) {
  require_rows("solve", factors.packed.rows(), factors.packed.cols(), b);
  require_usable(factors);
  Array x = solution_from(factors, b);
  finish_result(x, 0, "solve", "the solution");
  return adopt(std::move(x));
}

Value solve_triangular(const Operand& a, Triangle triangle, Diagonal diagonal, const Operand& b) {
  require_square("solve", a);
  require_rows("solve", a.rows, a.cols, b);
  Device& device = current_device();
  Array x = working_copy(device, {"solve", "B"}, b).require_finite();
  if (x.empty()) return adopt(std::move(x));
  Array matrix = resident(device, a);
  if (!suits_blas(matrix)) matrix = copy_of(device, value_of(device, a)).node->storage;
  if (diagonal == Diagonal::stored) require_pivots(device, matrix);
  device.linalg().solve_triangular(matrix, triangle, diagonal, x);

  if (device.elementwise().survey(x, Part::all).non_finite) {  // Only now is it worth reading the triangle for a cause.
    const Filling filling = diagonal == Diagonal::unit ? Filling::unit_diagonal : Filling::zeros;
    working_copy(device, {"solve", "A"}, operand_of(triangular_matrix(a, triangle, filling))).require_finite();
    finish_result(x, 0, "solve", "the solution");
  }
  return adopt(std::move(x));
}

Value invert_factorised(const Factors& factors) {
  require_usable(factors);
  Device& device = current_device();
  const Array a = resident(device, factors.packed);
  Array x = identity(device, a.type, a.rows, a.rows);
  if (factors.method == Method::qr) {
    x = solve_by_qr(factors, operand_of(adopt(x)));
  } else if (!x.empty()) {
    solve_in_place(factors.method, a, resident(device, factors.auxiliary), x);
  }
  finish_result(x, 0, "inverse", "the result");
  return adopt(std::move(x));
}

Value invert(const Operand& a) { return invert_factorised(factorise_for("inverse", Method::lu, a)); }

}  // namespace eigenlift::detail
