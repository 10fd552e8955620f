// The metrics that sum powers of differences.
#pragma once

#include "src/metrics/protocol.hpp"

namespace eigenlift::detail {

/// log₂|a − b|, even where the difference overflows.
EIGENLIFT_HOST_DEVICE double log_of_gap(double a, double b) {
  const bool fits = magnitude(a - b) <= Format<double>::largest;
  return log2(magnitude(fits ? a - b : a / 2 - b / 2)) + (fits ? 0 : 1);
}

/// log₂ of the sum of 2 to the `log_of_term(k)`, for k below d. Nothing in it can overflow or underflow.
template <class Term>
EIGENLIFT_HOST_DEVICE double log_of_sum(Index d, Term log_of_term) {
  double most = -Format<double>::infinity;
  EIGENLIFT_ROLLED
  for (Index k = 0; k < d && !std::isnan(most); ++k) most = larger(log_of_term(k), most);
  if (!(magnitude(most) <= Format<double>::largest)) return most;
  double sum = 0;
  double part = 0;
  EIGENLIFT_ROLLED
  for (Index k = 0; k < d; ++k) {
    part += exp2(log_of_term(k) - most);
    carry(sum, part);
  }
  return most + log2(sum);
}

/// The guard of every sum of p-th powers, which can overflow or underflow where the distance itself does not.
template <class T>
struct PowerSum : Summed<T> {
  static constexpr bool guarded = true;
  double p;
  T least_sum;  ///< A sum of at least this has lost no more than a rounding to underflow.
  /// Coordinates that are zero or at least this give a sum of 0 or at least `least_sum`. So a pair's bits are the same
  /// whether or not another point makes its tile delicate.
  T least_coordinate;

  PowerSum(double power, Index d, const Weights& weights = {}) : p(power) {
    constexpr int digits = Format<T>::fraction_bits + 1;
    const double log = 1 - Format<T>::bias + digits + log2(static_cast<double>(d)) + larger(weights.greatest_log, 0.0);
    least_sum = T(exp2(log));
    least_coordinate = T(exp2((log + 1 - smaller(weights.least_log, 0.0)) / p + digits));
    if (weights.clamped) doubt_everything();
  }
  void doubt_everything() { least_coordinate = least_sum = Format<T>::infinity; }

  EIGENLIFT_HOST_DEVICE bool delicate(T x) const { return (x != 0) & (magnitude(x) < least_coordinate); }
  EIGENLIFT_HOST_DEVICE bool doubtful(T sum, bool delicate) const {
    return (sum > Format<T>::largest) | (sum < (delicate ? least_sum : T(0)));
  }
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const { return T(scaled_norm(x, y)); }

  /// A ceiling for a distance that is this root of the sum. Its margin is ten times the error that is promised.
  EIGENLIFT_HOST_DEVICE T loose_ceiling(T distance, double root) const {
    constexpr double margin = 1 + 1e-4;
    const double most = (double{distance} + Format<T>::smallest) * margin;
    const double sum = (root == 1 ? most : root == 2 ? most * most : pow(most, root)) * margin;
    return sum > Format<T>::largest / 2 ? Format<T>::infinity : larger(T(sum), 2 * least_sum);
  }

  /// log₂ of the weighted sum.
  EIGENLIFT_HOST_DEVICE double weighted_log(Point<T> x, Point<T> y, WeightsOf<T> weights) const {
    return log_of_sum(x.size, [&](Index k) { return weights.log(k) + p * log_of_gap(x[k], y[k]); });
  }

  /// The p-norm of x − y in double, from the ratios to its largest coordinate. With `Squares`, p is 2.
  template <bool Squares = false>
  EIGENLIFT_HOST_DEVICE double scaled_norm(Point<T> x, Point<T> y) const {
    const auto difference = [&](Index k) { return magnitude(double{x[k]} - double{y[k]}); };
    double most = 0;
    EIGENLIFT_ROLLED
    for (Index k = 0; k < x.size; ++k) most = larger_magnitude(most, difference(k));
    if (!(most > 0 && most <= Format<double>::largest)) return most;
    // A ratio can underflow and still count when p is small, so the general case takes logarithms first.
    const double log_most = log2(most);
    double sum = 0;
    double part = 0;
    EIGENLIFT_ROLLED
    for (Index k = 0; k < x.size; ++k) {
      const double ratio = difference(k) / most;
      part += Squares ? ratio * ratio : exp2(p * (log2(difference(k)) - log_most));
      carry(sum, part);
    }
    if (Squares) return most * sqrt(sum);
    const double half = exp2(log2(sum) / p / 2);  // The whole root may overflow where the product does not.
    return half < 1e150 ? most * (half * half) : most * half * half;
  }
};

template <class T>
struct SquaredEuclidean : PowerSum<T> {
  static constexpr bool screened = true;
  static constexpr bool monotone = true;
  static constexpr bool common = true;

