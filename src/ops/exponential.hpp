// exp and log to about an ulp. A GPU has its own. A CPU's are calls that keep a loop scalar, so it gets these
// branch-free forms.
#pragma once

#include <cmath>

#include "src/runtime/numbers.hpp"

namespace eigenlift::detail::elementary {

constexpr double log4_of_e = 0.7213475204444817;

#ifdef __CUDACC__

using std::exp;
using std::log;

/// To a few roundings. Squaring the hardware's power of two gives subnormal results too.
__device__ inline float power_of_four(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x * x;
}

#else

/// ln 2 in two parts, the first short enough that its multiples are exact.
template <class T>
inline constexpr T ln2_high = T(sizeof(T) == 4 ? 0x1.62e4p-1 : 0x1.62e42feep-1);
template <class T>
inline constexpr T ln2_low = T(sizeof(T) == 4 ? 1.4286068203094173e-6 : 1.9082149292705877e-10);

/// 2ⁿ, given n + rounder.
template <class T, class F = Format<T> >
EIGENLIFT_HOST_DEVICE T power_of_two(T rounded) {
  return bit_cast<T>((bit_cast<typename F::Bits>(rounded) + F::bias) << F::fraction_bits);
}

/// Σ xᵏ / k! from k = First to Last, divided by x to the power of First.
template <int First, int Last, class T>
EIGENLIFT_HOST_DEVICE T exp_series(T x, double coefficient = 1) {
  if constexpr (First == Last) {
    return T(coefficient);
  } else {
    return T(coefficient) + x * exp_series<First + 1, Last>(x, coefficient / (First + 1));
  }
}

/// Σ 2 zᵏ / (2k + 1) from k = First to Last, divided by z to the power of First − 1.
template <int First, int Last, class T>
EIGENLIFT_HOST_DEVICE T atanh_series(T z) {
  if constexpr (First > Last) {
    return 0;
  } else {
    return z * (T(2.0 / (2 * First + 1)) + atanh_series<First + 1, Last>(z));
  }
}

template <class T, class F = Format<T>, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
EIGENLIFT_HOST_DEVICE T exp(T x) {
  constexpr T beyond_range = sizeof(T) == 4 ? 110 : 750;
  x = smaller(larger(x, -beyond_range), beyond_range);  // Both keep a NaN in their first argument.
  const T n = (x * T(1.4426950408889634) + F::rounder) - F::rounder;
  const T rest = (x - n * ln2_high<T>)-n * ln2_low<T>;
  // 2ⁿ comes in two factors, since it need not be a normal number itself.
  const T half = n * T(0.5) + F::rounder;
  const T other_half = (n - (half - F::rounder)) + F::rounder;
  constexpr int terms = sizeof(T) == 4 ? 7 : 13;
  return exp_series<0, terms>(rest) * power_of_two(half) * power_of_two(other_half);
}

template <class T, class F = Format<T>, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
EIGENLIFT_HOST_DEVICE T log(T x) {
  using Bits = typename F::Bits;
  constexpr Bits unit = Bits{1} << F::fraction_bits;
  const bool tiny = x < F::smallest;

  // x = 2ⁿ (1 + f), with 1 + f between √½ and √2.
  const auto root_half = bit_cast<Bits>(T(0.7071067811865476));
  const Bits shifted = bit_cast<Bits>(x * (tiny ? T(unit) : T(1))) - root_half + bit_cast<Bits>(T(1));
  const T biased = bit_cast<T>(shifted / unit + bit_cast<Bits>(F::rounder)) - F::rounder;
  const T n = biased - (tiny ? T(F::bias + F::fraction_bits) : T(F::bias));
  const T f = bit_cast<T>(shifted % unit + root_half) - 1;

  const T s = f / (2 + f);  // log(1 + f) = 2 atanh(s), and 2s = f − s f.
  constexpr int terms = sizeof(T) == 4 ? 4 : 10;
  const T result = n * ln2_high<T> + (f - (s * (f - atanh_series<1, terms>(s * s)) - n * ln2_low<T>));
  const T finite = x < F::infinity ? result : x;
  return x > 0 ? finite : x == 0 ? -F::infinity : F::nan;
}

#endif

/// For an x of at most 0, exp to within a few roundings of 1. It suits the terms of a sum that has a 1 among them.
template <class T>
EIGENLIFT_HOST_DEVICE T rough_exp(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.442695F));
    return x;
  } else
#endif
    return exp(x);
}

}  // namespace eigenlift::detail::elementary
