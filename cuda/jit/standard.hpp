// What the kernels' headers use of the standard library. NVRTC has none, so it is given this under each of their names.
#pragma once

#define INT64_MAX 0x7fffffffffffffffL
#define INT64_MIN (-INT64_MAX - 1)
#define __builtin_trap __trap
#define __builtin_unreachable __trap

namespace std {

using ptrdiff_t = long;
using int64_t = long;
using uint32_t = unsigned;
using uint64_t = unsigned long;
enum class byte : unsigned char {};

template <class T>
class complex;

template <class T, T Value>
struct integral_constant {
  static constexpr T value = Value;
};

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class T>
inline constexpr bool is_same_v<T, T> = true;
template <class T>
inline constexpr bool is_floating_point_v = is_same_v<T, float> || is_same_v<T, double>;
template <class T>
inline constexpr bool is_integral_v = is_same_v<T, bool> || is_same_v<T, int> || is_same_v<T, long>;
template <class T>
inline constexpr bool is_arithmetic_v = is_floating_point_v<T> || is_integral_v<T>;

template <bool Condition, class Then, class Otherwise>
struct conditional {
  using type = Then;
};
template <class Then, class Otherwise>
struct conditional<false, Then, Otherwise> {
  using type = Otherwise;
};
template <bool Condition, class Then, class Otherwise>
using conditional_t = typename conditional<Condition, Then, Otherwise>::type;

template <class Unsigned>
using make_signed_t = conditional_t<sizeof(Unsigned) == 4, int, long>;

template <class T>
struct numeric_limits {
  static constexpr int digits = sizeof(T) == 4 ? 24 : 53;
  static constexpr int max_exponent = sizeof(T) == 4 ? 128 : 1024;
  static constexpr T min() { return T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022); }
  static constexpr T max() { return T(sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023); }
  static constexpr T infinity() { return T(__builtin_bit_cast(float, 0x7f800000)); }
  static constexpr T quiet_NaN() { return T(__builtin_bit_cast(float, 0x7fc00000)); }
};

using ::acos, ::asin, ::atan, ::atan2, ::ceil, ::cos, ::cosh, ::erf, ::exp, ::expm1, ::floor, ::fma, ::hypot, ::ilogb,
    ::isnan, ::ldexp, ::lgamma, ::log, ::log10, ::log1p, ::log2, ::memcpy, ::pow, ::round, ::sin, ::sinh, ::sqrt, ::tan,
    ::tanh, ::trunc;

}  // namespace std
