// The arithmetic of the metrics. It has no branches and no library calls, so that loops over it vectorize.
#pragma once

#include <cmath>

#include "src/runtime/numbers.hpp"

namespace eigenlift::detail {

EIGENLIFT_HOST_DEVICE float magnitude(float x) { return fabsf(x); }
EIGENLIFT_HOST_DEVICE double magnitude(double x) { return fabs(x); }

/// Adds a b to a sum, in one rounding where the processor can. Every kernel must give a pair the same bits. Left to
/// itself, Clang rounds either of a sum's first two products, and nvcc fuses another product where b can be 1.
template <class T>
EIGENLIFT_HOST_DEVICE void add_product(T& sum, T a, T b) {
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  sum = std::fma(a, b, sum);
#else
  sum += a * b;
#endif
}

/// a b + c d. Left to itself a compiler fuses either product, and may choose differently for each tiling.
template <class T>
EIGENLIFT_HOST_DEVICE T sum_of_products(T a, T b, T c, T d) {
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return std::fma(a, b, c * d);
#else
  return a * b + c * d;
#endif
}

/// a b, rounded: no compiler fuses it with an addition.
template <class T>
EIGENLIFT_HOST_DEVICE T rounded_product(T a, T b) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == 4 ? T(__fmul_rn(float(a), float(b))) : T(__dmul_rn(a, b));
#elif defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return std::fma(a, b, T(0));
#else
  return a * b;
#endif
}

/// Adds `part` to `total`, and leaves in `part` what was lost to rounding, to be added with the next one (Kahan).
template <class T>
EIGENLIFT_HOST_DEVICE void carry(T& total, T& part) {
  const T sum = total + part;
  part = magnitude(sum) <= Format<T>::largest ? part - (sum - total) : T(0);
  total = sum;
}

/// The larger of two magnitudes, or NaN if either is NaN.
template <class T>
EIGENLIFT_HOST_DEVICE T larger_magnitude(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 4) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  // The bits of NaN exceed those of infinity. They are compared unsigned, since a GPU's fabs may keep a NaN's sign.
  using Bits = typename Format<T>::Bits;
  return bit_cast<T>(larger(bit_cast<Bits>(a), bit_cast<Bits>(b)));
}

/// The square root of zero, a normal number or NaN.
EIGENLIFT_HOST_DEVICE float square_root(float x) {
#ifdef __CUDA_ARCH__
  // One Newton step on the hardware's estimate. Without sqrtf's other cases it has no branch, and half the cost.
  float reciprocal = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(fmaxf(x, Format<float>::smallest)));
  const float root = x * reciprocal;
  return fmaf(fmaf(-root, root, x), 0.5F * reciprocal, root);
#else
  return sqrtf(x);
#endif
}
EIGENLIFT_HOST_DEVICE double square_root(double x) { return sqrt(x); }

/// a / b to two roundings, where b and 1 / b are normal numbers.
EIGENLIFT_HOST_DEVICE float rough_quotient(float a, float b) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
  return __fmul_rn(a, b);
#else
  return a / b;
#endif
}
EIGENLIFT_HOST_DEVICE double rough_quotient(double a, double b) { return a / b; }

/// The same to one rounding, so that equal fractions give equal bits. Unlike the operator it has no branch.
EIGENLIFT_HOST_DEVICE float quotient(float a, float b) {
#ifdef __CUDA_ARCH__
  const float reciprocal = rough_quotient(1.0F, b);
  const float estimate = a * reciprocal;
  return fmaf(fmaf(-estimate, b, a), reciprocal, estimate);
#else
  return a / b;
#endif
}
EIGENLIFT_HOST_DEVICE double quotient(double a, double b) { return a / b; }

template <class Bits>
EIGENLIFT_HOST_DEVICE Bits count_ones(Bits bits) {
#ifdef __CUDA_ARCH__
  return sizeof(Bits) == 4 ? __popc(bits) : __popcll(bits);
#elif defined(__AVX512VPOPCNTDQ__)
  return sizeof(Bits) == 4 ? __builtin_popcount(bits) : __builtin_popcountll(bits);
#else
  // The builtin would keep a loop scalar here, so this adds ever wider fields.
  constexpr Bits ones = ~Bits{0};
  bits -= bits >> 1 & ones / 3;
  bits = (bits & ones / 5) + (bits >> 2 & ones / 5);
  bits = (bits + (bits >> 4)) & ones / 17;
  for (unsigned shift = 8; shift < 8 * sizeof(Bits); shift *= 2) bits += bits >> shift;
  return bits & 127;
#endif
}

