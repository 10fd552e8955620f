// Means, which are finite even where their sums are not.
#include <cmath>
#include <complex>

#include "eigenlift/core/expression.hpp"
#include "src/eval/evaluate.hpp"

namespace eigenlift::detail {
namespace {

/// A power of two above `count`. So many finite terms have a finite sum once they are divided by it. That is exact but
/// for terms near the least normal number, which are far below the rounding of a sum that overflowed.
double headroom(Index count) { return std::ldexp(2.0, std::ilogb(static_cast<double>(count))); }

Operand divided(const Operand& x, double divisor) {
  const Value divisors = constant(x.type, x.rows, x.cols, number(x.type, divisor));
  return operand_of(combine(Op::divide, x, operand_of(divisors)));
}

}  // namespace

Number mean_of(const Operand& x) {
  const Index count = x.rows * x.cols;
  const auto sum = [&](const Operand& terms) { return widened(x.type, reduce(Reduction::sum, terms).value); };
  const auto mean = [&](std::complex<double> total, double divisor) { return number(x.type, total / divisor); };
  const std::complex<double> total = sum(x);
  if (std::isfinite(total.real()) && std::isfinite(total.imag())) return mean(total, static_cast<double>(count));
  return mean(sum(divided(x, headroom(count))), static_cast<double>(count) / headroom(count));
}

Value mean_of_each(Each each, const Operand& x) {
  const Index count = each == Each::row ? x.cols : x.rows;
  const auto sums = [&](const Operand& terms) { return operand_of(reduce_each(each, Reduction::sum, terms)); };
  const Operand totals = sums(x);
  const Operand means = divided(totals, static_cast<double>(count));
  if (count < 2 || all_finite(totals)) return snapshot(means);
  const Operand rescaled = divided(sums(divided(x, headroom(count))), static_cast<double>(count) / headroom(count));
  return choose(operand_of(transform(Op::is_finite, totals)), means, rescaled);
}

}  // namespace eigenlift::detail
