// The numeric metrics that divide.
#pragma once

#include "src/metrics/differences.hpp"
#include "src/metrics/formula.hpp"
#include "src/metrics/powers.hpp"

namespace eigenlift::detail {

/// Sum of |x − y| / (|x| + |y|).
template <class T>
struct Canberra : Summed<T> {
  static constexpr bool weighted = true;
  static constexpr bool guarded = true;
  static constexpr bool costly = true;
  WeightsOf<T> weights;
  bool clamped;

  explicit Canberra(const Weights& given) : weights(given), clamped(given.clamped) {}

  /// A power of two leaves the term as it is, and keeps its divisor far from both ends of the range.
  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y, T weight) const {
    const T scale = magnitude(x) + magnitude(y) > 1 ? T(0x1p-64) : T(0x1p64);
    x *= scale;
    y *= scale;
    const T size = larger(Format<T>::smallest, magnitude(x) + magnitude(y));
    add_product(sum, weight, rough_quotient(magnitude(x - y), size));
  }
  EIGENLIFT_HOST_DEVICE bool doubtful(T /*sum*/, bool /*delicate*/) const { return clamped; }
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    return T(exp2(log_of_sum(x.size, [&](Index k) {
      if (x[k] == 0 && y[k] == 0) return -Format<double>::infinity;
      return weights.log(k) + log_of_gap(x[k], y[k]) - log_of_gap(magnitude(x[k]), -magnitude(y[k]));
    })));
  }
};

/// Sum of |x − y| over the sum of |x + y|.
template <class T>
struct BrayCurtis : PowerSum<T> {
  struct State {
    T apart;
    T together;
  };
  static constexpr int chunk = 64;  // The two sums share the error.
  static constexpr bool weighted = true;
  WeightsOf<T> weights;
  T undefined;

  BrayCurtis(const Formula& formula, Index d)
      : PowerSum<T>(1, d, formula.weights), weights(formula.weights), undefined(T(formula.undefined)) {}

  EIGENLIFT_HOST_DEVICE void step(State& sums, T x, T y, T weight) const {
    add_product(sums.apart, weight, magnitude(x - y));
    add_product(sums.together, weight, magnitude(x + y));
  }
  EIGENLIFT_HOST_DEVICE void fold(State& total, State& part) const {
    carry(total.apart, part.apart);
    carry(total.together, part.together);
  }
  EIGENLIFT_HOST_DEVICE T finish(State sums) const {
    return sums.apart + sums.together == 0 ? undefined : sums.apart / sums.together;
  }
  EIGENLIFT_HOST_DEVICE bool doubtful(State sums, bool delicate) const {
    const bool apart = PowerSum<T>::doubtful(sums.apart, delicate);
    const bool together = PowerSum<T>::doubtful(sums.together, delicate);
    return apart | together;
  }
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    const auto log_of_norm = [&](T sign) {
      return log_of_sum(x.size, [&](Index k) { return weights.log(k) + log_of_gap(x[k], sign * y[k]); });
    };
    const double apart = log_of_norm(1);
    const double together = log_of_norm(-1);
    return apart < -Format<double>::largest && apart == together ? undefined : T(exp2(apart - together));
  }
};

/// Of points that sum to 1. With t = |x − y| / (x + y), a coordinate adds ¼ (x + y) h(t) to the divergence, where
/// h(t) = (1 + t) ln(1 + t) + (1 − t) ln(1 − t). Unlike x ln x + y ln y − …, that does not cancel for near points.
template <class T>
struct JensenShannon : Normalized<T> {
  static constexpr bool costly = true;
  static constexpr T ln_2 = T(0.69314718055994531);
  /// √ln 2, rounded down.
  static constexpr T farthest = sizeof(T) == 4 ? T(0x1.aa4498p-1) : T(0x1.aa4499161cd47p-1);
  /// Below this, four terms of the series of h are within a rounding.
  static constexpr T near = sizeof(T) == 4 ? T(0x1p-3) : T(0x1p-7);

  using Normalized<T>::Normalized;

  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y) const {
    const T t = rough_quotient(magnitude(x - y), larger(Format<T>::smallest, x + y));
    const T above = 1 + t;
    const T below = larger(Format<T>::smallest, 1 - t);
    const T square = t * t;
    const T series = square * (1 + square * (T(1.0 / 6) + square * (T(1.0 / 15) + square * T(1.0 / 28))));
    add_product(sum, x + y, t < near ? series : ln_2 * sum_of_products(above, log_2(above), below, log_2(below)));
  }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return smaller(square_root(sum / 4), T{farthest}); }

  static EIGENLIFT_HOST_DEVICE T log_2(T x) {
    const Logarithm<T> log = logarithm(x);
    return log.whole + log.rest;
  }
};

}  // namespace eigenlift::detail
