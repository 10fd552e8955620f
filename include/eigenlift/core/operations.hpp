// The table of coefficient-wise operations, and the other kinds of node in an expression.
#pragma once

#include "eigenlift/core/view.hpp"

// An operation is one row. Its formula is an expression of the operands a and b, in terms of src/ops/formulas.hpp.
// Bools are held as 0 and 1, so for them `min` is "and" and `max` is "or". The order of the rows means nothing.
// clang-format off
#define EIGENLIFT_COMMON_OPERATIONS(ROW)                                                           \
  /*  name        arity  takes     gives    cost       formula */                                  \
  ROW(negate,     1,     numbers,  same,    low,       -a)                                         \
  ROW(square,     1,     numbers,  same,    low,       times(a, a))                                \
  ROW(abs,        1,     numbers,  real,    low,       absolute(a))                                \
  ROW(abs2,       1,     numbers,  real,    low,       squared_magnitude(a))                       \
  ROW(sqrt,       1,     floating, same,    moderate,  sqrt(a))                                    \
  ROW(rsqrt,      1,     floating, same,    low,       reciprocal_root(a))                         \
  ROW(exp,        1,     floating, same,    moderate,  exp(a))                                     \
  ROW(log,        1,     floating, same,    high,      log(a))                                     \
  ROW(log1p,      1,     floating, same,    high,      log_one_plus(a))                            \
  ROW(tanh,       1,     floating, same,    high,      tanh(a))                                    \
  ROW(sin,        1,     floating, same,    high,      sin(a))                                     \
  ROW(cos,        1,     floating, same,    high,      cos(a))                                     \
  ROW(sign,       1,     ordered,  same,    low,       sign_of(a))                                 \
  ROW(floor,      1,     real,     same,    low,       std::floor(a))                              \
  ROW(ceil,       1,     real,     same,    low,       std::ceil(a))                               \
  ROW(round,      1,     real,     same,    low,       std::round(a))                              \
  ROW(real,       1,     complex,  real,    low,       a.real())                                   \
  ROW(imag,       1,     complex,  real,    low,       a.imag())                                   \
  ROW(conjugate,  1,     complex,  same,    low,       conjugate_if(true, a))                      \
  ROW(is_finite,  1,     numbers,  boolean, low,       is_finite(a))                               \
  ROW(add,        2,     numbers,  same,    low,       a + b)                                      \
  ROW(subtract,   2,     numbers,  same,    low,       a - b)                                      \
  ROW(multiply,   2,     numbers,  same,    low,       times(a, b))                                \
  ROW(divide,     2,     numbers,  same,    moderate,  quotient(a, b))                             \
  ROW(pow,        2,     floating, same,    high,      power(a, b))                                \
  ROW(min,        2,     ordered,  same,    low,       smaller(a, b))                              \
  ROW(max,        2,     ordered,  same,    low,       larger(a, b))                               \
  ROW(less,       2,     ordered,  boolean, low,       a < b)                                      \
  ROW(less_equal, 2,     ordered,  boolean, low,       a <= b)                                     \
  ROW(equal,      2,     all,      boolean, low,       a == b)                                     \
  ROW(not_equal,  2,     all,      boolean, low,       a != b)

// These share one call that is out of line, so that they add nothing to the code of a GPU's kernels.
#define EIGENLIFT_RARE_OPERATIONS(ROW)                                                             \
  ROW(tan,        1,     real,     same,    high,      std::tan(a))                                \
  ROW(asin,       1,     real,     same,    high,      std::asin(a))                               \
  ROW(acos,       1,     real,     same,    high,      std::acos(a))                               \
  ROW(atan,       1,     real,     same,    high,      std::atan(a))                               \
  ROW(sinh,       1,     real,     same,    high,      std::sinh(a))                               \
  ROW(cosh,       1,     real,     same,    high,      std::cosh(a))                               \
  ROW(expm1,      1,     real,     same,    high,      std::expm1(a))                              \
  ROW(log2,       1,     real,     same,    high,      std::log2(a))                               \
  ROW(log10,      1,     real,     same,    high,      std::log10(a))                              \
  ROW(erf,        1,     real,     same,    high,      std::erf(a))                                \
  ROW(lgamma,     1,     real,     same,    high,      log_gamma(a))                               \
  ROW(atan2,      2,     real,     same,    high,      std::atan2(a, b))

