// asum, norm and dot, as reductions of expressions. Those carry their rounding errors along, which BLAS does not.
#include <cmath>
#include <limits>

#include "eigenlift/core/expression.hpp"
#include "eigenlift/core/linalg.hpp"
#include "src/dense/backend.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/placement.hpp"
#include "src/eval/small.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

bool is_empty(const Operand& x) { return x.rows == 0 || x.cols == 0; }

Operand step_on(Op op, const Operand& x) { return operand_of(transform(op, x)); }

std::complex<double> reduced(Reduction reduction, const Operand& x) {
  return widened(x.type, reduce(reduction, x).value);
}

double sum_of_squares(const Operand& x) { return widened(real_type(x.type), squared_sum(x)).real(); }

/// Σ conj(x) y, for matrices of one shape or for a row and a column.
Number sum_of_products(const Operand& x, const Operand& y) {
  if (is_empty(x)) return {};
  if (const auto sum = small_sum(Op::multiply, x, y)) return *sum;
  const Operation operation("dot", [&](Work& work) {
    reducing(x)(work);
    work.read(y);
  });
  const Operand conjugate = transposed(x.rows == y.rows ? transposed(x) : x, true);
  if (x.type != y.type) return reduce(Reduction::sum, operand_of(combine(Op::multiply, conjugate, y))).value;
  // Used at once, so they need no snapshots.
  Device& device = operation.device();
  return reduce(Reduction::sum,
                operand_of(make_step(Op::multiply, x.type, value_of(device, conjugate), value_of(device, y))))
      .value;
}

/// The real and imaginary parts of a stored matrix as one column, if they lie one after another.
std::optional<Array> as_reals(Device& device, const Value& x) {
  if (x.node->op != Op::stored) return std::nullopt;
  const Array stored = resident(device, x);
  if (!stored.contiguous() && !stored.transposed().contiguous()) return std::nullopt;
  const ScalarType real = real_type(stored.type);
  return stored.showing({stored.data, real, stored.bytes() / size_of(real), 1});
}

}  // namespace

double absolute_sum(const Operand& x) {
  if (is_empty(x)) return 0;
  const Operation operation("asum", reducing(x));
  Device& device = operation.device();
  const Value value = value_of(device, x);
  const std::optional<Array> reals = as_reals(device, value);
  if (const auto sum = reals ? device.linalg().asum(*reals) : std::nullopt) return *sum;

  const Operand terms = operand_of(reals ? adopt(*reals) : value);
  if (!is_complex_type(terms.type)) return reduced(Reduction::sum, step_on(Op::abs, terms)).real();
  const auto size = [&](Op part) { return step_on(Op::abs, step_on(part, terms)); };
  return reduced(Reduction::sum, operand_of(combine(Op::add, size(Op::real), size(Op::imag)))).real();
}

double euclidean_norm(const Operand& x) {
  if (is_empty(x)) return 0;
  const Operation operation("norm", reducing(x));
  Device& device = operation.device();
  const Value value = value_of(device, x);
  const std::optional<Array> reals = as_reals(device, value);
  const Operand terms = operand_of(reals ? adopt(*reals) : value);

  // A square that underflows loses less than the smallest normal number, and all of them less than a rounding of this.
  const double smallest = is_single(x.type) ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const double least_safe = static_cast<double>(x.rows * x.cols) * smallest / epsilon_of(x.type);
  const double squares = sum_of_squares(terms);
  if (squares >= least_safe && std::isfinite(squares)) return std::sqrt(squares);

  const bool complex = is_complex_type(terms.type);
  const auto size = [&](Op part) { return step_on(Op::abs, complex ? step_on(part, terms) : terms); };
  const Operand sizes = complex ? operand_of(combine(Op::max, size(Op::real), size(Op::imag))) : size(Op::real);
  const double most = std::isnan(squares) ? squares : reduced(Reduction::max, sizes).real();
  if (most == 0 || !std::isfinite(most)) return most;
  const Operand scale = operand_of(constant(sizes.type, terms.rows, terms.cols, number(sizes.type, most)));
  const auto shares = [&](Op part) { return sum_of_squares(operand_of(combine(Op::divide, size(part), scale))); };
  return most * std::sqrt(shares(Op::real) + (complex ? shares(Op::imag) : 0));
}

std::complex<double> inner_product(const Operand& x, const Operand& y) {
  const bool one_shape = x.rows == y.rows && x.cols == y.cols;
  const bool row_and_column = (x.rows == 1 || x.cols == 1) && x.rows == y.cols && x.cols == y.rows;
  if (!one_shape && !row_and_column)
    throw ShapeError(message("dot: x is ", shape(x), " and y is ", shape(y),
                             ", but they must be vectors of one length or have one shape"));
  return widened(x.type, sum_of_products(x, y));
}

Number conjugate_dot(const Operand& x, const Operand& y) {
  if (std::min(x.rows, x.cols) > 1 || std::min(y.rows, y.cols) > 1 || x.rows * x.cols != y.rows * y.cols)
    throw ShapeError(
        message("dot: x is ", shape(x), " and y is ", shape(y), ", but they must be vectors of one length"));
  return sum_of_products(x, y);
}

}  // namespace eigenlift::detail
