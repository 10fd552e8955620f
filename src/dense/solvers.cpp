// Square and triangular systems.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/dense/factors.hpp"
#include "src/dense/probes.hpp"

namespace eigenlift::detail::dense {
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

/// b = a⁻¹ b for each member, from Cholesky or LU factors.
void solve_in_place(Method method, const View& a, const View& auxiliary, const Array& b) {
  LinalgBackend& linalg = b.device().linalg();
  if (method == Method::lu) return linalg.solve_lu(a, auxiliary, b);
  linalg.solve_triangular(a, Triangle::lower, Diagonal::stored, b);
  linalg.solve_triangular(a.adjoint(), Triangle::upper, Diagonal::stored, b);
}

/// The solution from usable factors, which may have overflowed.
Array solution_from(Device& device, const Factors& factors, const Input& b) {
  if (factors.method == Method::qr) return solve_by_qr(device, factors, b);
  Array x = working_copy(device, {"solve", "B"}, b).require_finite();
  if (!x.empty()) solve_in_place(factors.method, factors.packed, factors.auxiliary, x);
  return x;
}

/// The same for Aᴴ, from LU or QR factors. The latter are of a matrix that is not wide.
Array adjoint_solution_from(Device& device, const Factors& factors, const Input& b) {
  const Array& a = factors.packed;
  Array x = zeros(device, b.type, a.rows, b.cols);
  const Array top = x.showing(x.block(0, 0, a.cols, b.cols));
  load({"solve", "B"}, b, Part::all, top).require_finite();
  if (top.empty()) return x;
  LinalgBackend& linalg = device.linalg();
  if (factors.exponent != 0) device.elementwise().scale(x, -factors.exponent);
  linalg.solve_triangular(a.block(0, 0, a.cols, a.cols).adjoint(), Triangle::lower, Diagonal::stored, top);
  if (factors.method == Method::qr) {
    linalg.apply_q(a, factors.auxiliary, false, x);
    return x;
  }
  linalg.solve_triangular(a.adjoint(), Triangle::upper, Diagonal::unit, x);
  const std::vector<Index> swaps = peek<Index>(device, factors.auxiliary);
  std::vector<Index> sources(swaps.size());
  std::iota(sources.begin(), sources.end(), 0);
  for (std::size_t k = swaps.size(); k-- > 0;) std::swap(sources[k], sources[static_cast<std::size_t>(swaps[k] - 1)]);
  Array permuted = allocate(device, x.type, x.rows, x.cols, "solve: the result");
  device.elementwise().gather(x, poke(device, sources, "the pivots"), permuted);
  return permuted;
}

/// Solves once more for some members of A, each on its own.
void solve_again(Method method, const Input& a, const Input& b, const std::vector<Index>& members,
                 const Array& result) {
  Device& device = result.device();
  const Array matrices = a.whole(device);
  const Array given = allocate(device, b.type, result.rows, result.cols, "a solver's working copy");
  load({"solve", "B"}, b, Part::all, given.showing(given.unstacked(given.rows / a.rows, a.rows))).require_finite();
  for (const Index k : members) {
    const auto columns_of = [&](const Array& stacked) {
      View columns = side_by_side(stacked, a.rows);
      columns = columns.block(0, k, a.rows, columns.cols / a.count);
      columns.col_stride *= a.count;
      return stacked.showing(columns);
    };
    const Factors factors = factorize(device, "solve", method, ArrayInput(matrices.showing(matrices.member(k))));
    if (factors.failure) {
      const auto pivots = peek_widened(device, factors.packed.diagonal());
      const BadPivot zero{k, std::find(pivots.begin(), pivots.end(), 0.0) - pivots.begin()};
      throw NumericalError(describe("solve", method, zero, a.batched));
    }
    copy(device, solution_from(device, factors, ArrayInput(columns_of(given))), columns_of(result));
  }
}

}  // namespace