  explicit SquaredEuclidean(Index d) : PowerSum<T>(2, d) {}
  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y) const { add_product(sum, x - y, x - y); }
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    const double norm = this->template scaled_norm<true>(x, y);
    return T(norm * norm);
  }
  /// A sum near either end of the range may be redone, and so come out on the other side of the distance.
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const {
    if (distance > Format<T>::largest / 2) return Format<T>::infinity;
    return distance < 0 ? distance : larger(distance, this->least_sum);
  }
};

template <class T>
struct Euclidean : SquaredEuclidean<T> {
  using SquaredEuclidean<T>::SquaredEuclidean;
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const { return T(this->template scaled_norm<true>(x, y)); }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return square_root(sum); }
  /// A root rounds to at most r if its square is at most r times the number after r (Tuckerman).
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const {
    const T next = bit_cast<T>(typename Format<T>::Bits(bit_cast<typename Format<T>::Bits>(distance) + 1));
    return SquaredEuclidean<T>::ceiling(distance < 0 ? distance : distance * next);
  }
};

/// Cityblock, euclidean or its square with weights, and so seuclidean.
template <class T>
struct WeightedNorm : PowerSum<T> {
  static constexpr bool weighted = true;
  static constexpr bool monotone = true;
  WeightsOf<T> weights;
  bool squares;
  bool root;

  WeightedNorm(const Weights& given, Index d, double power, bool rooted)
      : PowerSum<T>(power, d, given), weights(given), squares(power == 2), root(rooted && squares) {}

  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y, T weight) const {
    const T difference = magnitude(x - y);
    add_product(sum, difference, difference * (squares ? weight : T(0)) + (squares ? T(0) : weight));
  }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return root ? square_root(sum) : sum; }
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const { return this->loose_ceiling(distance, root ? 2 : 1); }
  EIGENLIFT_HOST_DEVICE bool doubtful(T sum, bool delicate) const {
    const bool undefined = std::isnan(sum);  // An infinite difference times zero.
    return PowerSum<T>::doubtful(sum, delicate) | undefined;
  }
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    return T(exp2(this->weighted_log(x, y, weights) / (root ? 2 : 1)));
  }
};

/// Minkowski with p = 3 or 4, where a power is one more multiplication.
template <class T, int P>
struct WholeMinkowski : PowerSum<T> {
  static constexpr bool monotone = true;
  Power<T> root{1.0 / P};

  explicit WholeMinkowski(Index d) : PowerSum<T>(P, d) {}
  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y) const {
    const T square = (x - y) * (x - y);
    add_product(sum, square, P == 3 ? magnitude(x - y) : square);
  }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return root(sum); }
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const { return this->loose_ceiling(distance, P); }
};

/// Minkowski with any other finite p > 0.
template <class T>
struct Minkowski : PowerSum<T> {
  /// A power's own error, up to 3.2e-6 in float, leaves room for fewer roundings.
  static constexpr int chunk = 32;
  static constexpr bool weighted = true;
  static constexpr bool monotone = true;
  static constexpr bool costly = true;
  /// Below this the root magnifies the error of a sum too much, and every pair is redone.
  static constexpr double least_fast_p = 1e-3;
  WeightsOf<T> weights;
  T exponent;
  Power<T> root;

  /// The root undoes the rounded exponent. The norm depends on p so weakly that the rounding is harmless.
  Minkowski(const Weights& given, Index d, double power)
      : PowerSum<T>(power, d, given),
        weights(given),
        exponent(T(larger(power, least_fast_p))),
        root(1 / double{exponent}) {
    if (power < least_fast_p) this->doubt_everything();
  }

  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y, T weight) const {
    const T difference = magnitude(x - y);
    const Logarithm<T> log = logarithm(difference);
    const T power = two_to_the(sum_of_products(exponent, log.whole, exponent, log.rest));
    // A subnormal or non-finite difference makes the sum infinite, and so doubtful.
    const bool normal = (difference >= Format<T>::smallest) & (difference <= Format<T>::largest);
    add_product(sum, weight, normal ? power : difference == 0 ? T(0) : Format<T>::infinity);
  }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return root(sum); }
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const { return this->loose_ceiling(distance, exponent); }
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    return weights.logs == nullptr ? T(this->scaled_norm(x, y)) : T(exp2(this->weighted_log(x, y, weights) / this->p));
  }
};

}  // namespace eigenlift::detail
