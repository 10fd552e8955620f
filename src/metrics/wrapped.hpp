// The metrics of spaces that close on themselves: a periodic box, and a sphere.
#pragma once

#include "src/metrics/formula.hpp"
#include "src/metrics/powers.hpp"

namespace eigenlift::detail {

/// The Minkowski family on points that have been wrapped, exactly, to within half a side of 0. Only p = 1, 2 and ∞ with
/// no weights have fast steps. The others redo every pair, and their steps, which take no weights and for any other p
/// only the largest gap, are a bound for trees.
template <class T>
struct Periodic : PowerSum<T> {
  static constexpr bool weighted = true;
  static constexpr bool monotone = true;
  static constexpr bool wraps = true;
  const T* weights;  ///< The half sides.
  WeightsOf<T> given;
  double power;
  bool rooted;
  bool squares = power == 2;
  bool largest = power != 1 && !squares;
  bool fast = power > 0x1p60 || (given.values == nullptr && !largest);
  T stretch = 1;  ///< The steps give at most this times the distance.

  Periodic(const Formula& metric, Index d)
      : PowerSum<T>(unwrapped_traits_of(metric).p == 2 ? 2 : 1, d),
        weights(static_cast<const T*>(metric.half_sides)),
        given(metric.weights),
        power(unwrapped_traits_of(metric).p),
        rooted(unwrapped_traits_of(metric).is_norm) {
    if (power < Minkowski<T>::least_fast_p) {
      stretch = Format<T>::infinity;
    } else if (!fast) {
      stretch = larger(T(exp2(-metric.weights.least_log / (rooted ? power : 1))), Format<T>::smallest);
    }
  }

  /// The way round through the walls is a sum of two distances to a wall, each of which is exact if it is small.
  template <class Real>
  static EIGENLIFT_HOST_DEVICE Real gap(Real x, Real y, Real half) {
    return smaller(magnitude(x - y), (half - magnitude(x)) + (half - magnitude(y)));
  }

  EIGENLIFT_HOST_DEVICE void add(T& sum, T term) const {
    T added = sum;
    add_product(added, term, squares ? term : T(1));
    sum = largest ? larger_magnitude(sum, term) : added;
  }
  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y, T half) const { add(sum, gap(x, y, half)); }
  EIGENLIFT_HOST_DEVICE void fold(T& total, T& part) const {
    if (largest) total = part;
    if (!largest) carry(total, part);
  }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return squares && rooted ? square_root(sum) : sum; }
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const {
    return this->loose_ceiling((distance + Format<T>::smallest) * stretch, squares && rooted ? 2 : 1);
  }
  EIGENLIFT_HOST_DEVICE bool doubtful(T sum, bool delicate) const {
    return (!fast) | (squares & PowerSum<T>::doubtful(sum, delicate));
  }

  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    const auto gap_at = [&](Index k) { return gap<double>(x[k], y[k], weights[k]); };
    if (power == 0) {
      double count = 0;
      for (Index k = 0; k < x.size; ++k) count += gap_at(k) == 0 ? 0 : given.logs == nullptr ? 1 : exp2(given.log(k));
      return T(count);
    }
    const double log = log_of_sum(x.size, [&](Index k) {
      const double apart = gap_at(k);  // It can overflow along an infinite side.
      return given.log(k) + power * (apart > Format<double>::largest ? log_of_gap(x[k], y[k]) : log2(apart));
    });
    return T(exp2(rooted ? log / power : log));
  }
};

/// On points of five columns: a unit vector, and then the latitude and longitude as they came. The chord between the
/// vectors is off by a few roundings of 1, so near points and nearly opposite ones are redone from their angles.
template <class T>
struct Haversine : Summed<T> {
  static constexpr int columns = 5;
  static constexpr bool weighted = true;
  static constexpr bool guarded = true;
  static constexpr bool monotone = true;
  static constexpr double quarter_turn = 1.5707963267948966;
  /// Bounds the error of a chord: each of six coordinates is within two roundings in double, or one in float.
  static constexpr T chord_error = sizeof(T) == 4 ? T(0x1p-23) : T(0x1p-50);

  struct {
    EIGENLIFT_HOST_DEVICE T operator[](Index k) const { return k < 3 ? T(1) : T(0); }
  } weights;

  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y, T weight) const {
    const T difference = weight * x - weight * y;  // The difference of two longitudes can overflow.
    add_product(sum, difference, difference);
  }
  EIGENLIFT_HOST_DEVICE T finish(T sum) const { return T(2 * asin(smaller(sqrt(double{sum}) / 2, 1.0))); }
  /// A chord is shorter than its arc.
  EIGENLIFT_HOST_DEVICE T ceiling(T distance) const {
    const T chord = distance * T(1.0001) + 2 * chord_error;
    return chord * chord;
  }
  EIGENLIFT_HOST_DEVICE bool doubtful(T sum, bool /*delicate*/) const {
    constexpr T least_chord = chord_error / (sizeof(T) == 4 ? T(5e-6) : T(5e-12));  // Half the promise.
    return (sum < least_chord * least_chord) | (sum > T(3.99));
  }

  /// The sine and cosine of half the angle are each a hypotenuse, so nothing cancels.
  EIGENLIFT_HOST_DEVICE T redo(Point<T> x, Point<T> y) const {
    const double first = latitude(x[3]);
    const double second = latitude(y[3]);
    const double north = magnitude(first - second) / 2;
    const double east = magnitude(double{x[4]} - y[4]) / 2;
    if (const double most = larger(north, east); most > 1e-100 && most < 1.0 / 16) return nearby(x, y, north, east);

    const double scale = sqrt(cos(first) * cos(second));
    // Across the date line, the rounding of a difference near 2π would be all that is left of it.
    WideSum apart{larger(x[4], y[4]) / 2.0, 0};
    apart.add(smaller(x[4], y[4]) / -2.0);
    const double sine = sin(apart.high);
    const double cosine = cos(apart.high);
    return T(2 * atan2(hypot(sin(north), scale * fma(cosine, apart.low, sine)),
                       hypot(sin(magnitude(first + second) / 2), scale * cosine)));
  }

  /// The same from half the differences of the angles, where series give their sines, and the unit vectors have the
  /// cosines of the latitudes. Most neighbors come this way. Each fma is spelled out, so every kernel gives its bits.
  static EIGENLIFT_HOST_DEVICE T nearby(Point<T> x, Point<T> y, double north, double east) {
    const auto squared_sine = [](double angle) {
      const double u = angle * angle;
      return u * fma(u, fma(u, fma(u, -1.0 / 315, 2.0 / 45), -1.0 / 3), 1.0);
    };
    const auto squared_cosine = [](double a, double b) { return fma(a, a, b * b); };
    const double scale = sqrt(squared_cosine(x[0], x[1]) * squared_cosine(y[0], y[1]));
    return T(2 * asin(sqrt(fma(scale, squared_sine(east), squared_sine(north)))));
  }

  /// π/2 rounds up in float.
  static EIGENLIFT_HOST_DEVICE double latitude(double given) {
    return larger(smaller(given, double{quarter_turn}), -quarter_turn);
  }
};

}  // namespace eigenlift::detail
