// The Mahalanobis distance.
#pragma once

#include "src/metrics/formula.hpp"
#include "src/metrics/protocol.hpp"

namespace eigenlift::detail {

/// The euclidean distance of whitened points. Whitening rounds, so each coordinate has a high and a low part, and the
/// point as it came follows them. Only points too near for twice the precision are redone from that.
template <class T>
struct Mahalanobis : Summed<T> {
  struct State {
    T squares;
    T overlap;  ///< x·y, which is the square of either point's length where they are near.
  };
  static constexpr int span = 2;
  static constexpr bool guarded = true;
  static constexpr bool costly = true;
  /// The square of the least distance that two parts resolve, relative to a point's length.
  static constexpr T resolution = sizeof(T) == 4 ? T(0x1p-44) : T(0x1p-90);
  const double* factor;
  T least_sum;  ///< A sum of at least this has lost no more than a rounding to underflow.

  Mahalanobis(const Formula& formula, Index d)
      : factor(formula.factor), least_sum(Format<T>::smallest / resolution * T(d)) {}

  EIGENLIFT_HOST_DEVICE void step(State& sums, T x, T x_low, T y, T y_low) const {
    const T difference = (x - y) + (x_low - y_low);
    add_product(sums.squares, difference, difference);
    add_product(sums.overlap, x, y);
  }
  EIGENLIFT_HOST_DEVICE void fold(State& total, State& part) const {
    carry(total.squares, part.squares);
    total.overlap = part.overlap;
  }
  EIGENLIFT_HOST_DEVICE T finish(State sums) const { return square_root(sums.squares); }
  EIGENLIFT_HOST_DEVICE bool doubtful(State sums, bool /*delicate*/) const {
    return !((sums.squares >= least_sum) & (sums.squares >= resolution * sums.overlap) &
             (sums.squares <= Format<T>::largest));
  }

  /// Whitens the difference instead, at a cost of d² unless the points are identical or not finite.
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    const Index d = x.size / span;
    double shrink = 1;
    const auto difference = [&](Index k) { return x[x.size + k] * shrink - y[y.size + k] * shrink; };
    const auto largest_difference = [&] {
      double most = 0;
      for (Index k = 0; k < d; ++k) most = larger_magnitude(most, magnitude(difference(k)));
      return most;
    };
    if (largest_difference() > Format<double>::largest) shrink = 0.5;
    const double most = largest_difference();
    if (!(most > 0 && most <= Format<double>::largest)) return T(most);
    const double scale = scale_to_unit(most);
    double norm = 0;
    for (Index j = 0; j < d; ++j) {
      double white = 0;
      for (Index k = 0; k < d; ++k) white += factor[j + k * d] * (difference(k) * scale);
      norm = hypot(norm, white);
    }
    return T(norm / scale / shrink);
  }
};

}  // namespace eigenlift::detail
