// Coefficients that follow from their positions.
#pragma once

#include <cstdint>

#include "src/ops/formulas.hpp"
#include "src/runtime/numbers.hpp"

namespace eigenlift::detail {

/// Fixed by its arguments. The mixing is SplitMix64's.
EIGENLIFT_HOST_DEVICE std::uint64_t random_bits(Index row, Index col, std::uint64_t seed) {
  std::uint64_t bits = seed;
  for (int round = 0; round < 2; ++round) {
    bits += 0x9e3779b97f4a7c15 * static_cast<std::uint64_t>(1 + (round == 0 ? row : col));
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
  }
  return bits;
}

/// Uniform between −1 and 1 in each part, or over all of an integer's values.
template <class T>
EIGENLIFT_HOST_DEVICE T random_at(Index row, Index col, std::uint64_t seed) {
  if constexpr (has_parts<T>) {
    return T(random_at<typename T::value_type>(row, col, seed), random_at<typename T::value_type>(row, col, ~seed));
  } else if constexpr (std::is_floating_point_v<T>) {
    constexpr int digits = Format<T>::fraction_bits + 1;
    const auto steps = static_cast<typename Format<T>::Bits>(random_bits(row, col, seed) >> (64 - digits));
    return static_cast<T>(steps) * (2 / static_cast<T>(std::uint64_t{1} << digits)) - 1;
  } else {
    return static_cast<T>(random_bits(row, col, seed) >> (std::is_same_v<T, bool> ? 63 : 0));
  }
}

/// Coefficient k of Eigen's LinSpaced. Its ends are exact, and integers keep equal steps.
template <class T>
EIGENLIFT_HOST_DEVICE T spaced_at(Index k, Index size, T low, T high) {
  if (size == 1) return high;
  if constexpr (std::is_integral_v<T>) {
    const Index span = Index{high} - Index{low};
    const Index values = formulas::absolute(span) + 1;
    if (values >= size) return static_cast<T>(low + k * (span / (size - 1)));
    return static_cast<T>(low + k / (((high >= low ? size : -size) + span) / values));
  } else {
    using Real = decltype(formulas::absolute(low));
    if (k == 0 || k == size - 1) return k == 0 ? low : high;
    const T step = (high - low) / static_cast<Real>(size - 1);
    return formulas::absolute(high) < formulas::absolute(low) ? high - static_cast<Real>(size - 1 - k) * step
                                                              : low + static_cast<Real>(k) * step;
  }
}

}  // namespace eigenlift::detail
