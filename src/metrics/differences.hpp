// The metrics whose sums of differences cannot overflow or underflow where the distance does not.
#pragma once

#include "src/metrics/protocol.hpp"

namespace eigenlift::detail {

/// Sum of absolute differences.
template <class T>
struct Cityblock : Summed<T> {
  static constexpr bool screened = true;
  static constexpr bool monotone = true;
  static constexpr bool common = true;

  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y) const { sum += magnitude(x - y); }
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const { return distance; }
};

/// Largest absolute difference.
template <class T>
struct Chebyshev : Cityblock<T> {
  EIGENLIFT_HOST_DEVICE void step(T& most, T x, T y) const { most = larger_magnitude(most, magnitude(x - y)); }
  EIGENLIFT_HOST_DEVICE void fold(T& total, T& part) const { total = part; }
};

/// Weight of the coordinates that differ, over a divisor: the whole weight for hamming, and 1 for minkowski(0).
template <class T>
struct Mismatches : Summed<T> {
  static constexpr bool weighted = true;
  WeightsOf<T> weights;
  T divisor;
  T most;  ///< Rounding must not take a share beyond 1.

  Mismatches(const Weights& given, Index d, bool share)
      : weights(given),
        divisor(!share                    ? T(1)
                : given.values == nullptr ? T(d)
                                          : T(given.sum)),
        most(share ? T(1) : Format<T>::infinity) {}
  EIGENLIFT_HOST_DEVICE void step(T& count, T x, T y, T weight) const { count += x != y ? weight : T(0); }
  EIGENLIFT_HOST_DEVICE T finish(T count) const { return smaller(count / divisor, most); }
};

/// The guard of metrics on normalized points. Normalizing fills a point with NaN if it is not valid, and with infinity
/// if it is 0/0.
template <class T>
struct Normalized : Summed<T> {
  static constexpr bool guarded = true;
  T undefined;

  explicit Normalized(double value) : undefined(T(value)) {}
  EIGENLIFT_HOST_DEVICE bool doubtful(T sum, bool /*delicate*/) const {
    return !(magnitude(sum) <= Format<T>::largest);
  }
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const { return x[0] + y[0] > 0 ? undefined : Format<T>::nan; }
};

/// Cosine and correlation, as half the squared distance of normalized points. Unlike 1 − x·y this does not cancel,
/// and is exactly 0 for identical points.
template <class T>
struct Angular : Normalized<T> {
  static constexpr bool screened = true;
  static constexpr bool monotone = true;
  static constexpr bool common = true;

  using Normalized<T>::Normalized;
  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y) const { add_product(sum, x - y, x - y); }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return smaller(sum / 2, T(2)); }
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const {
    if (distance >= 2 || distance >= this->undefined) return Format<T>::infinity;
    return distance < 0 ? distance : 2 * distance + Format<T>::smallest;
  }
};

}  // namespace eigenlift::detail
