// What the operations compute, for both back ends. A complex type is the back end's own.
#pragma once

#include <cmath>
#include <cstdint>

#include "eigenlift/core/operations.hpp"
#include "src/ops/exponential.hpp"
#include "src/runtime/portable.hpp"

// See OpTraits::Cost. A CPU inlines every step, so that its loops vectorize.
#ifdef __CUDACC__
#define EIGENLIFT_OUT_OF_LINE inline __host__ __device__ __noinline__
#else
#define EIGENLIFT_OUT_OF_LINE EIGENLIFT_HOST_DEVICE
#endif

namespace eigenlift::detail {

template <class T>
inline constexpr bool has_parts = !std::is_arithmetic_v<T>;

/// One coefficient of an operation. One with a single operand ignores b.
template <Op op, class T>
EIGENLIFT_HOST_DEVICE auto formula(T a, T b);

/// The functions that the table of operations names.
namespace formulas {

using elementary::exp, elementary::log;
using std::cos, std::sin, std::sqrt, std::tanh;

/// A real scalar reaches a complex program with a zero imaginary part, which must not meet an infinity.
template <class T>
EIGENLIFT_HOST_DEVICE T times(T a, T b) {
  if constexpr (has_parts<T>) {
    if (b.imag() == 0) return a * b.real();
    if (a.imag() == 0) return b * a.real();
  }
  return a * b;
}

EIGENLIFT_OUT_OF_LINE double hypotenuse(double a, double b) { return std::hypot(a, b); }

// clang-format off
template <class T>
EIGENLIFT_HOST_DEVICE T quotient(T a, T b) {
  if constexpr (has_parts<T>) return b.imag() == 0 ? T(a.real() / b.real(), a.imag() / b.real()) : a / b;
  // A CPU would end the process on these divisors.
  else if constexpr (std::is_integral_v<T>) return b == 0 ? 0 : b == -1 ? T(0 - std::uint64_t(a)) : a / b;
  else return a / b;
}

template <class T>
EIGENLIFT_HOST_DEVICE auto absolute(T a) {
  if constexpr (has_parts<T>) return static_cast<typename T::value_type>(hypotenuse(a.real(), a.imag()));
  else return a <= 0 ? 0 - a : a;
}

template <class T>
EIGENLIFT_HOST_DEVICE auto squared_magnitude(T a) {
  if constexpr (has_parts<T>) return a.real() * a.real() + a.imag() * a.imag();
  else return a * a;
}

template <class T>
EIGENLIFT_HOST_DEVICE T reciprocal_root(T a) { return formula<Op::divide>(T(1), formula<Op::sqrt>(a, a)); }

template <class T>
EIGENLIFT_HOST_DEVICE T power(T a, T b) {
  if constexpr (!has_parts<T>) return std::pow(a, b);
  else if (b == T(0)) return 1;
  else return a == T(0) && b.real() > 0 ? T(0) : formula<Op::exp>(times(formula<Op::log>(a, a), b), b);
}
// clang-format on

/// NaN stays.
template <class T>
EIGENLIFT_HOST_DEVICE T sign_of(T a) {
  return a > 0 ? T(1) : a < 0 ? T(-1) : a + T(0);
}

/// The C library's `lgamma` writes to a global variable.
template <class T>
EIGENLIFT_HOST_DEVICE T log_gamma(T a) {
#ifdef __CUDA_ARCH__
  return std::lgamma(a);
#else
  int sign = 0;
  return static_cast<T>(lgamma_r(a, &sign));
#endif
}

template <class T>
EIGENLIFT_HOST_DEVICE T log_one_plus(T a) {
  if constexpr (has_parts<T>) {
    const T sum = a + 1.0;  // The quotient makes up for the rounding of this.
    if (sum == T(1)) return a;
    const T logarithm = formula<Op::log>(sum, sum);
    return is_finite(logarithm) ? logarithm * formula<Op::divide>(a, sum - 1.0) : logarithm;
  } else {
    return std::log1p(a);
  }
}

template <Op op, class T>
EIGENLIFT_HOST_DEVICE auto inlined([[maybe_unused]] T a, [[maybe_unused]] T b) {
#define EIGENLIFT_ROW(name, arity, takes, gives, cost, expression) \
  if constexpr (op == Op::name)                                    \
    return (expression);                                           \
  else
  EIGENLIFT_OPERATIONS(EIGENLIFT_ROW) static_assert(sizeof(T) == 0, "the table has no such row");
#undef EIGENLIFT_ROW
}

template <Op op, class T>
EIGENLIFT_OUT_OF_LINE T called(T a, T b) {
  return inlined<op>(a, b);
}

/// A complex float goes through double, which halves the code for steps that are seldom the bottleneck.
template <Op op, template <class> class Complex, class Real>
EIGENLIFT_HOST_DEVICE Complex<Real> called_in_double(Complex<Real> a, Complex<Real> b) {
  return Complex<Real>(called<op>(Complex<double>(a), Complex<double>(b)));
}

}  // namespace formulas

template <Op op>
inline constexpr OpTraits op_traits = traits_of(op);

template <Op op, class T>
EIGENLIFT_HOST_DEVICE auto formula(T a, T b) {
  constexpr OpTraits::Cost cost = op_traits<op>.cost;
  if constexpr (cost == OpTraits::Cost::low || (cost == OpTraits::Cost::moderate && std::is_floating_point_v<T>)) {
    return formulas::inlined<op>(a, b);
  } else if constexpr (has_parts<T>) {
    return formulas::called_in_double<op>(a, b);
  } else {
    return formulas::called<op>(a, b);
  }
}

/// Op::cast. A number beyond Index gives its nearest end and NaN gives 0, where C++ leaves both open.
template <class To, class From>
EIGENLIFT_HOST_DEVICE To converted(From x) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr From end = 0x1p63;
    return x >= end ? INT64_MAX : x > -end ? static_cast<To>(x) : x < 0 ? INT64_MIN : 0;
  } else if constexpr (has_parts<To> && !has_parts<From>) {
    return To(static_cast<typename To::value_type>(x));
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace eigenlift::detail
