// Which pairs a product can vouch for. doc/internals/error-bounds.md derives every number here.
#pragma once

#include <algorithm>
#include <cmath>

#include "src/metrics/arithmetic.hpp"

namespace eigenlift::detail::gpu {

/// A pair is trusted if its squared distance is at least the sum of its two points' floors.
struct Guard {
  double of_all;        ///< The share of the squared distance from the center, if all of that is multiplied.
  double of_remainder;  ///< With directions split off, the share of the squared norm of what is multiplied,
  double of_whole;      ///< and of the squared distance from the center.
  double least;         ///< Keeps underflow out of the sums.
  double most;          ///< A point whose squared norm exceeds this could overflow them.

  EIGENLIFT_HOST_DEVICE bool admits(double whole) const { return whole <= most; }
  EIGENLIFT_HOST_DEVICE double floor(double remainder, double whole, bool split) const {
    if (!admits(whole)) return Format<double>::infinity;
    return (split ? of_remainder * remainder + of_whole * whole : of_all * remainder) + least;
  }

  /// Beyond this, ordinary pairs fail.
  bool useful() const { return of_remainder < 0.75; }
};

/// Bounds on a tier's errors.
struct Errors {
  double product;     ///< Of |x|² + |y|² − 2 x·y, as a share of |x|² + |y|².
  double projection;  ///< Of a point's place, as a share of its distance from the center.
};

/// Of one instruction's sum of 16 products of halves, as a share of the sum of their magnitudes.
inline double truncation_error(bool wide_sums) { return (wide_sums ? 10 : 20) * 0x1p-24; }

inline Errors split_half_errors(Index d, bool wide_sums) {
  constexpr double rounding = 0x1p-24;
  constexpr double halves = 10 * rounding;  // Keeping 22 bits, and dropping low × low.
  constexpr double norms = 7 * rounding;
  const auto additions = static_cast<double>(std::min<Index>(divide_up(d, 32), 32));
  return {halves + 2 * truncation_error(wide_sums) + additions * rounding + norms, rounding};
}

inline Errors full_double_errors(Index d) {
  constexpr double rounding = 0x1p-53;
  return {static_cast<double>(d + d / 64 + 16) * rounding, static_cast<double>(d / 2 + 48) * rounding};
}

/// For results of type T, which are the root of the sum of squares or proportional to it.
template <class T>
Guard guard_for(Errors errors, bool root) {
  constexpr bool single = sizeof(T) == 4;
  const double tolerance = (single ? 1e-5 : 1e-11) * (root ? 2 : 1);
  // The floors add up, so these two shares of the tolerance are never reached together: their sum stays below 0.92.
  const double for_product = 0.8 * tolerance;
  const double for_projection = 0.6 * tolerance;
  const double for_product_alone = 0.92 * tolerance;  // Centering and the last roundings take less than 0.06.
  return {errors.product / for_product_alone, errors.product / for_product,
          8 * std::pow(errors.projection / for_projection, 2), single ? 0x1p-100 : 0x1p-900,
          single ? 0x1p120 : 0x1p1000};
}

}  // namespace eigenlift::detail::gpu
