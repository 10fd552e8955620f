// The factor objects: making them, and what can be read from them.
#include "src/linalg/factors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

const char* name_of(Method method) { return method == Method::cholesky ? "llt" : method == Method::lu ? "lu" : "qr"; }

/// Factors that are only singular still have a determinant, a Q and an R.
Array complete_factors(const Factors& factors) {
  if (!factors.complete) throw NumericalError(factors.failure);
  return resident(current_device(), factors.packed);
}

}  // namespace

std::optional<std::string> factorise_in_place(const char* function, Method method, const Array& a, bool batched,
                                              Array& auxiliary) {
  Device& device = a.device();
  std::optional<BadPivot> bad;
  if (method == Method::cholesky) {
    bad = device.linalg().cholesky(a);
    // Overflow in a matrix that is far from definite leaves NaN on the diagonal, which passes the test for a pivot.
    if (const auto at = bad ? std::nullopt : device.elementwise().survey(a.diagonal(), Part::all).non_finite)
      bad = BadPivot{at->member, at->row};
    if (!bad) return std::nullopt;
    return message(function, ": A", of_member(batched, bad->member), " is not positive definite: pivot ", bad->pivot,
                   " is not positive");
  }
  if (method == Method::lu) {
    auxiliary = allocate(device, ScalarType::index, a.rows, 1, "the pivots", a.count);
    bad = device.linalg().lu(a, auxiliary);
  } else {
    auxiliary = allocate(device, a.type, std::min(a.rows, a.cols), 1, "the reflectors' scales");
    device.linalg().qr(a, auxiliary);
    const auto diagonal = peek_widened(device, a.diagonal());
    const auto zero = std::find(diagonal.begin(), diagonal.end(), 0.0);
    if (zero != diagonal.end()) bad = BadPivot{0, zero - diagonal.begin()};
  }
  if (!bad) return std::nullopt;
  return message(function, ": A", of_member(batched, bad->member), " is singular: pivot ", bad->pivot, " is zero");
}

Factors factorise(Method method, const Operand& a) { return factorise_for(name_of(method), method, a); }

Factors factorise_for(const char* function, Method method, const Operand& a) {
  if (method != Method::qr) require_square(function, a);
  Factors factors{method, make_node(Op::stored, a.type, a.rows, a.cols), make_node(Op::stored, a.type, 0, 1), 0, {}};
  if (a.rows == 0 || a.cols == 0) return factors;

  Device& device = current_device();
  WorkingCopy work = working_copy(device, {function, "A"}, a, method == Method::cholesky ? Part::hermitian : Part::all);
  Array auxiliary;
  if (work.fault) {
    factors.failure = *work.fault;
    factors.complete = false;
  } else {
    if (method == Method::qr) work.bring_into_range();
    factors.failure = factorise_in_place(function, method, work, false, auxiliary).value_or("");
    factors.complete = factors.failure.empty() || method != Method::cholesky;
  }
  if (method == Method::cholesky) device.elementwise().keep(work, Part::lower);
  if (method == Method::lu && factors.complete && device.elementwise().survey(work.diagonal(), Part::all).non_finite) {
    factors.failure = message(function, ": the factors of A overflow");
    factors.complete = false;
  }
  factors.exponent = work.exponent;
  factors.packed = adopt(work);
  factors.auxiliary = adopt(auxiliary);
  return factors;
}

void require_usable(const Factors& factors) {
  if (!factors.failure.empty()) throw NumericalError(factors.failure);
}

Array identity(Device& device, ScalarType type, Index rows, Index cols) {
  Array result = allocate(device, type, rows, cols, "an identity matrix");
  fill(device, result, {});
  fill(device, result.diagonal(), number(type, 1));
  return result;
}

Value cholesky_factor(const Factors& factors) {
  require_usable(factors);
  return factors.packed;
}

double cholesky_log_determinant(const Factors& factors) {
  const Array packed = complete_factors(factors);
  double sum = 0;
  for (const std::complex<double> pivot : peek_widened(current_device(), packed.diagonal()))
    sum += std::log(pivot.real());
  return 2 * sum;
}

std::complex<double> lu_determinant(const Factors& factors) {
  const Array packed = complete_factors(factors);
  if (!factors.failure.empty()) return 0;
  const auto pivots = peek_widened(current_device(), packed.diagonal());
  const auto swaps = peek<Index>(current_device(), resident(current_device(), factors.auxiliary));

  // The product is kept as a number near 1 and an exponent, so that only the result itself can overflow.
  const auto scaled = [](std::complex<double> z, long power) {
    return std::complex<double>(std::scalbln(z.real(), power), std::scalbln(z.imag(), power));
  };
  long exponent = 0;
  const auto near_one = [&](std::complex<double> z) {
    const int power = std::ilogb(std::max(std::abs(z.real()), std::abs(z.imag())));
    exponent += power;
    return scaled(z, -power);
  };
  std::complex<double> product = 1;
  for (std::size_t i = 0; i < pivots.size(); ++i) {
    const bool swapped = swaps[i] != static_cast<Index>(i) + 1;
    product = near_one(product * near_one(swapped ? -pivots[i] : pivots[i]));
  }
  return scaled(product, exponent);
}

Value qr_orthogonal(const Factors& factors) {
  const Array packed = complete_factors(factors);
  Device& device = current_device();
  Array q = allocate(device, packed.type, packed.rows, std::min(packed.rows, packed.cols), "matrixQ: the result");
  if (!q.empty()) {
    copy(device, packed.block(0, 0, q.rows, q.cols), q);
    device.linalg().form_q(q, resident(device, factors.auxiliary));
  }
  return adopt(std::move(q));
}

Value qr_triangular(const Factors& factors) {
  const Array packed = complete_factors(factors);
  Device& device = current_device();
  Array r = allocate(device, packed.type, std::min(packed.rows, packed.cols), packed.cols, "matrixR: the result");
  if (!r.empty()) {
    copy(device, packed.block(0, 0, r.rows, r.cols), r);
    device.elementwise().keep(r, Part::upper);
    finish_result(r, factors.exponent, "qr", "R");
  }
  return adopt(std::move(r));
}

}  // namespace eigenlift::detail