/// A base-2 logarithm in two parts, which keeps its absolute error near one rounding whatever its size.
template <class T>
struct Logarithm {
  T whole;
  T rest;  ///< Within ±½.
};

/// Of a positive normal number.
template <class T>
EIGENLIFT_HOST_DEVICE Logarithm<T> logarithm(T x) {
  using F = Format<T>;
  using Bits = typename F::Bits;
  // x is 2^whole times a number between √½ and √2.
  const Bits root_half = bit_cast<Bits>(T(0.70710678118654752));
  const Bits shifted = bit_cast<Bits>(x) + (bit_cast<Bits>(T(1)) - root_half);
  const T whole =
      bit_cast<T>(Bits(bit_cast<Bits>(F::rounder) + (shifted >> F::fraction_bits))) - (F::rounder + F::bias);
  const T m = bit_cast<T>(Bits((shifted & ((Bits{1} << F::fraction_bits) - 1)) + root_half));
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) {
    float rest = 0;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(rest) : "f"(m));
    return {whole, rest};
  }
#endif
  // ln m = 2 atanh z, and |z| < 0.172 bounds the first term left out by 4e-8 and 4e-16.
  constexpr int terms = sizeof(T) == 4 ? 4 : 9;
  const T z = (m - 1) / (m + 1);
  T series = 0;
  EIGENLIFT_UNROLL
  for (int k = terms - 1; k >= 0; --k) series = series * (z * z) + T(2 / 0.69314718055994531 / (2 * k + 1));
  return {whole, z * series};
}

/// 2 to an integer power from −bias, which gives 0, to bias + 1, which gives infinity.
template <class T>
EIGENLIFT_HOST_DEVICE T two_to_the_whole(T n) {
  using F = Format<T>;
  return bit_cast<T>(typename F::Bits(bit_cast<typename F::Bits>(n + (F::rounder + F::bias)) << F::fraction_bits));
}

template <class T>
EIGENLIFT_HOST_DEVICE T nearest_whole(T x, T low, T high) {
  return (smaller(larger(x, low), high) + Format<T>::rounder) - Format<T>::rounder;
}

/// A power of two that brings a magnitude, and so its square, into range, exactly.
EIGENLIFT_HOST_DEVICE double scale_to_unit(double size) {
  constexpr double furthest = 1000;
  return two_to_the_whole(nearest_whole(-logarithm(size).whole, -furthest, furthest));
}

/// 2^x. It may flush to zero below the normal numbers, and reach infinity half a binade early.
template <class T>
EIGENLIFT_HOST_DEVICE T two_to_the(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
#endif
  constexpr T low = -Format<T>::bias;
  constexpr T high = Format<T>::bias + 1;
  const T whole = nearest_whole(x, low, high);
  // Taylor's series, where |y| < 0.347 bounds the first term left out by 2e-7 and 7e-15.
  constexpr int degree = sizeof(T) == 4 ? 6 : 11;
  const T y = (smaller(larger(x, low), high) - whole) * T(0.69314718055994531);
  double coefficient = sizeof(T) == 4 ? 1 / 720.0 : 1 / 39916800.0;
  T series = T(coefficient);
  EIGENLIFT_UNROLL
  for (int k = degree; k > 0; --k) {
    coefficient *= k;
    series = series * y + T(coefficient);
  }
  return series * two_to_the_whole(whole);
}

/// Raises to a fixed power, with an error that does not grow with the size of the argument as that of `pow` does
/// when its exponent has been rounded.
template <class T>
class Power {
 public:
  explicit Power(double exponent) {
    constexpr int kept_bits = Format<T>::fraction_bits - 11;  // A logarithm's whole part has at most 11.
    const int scale = kept_bits - std::ilogb(exponent);
    high_ = T(std::ldexp(std::trunc(std::ldexp(exponent, scale)), -scale));
    low_ = T(exponent - double{high_});
  }

  /// Of zero, a normal number or NaN.
  EIGENLIFT_HOST_DEVICE T operator()(T x) const {
    const Logarithm<T> log = logarithm(x);
    const T exact = log.whole * high_;
    const T rest = sum_of_products(log.rest, high_ + low_, log.whole, low_);
    const T whole = nearest_whole(exact + rest, T(1 - Format<T>::bias), T(Format<T>::bias));
    const T result = two_to_the((exact - whole) + rest) * two_to_the_whole(whole);
    return x > 0 ? result : x;
  }

 private:
  T high_;
  T low_;
};

}  // namespace eigenlift::detail
