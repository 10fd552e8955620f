// Arithmetic on values, for the library's own formulas.
#pragma once

#include "eigenlift/core/expression.hpp"
#include "src/graph/node.hpp"
#include "src/ops/arrays.hpp"

namespace eigenlift::detail::algebra {

inline Value filled_like(const Value& x, double scalar) {
  return constant(x.node->type, x.rows(), x.cols(), number(x.node->type, scalar));
}

inline Value apply(Op op, const Value& x) { return transform(op, operand_of(x)); }
inline Value apply(Op op, const Value& a, const Value& b) { return combine(op, operand_of(a), operand_of(b)); }
inline Value apply(Op op, const Value& a, double b) { return apply(op, a, filled_like(a, b)); }
inline Value apply(Op op, double a, const Value& b) { return apply(op, filled_like(b, a), b); }

inline Value as(ScalarType type, const Value& x) { return convert(type, operand_of(x)); }
inline Value where(const Value& condition, const Value& then, const Value& otherwise) {
  return choose(operand_of(condition), operand_of(then), operand_of(otherwise));
}
inline Value zero_where(const Value& condition, const Value& x) { return where(condition, filled_like(x, 0), x); }

/// A column as each of so many columns, or a row as each of so many rows.
inline Value across(const Value& column, Index cols) {
  return broadcast(operand_of(column), Each::column, column.rows(), cols);
}
inline Value down(const Value& row, Index rows) { return broadcast(operand_of(row), Each::row, rows, row.cols()); }

inline Value sum_each(Each each, const Value& x) { return reduce_each(each, Reduction::sum, operand_of(x)); }
inline Value stored(const Value& x) { return store(operand_of(x)); }

inline Value operator-(const Value& x) { return apply(Op::negate, x); }

#define EIGENLIFT_OPERATOR(symbol, op)                                                     \
  inline Value operator symbol(const Value& a, const Value& b) { return apply(op, a, b); } \
  inline Value operator symbol(const Value& a, double b) { return apply(op, a, b); }       \
  inline Value operator symbol(double a, const Value& b) { return apply(op, a, b); }
EIGENLIFT_OPERATOR(+, Op::add)
EIGENLIFT_OPERATOR(-, Op::subtract)
EIGENLIFT_OPERATOR(*, Op::multiply)
EIGENLIFT_OPERATOR(/, Op::divide)
#undef EIGENLIFT_OPERATOR

}  // namespace eigenlift::detail::algebra
