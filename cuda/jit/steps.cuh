// What the source of a program calls.
#pragma once

#include "src/ops/interpreter.hpp"

namespace eigenlift::detail::gpu {

/// Those of a program, for one coefficient.
struct Operands {
  const Step* steps;
  Index row;
  Index col;

  template <class T>
  __device__ __forceinline__ T constant(int s, int part = 0) const {
    T value;
    memcpy(&value, steps[s].constant + part * sizeof(T), sizeof(value));
    return value;
  }

  /// A stride that is known to be 0 lets a thread's coefficients share the load.
  template <class T, bool Down, bool Across>
  __device__ __forceinline__ HeldAs<T> memory(int s) const {
    const Step& step = steps[s];
    const T* const data = static_cast<const T*>(step.data);
    __builtin_assume(__isGlobal(data));
    return data[(Down ? row * step.strides.row : 0) + (Across ? col * step.strides.col : 0)];
  }

  __device__ __forceinline__ float side(int s) const {
    const Step& step = steps[s];
    const Index offset = step.offset + row * step.strides.row + col * step.strides.col;
    return offset < 0 ? -1.0F : offset > 0 ? 1.0F : 0.0F;
  }
};

__device__ __forceinline__ float quick_exp(float x) {
  return elementary::power_of_four(x * float(elementary::log4_of_e));
}

/// The hardware flushes subnormal numbers. So x is scaled by 2⁻⁶³ if its exponent's top bit is set, or else by 2⁶⁵.
__device__ __forceinline__ float quick_reciprocal(float x) {
  const float scale = bit_cast<float>((~bit_cast<unsigned>(x) & 0x40000000) | 0x20000000);
  x *= scale;
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x * scale;
}

/// By a reciprocal in two parts.
template <class T>
__device__ __forceinline__ T quick_quotient(T x, T high, T low) {
  return fma(x, high, x * low);
}

/// Each step rounds, as in the interpreter: an addition must not be fused with the product before it.
template <Op op, class T>
__device__ __forceinline__ auto apply_step(T a, T b) {
  if constexpr (std::is_floating_point_v<T> && (op == Op::add || op == Op::subtract)) {
    const T term = op == Op::add ? b : -b;
    if constexpr (sizeof(T) == 4)
      return __fadd_rn(a, term);
    else
      return __dadd_rn(a, term);
  } else if constexpr (std::is_floating_point_v<T> && op == Op::abs) {
    return fabs(a);  // The next step takes it for nothing.
  } else {
    return static_cast<HeldAs<decltype(formula<op>(a, b))>>(formula<op>(a, b));
  }
}

}  // namespace eigenlift::detail::gpu
