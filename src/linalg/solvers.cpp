// Square and triangular systems.
#include <cmath>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/linalg/factors.hpp"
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
  const Array sides =
      load({function, "B"}, b, Part::all, result.showing(result.unstacked(count, a.rows))).require_finite();
  Array auxiliary;
  if (const auto failure = factorise_in_place(function, method, factors, a.batched, auxiliary))
    throw NumericalError(*failure);
  if (sides.empty()) return adopt(std::move(result));

  // The factors are all that may overflow unseen: an infinite pivot turns its unknown into zero.
  if (method == Method::lu) finish_result(factors.showing(factors.diagonal()), 0, function, "a pivot");
  if (a.count == count) {
    solve_in_place(method, factors, auxiliary, sides);
  } else {
    // One matrix serves every member. Column j of member k is column k + j count of one wide right-hand side.
    solve_in_place(method, factors, auxiliary,
                   result.showing({result.data, a.type, a.rows, count * b.cols, 1, a.rows}));
  }
  finish_result(sides, 0, function, "the solution");
  return adopt(std::move(result));
}

Value solve_factorised(const Factors& factors, const Operand& b) {
  require_rows("solve", factors.packed.rows(), factors.packed.cols(), b);
  require_usable(factors);
  if (factors.method == Method::qr) return solve_by_qr(factors, b);
  Device& device = current_device();
  Array x = working_copy(device, {"solve", "B"}, b).require_finite();
  if (!x.empty())
    solve_in_place(factors.method, resident(device, factors.packed), resident(device, factors.auxiliary), x);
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
  if (!x.empty()) solve_in_place(factors.method, a, resident(device, factors.auxiliary), x);
  finish_result(x, 0, "inverse", "the result");
  return adopt(std::move(x));
}

Value invert(const Operand& a) { return invert_factorised(factorise_for("inverse", Method::lu, a)); }

}  // namespace eigenlift::detail
