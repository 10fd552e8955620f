// Conjugate gradients. The vectors stay on their side, and each column's scalars are kept on the host in double.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "eigenlift/core/linalg.hpp"
#include "src/api/algebra.hpp"
#include "src/dense/working_copy.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/placement.hpp"

namespace eigenlift::detail {
namespace {

using namespace algebra;

/// One for each column.
using Scalars = std::vector<double>;

Scalars on_host(const Value& row) {
  const Operand wide = operand_of(as(ScalarType::float64, row));
  const Operation operation("solve_cg", reducing(wide));
  Scalars scalars = peek<double>(operation.device(), resident(operation.device(), wide));
  if (!std::all_of(scalars.begin(), scalars.end(), [](double scalar) { return std::isfinite(scalar); }))
    throw NumericalError("solve_cg: A or B has an entry that is not finite, or a product overflows");
  return scalars;
}

Scalars largest_entries(const Value& x) {
  return on_host(reduce_each(Each::column, Reduction::max, operand_of(apply(Op::abs, x))));
}

/// Re Σ conj(a) b.
Scalars dots(const Value& a, const Value& b) {
  const Value terms = Value{a.node, a.window, !a.conjugated} * b;
  return on_host(sum_each(Each::column, is_complex_type(a.node->type) ? apply(Op::real, terms) : terms));
}

/// In each row of a matrix like x.
Value spread_over(const Value& x, const Scalars& scalars) {
  const ScalarType type = real_type(x.node->type);
  if (scalars.size() == 1) return constant(type, x.rows(), 1, number(type, scalars.front()));
  Operand row(ScalarType::float64, 1, x.cols());
  row.host = [&] { return HostArray{{const_cast<double*>(scalars.data()), row.type, 1, row.cols, 1, 1}, nullptr}; };
  return down(convert(type, row), x.rows());
}

class ConjugateGradients {
 public:
  /// Each column of b has a largest entry of 1 or 0, so that squares neither overflow nor underflow.
  ConjugateGradients(Value a, Value b, double tolerance)
      : a_(std::move(a)), b_(std::move(b)), tolerance_(tolerance), x_(stored(filled_like(b_, 0))), r_(b_), p_(b_) {}

  const Value& x() const { return x_; }

  /// The largest of any column.
  double residual() const {
    double largest = 0;
    for (std::size_t j = 0; j < squares_.size(); ++j) largest = std::max(largest, residual_of(j));
    return largest;
  }

  /// A column that has converged stands still.
  void step() {
    const Value q = product(operand_of(a_), operand_of(p_));
    Scalars ratios = dots(p_, q);
    for (std::size_t j = 0; j < ratios.size(); ++j) {
      if (is_active(j) && !(ratios[j] > 0))
        throw NumericalError(message("solve_cg: A is not positive definite: its curvature in a direction of column ", j,
                                     " is ", ratios[j]));
      ratios[j] = is_active(j) ? squares_[j] / ratios[j] : 0;
    }
    const Value lengths = spread_over(p_, ratios);
    x_ = stored(x_ + p_ * lengths);
    r_ = stored(r_ - q * lengths);
    const Scalars before = std::exchange(squares_, dots(r_, r_));
    for (std::size_t j = 0; j < ratios.size(); ++j) ratios[j] = is_active(j) ? squares_[j] / before[j] : 0;
    p_ = stored(r_ + p_ * spread_over(p_, ratios));
  }

  /// From the true residual, from which the running one drifts.
  void restart(Value x) {
    x_ = std::move(x);
    p_ = r_ = stored(b_ - product(operand_of(a_), operand_of(x_)));
    squares_ = dots(r_, r_);
  }

 private:
  double residual_of(std::size_t j) const { return squares_[j] == 0 ? 0 : std::sqrt(squares_[j] / first_squares_[j]); }
  bool is_active(std::size_t j) const { return residual_of(j) > tolerance_; }

  const Value a_;
  const Value b_;
  const double tolerance_;
  const Scalars first_squares_ = dots(b_, b_);
  Scalars squares_ = first_squares_;
  Value x_;
  Value r_;
  Value p_;
};

}  // namespace

Iterated conjugate_gradients(const Operand& a, const Operand& b, const CgOptions& options) {
  constexpr const char* function = "solve_cg";
  dense::require_square(function, Argument(a));
  dense::require_rows(function, a.rows, a.cols, Argument(b));
  if (!(options.tolerance >= 0) || options.max_iterations < 0)
    throw ArgumentError(message(function, ": the tolerance is ", options.tolerance, " and max_iterations is ",
                                options.max_iterations, ", but both must be 0 or more"));
  if (b.rows == 0 || b.cols == 0) return {constant(b.type, b.rows, b.cols, {}), 0, 0, true};
  const double tolerance = options.tolerance > 0 ? options.tolerance : std::sqrt(epsilon_of(a.type));
  const Index most = options.max_iterations > 0 ? options.max_iterations : a.rows;

  const Value matrix = unstored(snapshot(a));
  const Value sides = store(b);
  Scalars scales = largest_entries(sides);
  std::replace(scales.begin(), scales.end(), 0.0, 1.0);
  // Below ε the running residual says nothing, and its square would underflow in the end.
  const double attainable = std::max(tolerance, epsilon_of(a.type));
  ConjugateGradients solver(matrix.node->lazy ? settled(matrix) : stored(matrix),
                            stored(sides / spread_over(sides, scales)), attainable);

  Index iterations = 0;
  double done = 0;
  // A restart that does not halve the residual has met the rounding of A x.
  for (double before = HUGE_VAL; solver.residual() > attainable && solver.residual() < before / 2 && iterations < most;
       solver.restart(solver.x())) {
    before = solver.residual();
    while (solver.residual() > attainable && iterations < most) {
      solver.step();
      const double by_count = static_cast<double>(++iterations) / static_cast<double>(most);
      done = std::max({done, by_count, std::log(solver.residual()) / std::log(attainable)});
      if (options.progress) options.progress(std::min(done, 0.99));
    }
  }
  const Value x = stored(solver.x() * spread_over(sides, scales));
  if (!all_finite(operand_of(x))) throw NumericalError("solve_cg: the solution overflows");
  const Scalars sizes = largest_entries(x);
  const double least = (is_single(a.type) ? FLT_MIN : DBL_MIN) / epsilon_of(a.type);
  if (*std::min_element(sizes.begin(), sizes.end()) < least)  // It may have lost digits to underflow.
    solver.restart(x / spread_over(sides, scales));
  if (options.progress) options.progress(1);
  return {x, iterations, solver.residual(), solver.residual() <= tolerance};
}

}  // namespace eigenlift::detail
