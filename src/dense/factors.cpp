// The factor objects: making them, and what can be read from them.
#include "src/dense/factors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/dense/probes.hpp"
#include "src/dense/qr.hpp"

namespace eigenlift::detail::dense {
namespace {

/// Factors that are only singular still have a determinant, a Q and an R.
const Array& complete_factors(const Factors& factors) {
  if (!factors.complete) throw NumericalError(factors.failure.get());
  return factors.packed;
}

const Array& square_factors(const Factors& factors) {
  require_square("determinant", ArrayInput(factors.packed));
  return complete_factors(factors);
}

std::shared_ptr<const char> shared_text(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {owner, owner->c_str()};
}

Factors factors_in(const char* function, Method method, const WorkingCopy& work, const Array& auxiliary,
                   std::optional<BadPivot> bad) {
  auto failure = bad ? shared_text(describe(function, method, *bad, false)) : nullptr;
  return {method, work, auxiliary, work.exponent, std::move(failure), !bad || method != Method::cholesky};
}

Factors by_cholesky(const char* function, const WorkingCopy& work) {
  Array unused;
  const std::optional<BadPivot> bad = factorize_in_place(Method::cholesky, work, unused);
  work.device().elementwise().keep(work, Part::lower);
  return factors_in(function, Method::cholesky, work, unused, bad);
}

Factors by_qr(const char* function, const Input& a, WorkingCopy work) {
  work.bring_into_range();
  const Array scales = checked_qr(function, work, 1, [&] { work.reload(a); });
  const auto diagonal = peek_widened(work.device(), work.diagonal());
  const auto zero = std::find(diagonal.begin(), diagonal.end(), 0.0);
  return factors_in(function, Method::qr, work, scales,
                    zero == diagonal.end() ? std::nullopt : std::optional(BadPivot{0, zero - diagonal.begin()}));
}

/// QR takes over if LU is not stable.
Factors by_lu(const char* function, const Input& a, const WorkingCopy& work) {
  const FactorProbe probe(work);
  Array swaps;
  const std::optional<BadPivot> bad = factorize_in_place(Method::lu, work, swaps);
  if (bad ? !has_grown(work, 0) : probe.accepts(work, swaps)) return factors_in(function, Method::lu, work, swaps, bad);
  work.reload(a);
  return by_qr(function, a, work);
}

/// For each pivot, the determinant of the row swap or reflector that came with it.
std::vector<std::complex<double>> phases_of(Device& device, const Factors& factors) {
  std::vector<std::complex<double>> phases;
  if (factors.method == Method::lu) {
    for (const Index row : peek<Index>(device, factors.auxiliary))
      phases.emplace_back(row == static_cast<Index>(phases.size()) + 1 ? 1 : -1);
  } else {
    for (const std::complex<double> tau : peek_widened(device, factors.auxiliary))
      phases.push_back(tau == 0.0 ? 1 : -tau / std::conj(tau));
  }
  return phases;
}

}  // namespace

std::optional<BadPivot> factorize_in_place(Method method, const Array& a, Array& swaps) {
  Device& device = a.device();
  if (method == Method::lu) {
    swaps = allocate(device, ScalarType::index, a.rows, 1, "the pivots", a.count);
    return device.linalg().lu(a, swaps);
  }
  if (const auto bad = device.linalg().cholesky(a)) return bad;
  // Overflow in a matrix that is far from definite leaves NaN on the diagonal, which passes the test for a pivot.
  const auto at = device.elementwise().survey(a.diagonal(), Part::all).non_finite;
  return at ? std::optional(BadPivot{at->member, at->row}) : std::nullopt;
}

bool has_grown(const WorkingCopy& factors, Index member) {
  const View transpose = factors.member(member).transposed();  // U is its lower triangle.
  const Survey survey = factors.device().elementwise().survey(transpose, Part::lower);
  return survey.non_finite || survey.largest / static_cast<double>(transpose.rows + 8) > factors.largest;
}

std::string describe(const char* function, Method method, BadPivot bad, bool batched) {
  const bool definite = method == Method::cholesky;
  return message(function, ": A", of_member(batched, bad.member),
                 definite ? " is not positive definite" : " is singular", ": pivot ", bad.pivot,
                 definite ? " is not positive" : " is zero");
}

Factors factorize(Device& device, const char* function, Method method, const Input& a) {
  if (method != Method::qr) require_square(function, a);
  const WorkingCopy work =
      working_copy(device, {function, "A"}, a, method == Method::cholesky ? Part::hermitian : Part::all);
  if (work.empty() || work.fault)
    return {method, work, {}, 0, work.fault ? shared_text(*work.fault) : nullptr, !work.fault};
  if (method == Method::cholesky) return by_cholesky(function, work);
  return method == Method::lu ? by_lu(function, a, work) : by_qr(function, a, work);
}

void require_usable(const Factors& factors) {
  if (factors.failure) throw NumericalError(factors.failure.get());
}

double log_determinant(Device& device, const Factors& factors) {
  const Array& packed = square_factors(factors);
  double sum = static_cast<double>(factors.exponent * packed.rows) * std::log(2.0);
  for (const std::complex<double> pivot : peek_widened(device, packed.diagonal())) sum += std::log(std::abs(pivot));
  return factors.method == Method::cholesky ? 2 * sum : sum;
}

std::complex<double> determinant(Device& device, const Factors& factors, bool sign_only) {
  const Array& packed = square_factors(factors);
  if (factors.failure) return 0;
  const auto pivots = peek_widened(device, packed.diagonal());
  const auto phases = phases_of(device, factors);

  // The product is kept as a number near 1 and an exponent, so that only the result itself can overflow.
  const auto scaled = [](std::complex<double> z, long power) {
    return std::complex<double>(std::scalbln(z.real(), power), std::scalbln(z.imag(), power));
  };
  long exponent = factors.exponent * packed.rows;
  const auto near_one = [&](std::complex<double> z) {
    const int power = std::ilogb(std::max(std::abs(z.real()), std::abs(z.imag())));
    exponent += power;
    return scaled(z, -power);
  };
  std::complex<double> product = 1;
  for (std::size_t i = 0; i < pivots.size(); ++i) product = near_one(product * phases[i] * near_one(pivots[i]));
  return sign_only ? product / std::abs(product) : scaled(product, exponent);
}

Array orthogonal_factor(Device& device, const Factors& qr) {
  const Array& packed = complete_factors(qr);
  Array q = allocate(device, packed.type, packed.rows, std::min(packed.rows, packed.cols), "matrixQ: the result");
  if (!q.empty()) {
    copy(device, packed.block(0, 0, q.rows, q.cols), q);
    device.linalg().form_q(q, qr.auxiliary);
  }
  return q;
}

Array triangular_factor(Device& device, const Factors& qr) {
  const Array& packed = complete_factors(qr);
  Array r = allocate(device, packed.type, std::min(packed.rows, packed.cols), packed.cols, "matrixR: the result");
  if (!r.empty()) {
    copy(device, packed.block(0, 0, r.rows, r.cols), r);
    device.elementwise().keep(r, Part::upper);
    finish_result(r, qr.exponent, "qr", "R");
  }
  return r;
}

Array multiply_by_q(Device& device, const Factors& qr, Index count, const Input& b, bool adjoint) {
  const Array& packed = complete_factors(qr);
  require_rows("householderQ", packed.rows, packed.rows, b);
  Array x = allocate(device, b.type, b.rows, b.cols, "householderQ: the result");
  b.write(device, x, false);
  if (!x.empty() && count > 0)
    device.linalg().apply_q(packed.block(0, 0, packed.rows, count), qr.auxiliary.block(0, 0, count, 1), adjoint, x);
  return x;
}

}  // namespace eigenlift::detail::dense
