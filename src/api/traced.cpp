#include "src/api/traced.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "eigenlift/core/distance.hpp"
#include "src/api/algebra.hpp"
#include "src/eval/fusion.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

using namespace algebra;

/// With more than one, a window that repeats a coefficient shows. With this many, no step is small enough to be
/// computed at once.
constexpr Index traced_rows = 1021;

void check_function(const char* name, const Value& function) {
  const auto refuse = [&](const auto&... fault) {
    return ArgumentError(message("Metric::custom: the ", name, fault...));
  };
  const std::vector<Value> leaves = lazy_leaves_in(function);
  const auto is_stage = [](const Value& leaf) { return leaf.node->op == Op::stage; };
  if (steps_of(function) > CustomMetric::most_steps || std::any_of(leaves.begin(), leaves.end(), is_stage))
    throw refuse(" has more than ", CustomMetric::most_steps, " steps");
  const std::optional<Stages> stages = stages_of(function);
  if (function.rows() != traced_rows || function.cols() != 1 || !stages || stages->back().types == TypeSet::all)
    throw refuse(" must be a real, coefficient-wise function of its arguments and of scalars");
  if (stages->size() > 1) throw refuse(" nests too deeply; use fewer selects inside one another");
}

/// The derivative of y = op(a, b) with respect to a, or with `second`, to b.
std::optional<Value> slope(Op op, const Value& a, const Value& b, const Value& y, bool second) {
  const auto of = [](Op step, const Value& x) { return apply(step, x); };
  const auto is = [&](Op relation, const Value& left, const Value& right) {
    return as(y.node->type, apply(relation, left, right));
  };
  // clang-format off
  switch (op) {
    case Op::negate:   return filled_like(y, -1);
    case Op::square:
    case Op::abs2:     return 2 * a;
    case Op::abs:      return of(Op::sign, a);
    case Op::sqrt:     return 0.5 / y;
    case Op::rsqrt:    return -0.5 * y / a;
    case Op::exp:      return y;
    case Op::expm1:    return of(Op::exp, a);
    case Op::log:      return 1 / a;
    case Op::log1p:    return 1 / (1 + a);
    case Op::log2:     return M_LOG2E / a;
    case Op::log10:    return M_LOG10E / a;
    case Op::sin:      return of(Op::cos, a);
    case Op::cos:      return -of(Op::sin, a);
    case Op::tan:      return 1 + of(Op::square, y);
    case Op::asin:     return of(Op::rsqrt, (1 - a) * (1 + a));
    case Op::acos:     return -of(Op::rsqrt, (1 - a) * (1 + a));
    case Op::atan:     return 1 / (1 + of(Op::square, a));
    case Op::sinh:     return of(Op::cosh, a);
    case Op::cosh:     return of(Op::sinh, a);
    case Op::tanh:     return 1 / of(Op::square, of(Op::cosh, a));
    case Op::erf:      return M_2_SQRTPI * of(Op::exp, -of(Op::square, a));
    case Op::add:      return filled_like(y, 1);
    case Op::subtract: return filled_like(y, second ? -1 : 1);
    case Op::multiply: return second ? a : b;
    case Op::divide:   return second ? -y / b : 1 / b;
    case Op::pow:      return second ? y * of(Op::log, a) : b * apply(Op::pow, a, b - 1);
    case Op::atan2:    return (second ? -a : b) / (of(Op::square, a) + of(Op::square, b));
    // At a tie each operand takes half, as |a| = max(a, −a) has the slope 0 there.
    case Op::min:      return 0.5 * (second ? is(Op::less, b, a) + is(Op::less_equal, b, a) : is(Op::less, a, b) + is(Op::less_equal, a, b));
    case Op::max:      return slope(Op::min, a, b, y, !second);
    case Op::lgamma:   throw ArgumentError("cdist_gradient: the derivative of lgamma is not offered");
    // These are constant wherever they are continuous, or no step of a real function.
    case Op::sign: case Op::floor: case Op::ceil: case Op::round: case Op::is_finite: case Op::less:
    case Op::less_equal: case Op::equal: case Op::not_equal: case Op::real: case Op::imag: case Op::conjugate:
    case Op::cast: case Op::select: case Op::cube: case Op::reciprocal: case Op::logistic: case Op::is_nan:
    case Op::is_inf: case Op::stored: case Op::constant: case Op::small: case Op::side: case Op::distance:
    case Op::product: case Op::stage: case Op::argument: return std::nullopt;
  }
  // clang-format on
  __builtin_unreachable();
}

