// The inner product, as a distance.
#pragma once

#include "src/metrics/protocol.hpp"
#include "src/runtime/numbers.hpp"

namespace eigenlift::detail {

/// A term can overflow where the sum does not, and a weight can magnify what a product lost to underflow.
template <class T>
struct InnerProduct : Summed<T> {
  static constexpr bool guarded = true;
  WeightsOf<T> weights;
  T least_sum;  ///< A sum of at least this size has lost no more than a rounding to underflow.
  /// Whether all that underflow can lose is a subnormal distance. Sparse points have too many sums of 0 to redo.
  bool trusts_zero;

  InnerProduct(const Weights& given, Index d) : weights(given) {
    const double log_of_losses = log2(static_cast<double>(d)) + larger(given.greatest_log, 0.0);
    least_sum = given.clamped ? Format<T>::infinity : T(exp2(log_of_losses + 1 - Format<T>::bias));
    trusts_zero = !given.clamped && log_of_losses < Format<T>::fraction_bits;
  }

  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y) const { add_product(sum, -x, y); }
  EIGENLIFT_HOST_DEVICE bool doubtful(T sum, bool /*delicate*/) const {
    const T size = magnitude(sum);
    return !(((size >= least_sum) & (size <= Format<T>::largest)) | (trusts_zero & (sum == 0)));
  }

  /// From the ratios of the terms to the largest.
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    const auto log_of_term = [&](Index k) {
      return weights.log(k) + (log2(double{magnitude(x[k])}) + log2(double{magnitude(y[k])}));
    };
    const auto sign_of_term = [&](Index k) { return (x[k] < 0) == (y[k] < 0) ? -1.0 : 1.0; };
    double unbounded = 0;  // The sum of the terms that have a factor which is not finite.
    bool has_terms = false;
    EIGENLIFT_ROLLED
    for (Index k = 0; k < x.size && !std::isnan(unbounded); ++k) {
      if (!is_finite(x[k]) || !is_finite(y[k])) unbounded -= double{x[k]} * y[k];
      has_terms |= x[k] != 0 && y[k] != 0;
    }
    if (unbounded != 0 || !has_terms) return T(unbounded);

    double most = -Format<double>::infinity;
    EIGENLIFT_ROLLED
    for (Index k = 0; k < x.size; ++k) most = larger(log_of_term(k), most);
    double sum = 0;
    double part = 0;
    EIGENLIFT_ROLLED
    for (Index k = 0; k < x.size; ++k) {
      part += sign_of_term(k) * exp2(log_of_term(k) - most);
      carry(sum, part);
    }
    const T size = T(exp2(most + log2(magnitude(sum))));
    return sum < 0 ? 0 - size : size;
  }
};

template <class T>
struct WeightedInnerProduct : InnerProduct<T> {
  static constexpr bool weighted = true;

  using InnerProduct<T>::InnerProduct;
  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y, T weight) const {
    add_product(sum, rounded_product(x, y), -weight);
  }
};

}  // namespace eigenlift::detail