#define EIGENLIFT_OPERATIONS(ROW) EIGENLIFT_COMMON_OPERATIONS(ROW) EIGENLIFT_RARE_OPERATIONS(ROW)
// clang-format on

namespace eigenlift::detail {

enum class Op : unsigned char {
#define EIGENLIFT_ROW(name, ...) name,
  EIGENLIFT_OPERATIONS(EIGENLIFT_ROW)
#undef EIGENLIFT_ROW
  // Steps that change or mix types.
  cast,
  select,
  // `transform` writes these in terms of the table, so no node has them.
  cube,
  reciprocal,
  logistic,
  is_nan,
  is_inf,
  // Leaves.
  stored,
  constant,
  small,     ///< A few coefficients that were computed on the host at once, and lie in the node itself.
  side,      ///< The sign of column − row, as a float.
  distance,  ///< Between the rows of two matrices, computed only where it is used.
  product,
  stage,    ///< Its operand, which is computed ahead for each tile: a thin product, or part of a long lazy chain.
  argument  ///< Of a custom metric's function, while that is traced. It has no values.
};

struct OpTraits {
  enum class Takes { all, numbers, ordered, floating, real, complex };
  enum class Gives { same, real, boolean };
  /// A GPU kernel repeats a step for each coefficient that a thread holds. So it inlines those of low cost, and those
  /// of moderate cost on reals, and calls the others.
  enum class Cost { low, moderate, high };

  int arity;  ///< 0 for a leaf.
  Takes takes = Takes::all;
  Gives gives = Gives::same;
  Cost cost = Cost::low;
};

constexpr OpTraits traits_of(Op op) {
  switch (op) {  // NOLINTBEGIN(bugprone-branch-clone)
#define EIGENLIFT_ROW(name, arity, takes, gives, cost, formula) \
  case Op::name:                                                \
    return {arity, OpTraits::Takes::takes, OpTraits::Gives::gives, OpTraits::Cost::cost};
    EIGENLIFT_OPERATIONS(EIGENLIFT_ROW)
#undef EIGENLIFT_ROW
    // clang-format off
    case Op::cast: return {1};
    case Op::select: return {3};
    case Op::cube: return {1, OpTraits::Takes::numbers};
    case Op::reciprocal: return {1, OpTraits::Takes::numbers};
    case Op::logistic: return {1, OpTraits::Takes::real};
    case Op::is_nan: case Op::is_inf: return {1, OpTraits::Takes::numbers, OpTraits::Gives::boolean};
    case Op::stored: case Op::constant: case Op::small: case Op::side: case Op::distance: case Op::product:
    case Op::stage: case Op::argument: return {0};
      // clang-format on
  }  // NOLINTEND(bugprone-branch-clone)
  __builtin_unreachable();
}

/// Whether a step has a device form for operands of this type.
constexpr bool takes(Op op, ScalarType type) {
  const Field field = traits_of(type).field;
  // clang-format off
  switch (traits_of(op).takes) {
    case OpTraits::Takes::all:      return true;
    case OpTraits::Takes::numbers:  return field != Field::boolean;
    case OpTraits::Takes::ordered:  return field != Field::complex;
    case OpTraits::Takes::floating: return field == Field::real || field == Field::complex;
    case OpTraits::Takes::real:     return field == Field::real;
    case OpTraits::Takes::complex:  return field == Field::complex;
  }
  // clang-format on
  __builtin_unreachable();
}

constexpr bool gives_bool(Op op) { return traits_of(op).gives == OpTraits::Gives::boolean; }
constexpr bool gives_real(Op op) { return traits_of(op).gives == OpTraits::Gives::real; }

constexpr ScalarType result_type(Op op, ScalarType type) {
  return gives_bool(op) ? ScalarType::boolean : gives_real(op) ? real_type(type) : type;
}

enum class Reduction : unsigned char { none, sum, min, max, logsumexp };

/// Whether NaN wins a minimum or maximum, or loses to any number.
enum class Nans : unsigned char { win, lose };

}  // namespace eigenlift::detail