/// Whether a step can have a finite value and the slope 0 where its operand's slope is infinite. So it is with an
/// operand that `min` passes over, and in 1 / (1 + exp(x)) once the exponential overflows.
bool levels_off(Op op) {
  constexpr std::array steps{Op::min,   Op::max,  Op::divide, Op::pow,  Op::rsqrt, Op::exp,
                             Op::expm1, Op::tanh, Op::erf,    Op::atan, Op::atan2};
  return std::find(steps.begin(), steps.end(), op) != steps.end();
}

bool is_one(const Value& x) { return x.node->op == Op::constant && widened(x.node->type, x.node->constant) == 1.0; }

}  // namespace

Value placeholder(Index k, ScalarType type) {
  Value argument = make_node(Op::argument, type, traced_rows, 1);
  argument.node->lazy = true;
  argument.node->constant = Number::of(k);
  return argument;
}

std::optional<Stages> stages_of(const Value& function) {
  Fusion::Open open;
  Fusion::leave_open(nullptr, function, open, 1);  // A sum waits below it.
  return open.complete ? std::optional(std::move(open.stages)) : std::nullopt;
}

Value applied(const Value& function, const std::vector<Value>& arguments) {
  const Node& node = *function.node;
  const Value& like = arguments.front();
  const bool is_real = traits_of(node.type).field == Field::real;
  const ScalarType type = is_real ? like.node->type : node.type;
  if (node.op == Op::argument) return arguments.at(node.constant.as<std::size_t>());
  if (node.op == Op::constant)
    return constant(type, like.rows(), like.cols(),
                    is_real ? number(type, widened(node.type, node.constant)) : node.constant);
  const auto operand = [&](int k) { return node.operands[k].node ? applied(node.operands[k], arguments) : Value(); };
  return node.op == Op::cast ? as(type, operand(0)) : make_step(node.op, type, operand(0), operand(1), operand(2));
}

std::optional<Value> derivative(const Value& function, const std::vector<Value>& arguments, Index k) {
  const Node& node = *function.node;
  const Value& like = arguments.front();
  if (node.op == Op::argument && node.constant.as<Index>() == k) return filled_like(like, 1);
  if (traits_of(node.op).arity == 0 || traits_of(node.type).field != Field::real) return std::nullopt;
  const auto inner = [&](int j) { return derivative(node.operands[j], arguments, k); };
  const auto operand = [&](int j) { return node.operands[j].node ? applied(node.operands[j], arguments) : Value(); };
  if (node.op == Op::cast) return inner(0);
  if (node.op == Op::select)
    return where(operand(0), inner(1).value_or(filled_like(like, 0)), inner(2).value_or(filled_like(like, 0)));

  std::optional<Value> sum;
  for (int j = 0; j < traits_of(node.op).arity; ++j) {
    const std::optional<Value> first = inner(j);
    const std::optional<Value> second =
        first ? slope(node.op, operand(0), operand(1), applied(function, arguments), j == 1) : first;
    if (!first || !second) continue;
    const Value part = is_one(*first)        ? *second
                       : is_one(*second)     ? *first
                       : levels_off(node.op) ? zero_where(apply(Op::equal, *second, 0), *second * *first)
                                             : *second * *first;
    sum = sum ? *sum + part : part;
  }
  return sum;
}

std::shared_ptr<const CustomMetric> custom_metric(const Value& term, const Value& finish) {
  const FloatModeScope standard;
  check_function("term", term);
  check_function("finish", finish);
  const auto programs_in = [&](ScalarType type) {
    const std::vector arguments{placeholder(0, type), placeholder(1, type)};
    return CustomMetric::Programs{stages_of(applied(term, arguments)).value().back(),
                                  stages_of(applied(finish, arguments)).value().back()};
  };
  return std::make_shared<const TracedMetric>(
      TracedMetric{{programs_in(ScalarType::float32), programs_in(ScalarType::float64)}, term, finish});
}

std::shared_ptr<const CustomMetric> trace_metric(const std::function<Value(const Value&, const Value&)>& term,
                                                 const std::function<Value(const Value&)>& finish) try {
  const Value each = term(placeholder(0), placeholder(1));
  const Value last = finish(placeholder(0));
  return custom_metric(each, last);
} catch (const ShapeError& error) {
  throw ArgumentError(message("Metric::custom: a function may use only its arguments and scalars; ", error.what()));
}

}  // namespace eigenlift::detail