Array solve(Device& device, Method method, const Input& a, const Input& b) {
  const char* function = method == Method::cholesky ? "solve_spd" : "solve";
  require_square(function, a);
  require_rows(function, a.rows, a.cols, b);
  const Index count = broadcast_count(function, a, b);
  const std::string purpose = message(function, ": the result");
  Array result = allocate(device, a.type, checked_product(count, a.rows, purpose.c_str()), b.cols, purpose.c_str());
  if (result.rows == 0) return result;

  WorkingCopy factors =
      working_copy(device, {function, "A"}, a, method == Method::cholesky ? Part::hermitian : Part::all, a.count);
  factors.require_finite();
  const Array sides = result.showing(result.unstacked(count, a.rows));
  std::optional<SolutionProbe> probe;
  if (method == Method::lu && !sides.empty()) {
    b.write(device, sides, false);  // An entry that is not finite fails the probe, and is named then.
    probe.emplace(factors, side_by_side(result, a.rows));
  } else {
    load({function, "B"}, b, Part::all, sides).require_finite();
  }
  // If one matrix serves every member, they are one wide right-hand side.
  const Array x = a.count == count ? sides : side_by_side(result, a.rows);
  Array swaps;
  const std::optional<BadPivot> bad = factorize_in_place(method, factors, swaps);
  if (bad && !(probe && has_grown(factors, bad->member)))
    throw NumericalError(describe(function, method, *bad, a.batched));
  if (!bad && !x.empty()) solve_in_place(method, factors, swaps, x);

  if (probe) {
    // QR's entries cannot grow. But its roundings would hide a singular member, so after a zero pivot LU goes first.
    std::vector<Index> members = bad ? std::vector<Index>(a.count) : probe->wrong_members(side_by_side(result, a.rows));
    if (members.empty()) return result;
    if (bad) std::iota(members.begin(), members.end(), 0);
    factors = {};
    solve_again(bad ? Method::lu : Method::qr, a, b, members, result);
  }
  finish_result(sides, 0, function, "the solution");
  return result;
}

Array solve(Device& device, const Factors& factors, const Input& b, bool adjoint) {
  const View shown = adjoint ? factors.packed.transposed() : View(factors.packed);
  require_rows("solve", shown.rows, shown.cols, b);
  if (adjoint && shown.rows > shown.cols) require_square("adjoint().solve", ArrayInput(factors.packed));
  require_usable(factors);
  Array x = (adjoint && factors.method != Method::cholesky ? adjoint_solution_from : solution_from)(device, factors, b);
  finish_result(x, 0, "solve", "the solution");
  return x;
}

Array solve(Device& device, const Input& a, Triangle triangle, Diagonal diagonal, const Input& b) {
  require_square("solve", a);
  require_rows("solve", a.rows, a.cols, b);
  Array x = working_copy(device, {"solve", "B"}, b).require_finite();
  if (x.empty()) return x;
  const Array matrix = blas_factor(a.whole(device));
  if (diagonal == Diagonal::stored) require_pivots(device, matrix);
  device.linalg().solve_triangular(matrix, triangle, diagonal, x);

  if (device.elementwise().survey(x, Part::all).non_finite) {  // Only now is it worth reading the triangle for a cause.
    const Array read = zeros(device, a.type, a.rows, a.cols);
    const Index skipped = diagonal == Diagonal::unit ? 1 : 0;
    const auto strict = [&](const View& all) {
      const bool lower = triangle == Triangle::lower;
      return all.block(lower ? skipped : 0, lower ? 0 : skipped, a.rows - skipped, a.rows - skipped);
    };
    copy(device, strict(matrix), strict(read));
    if (a.rows > skipped)
      device.elementwise().keep(strict(read), triangle == Triangle::lower ? Part::lower : Part::upper);
    working_copy(device, {"solve", "A"}, ArrayInput(read)).require_finite();
    finish_result(x, 0, "solve", "the solution");
  }
  return x;
}

Array invert(Device& device, const Factors& factors) {
  require_usable(factors);
  const Array& a = factors.packed;
  Array x = zeros(device, a.type, a.rows, a.rows, true);
  if (factors.method == Method::qr) {
    x = solve_by_qr(device, factors, ArrayInput(x));
  } else if (!x.empty()) {
    solve_in_place(factors.method, a, factors.auxiliary, x);
  }
  finish_result(x, 0, "inverse", "the result");
  return x;
}

}  // namespace eigenlift::detail::dense
