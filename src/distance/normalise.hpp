// Prepares a point for cosine or correlation.
#pragma once

#include "src/distance/arithmetic.hpp"

namespace eigenlift::detail {

/// The threads that share a point: here, just one.
struct Solo {
  static constexpr int size = 1;
  int rank = 0;

  EIGENLIFT_HOST_DEVICE double sum(double x) const { return x; }
  EIGENLIFT_HOST_DEVICE double largest(double x) const { return x; }
};

/// The sum of `term(k)` for k below d, with an error that does not grow with d.
template <class Team, class Term>
EIGENLIFT_HOST_DEVICE double sum_over(Team team, Index d, Term term) {
  double total = 0;
  double part = 0;
  Index k = team.rank;
  constexpr Index step = Team::size;
  for (; k + 3 * step < d; k += 4 * step) {
    part += (term(k) + term(k + step)) + (term(k + 2 * step) + term(k + 3 * step));
    carry(total, part);
  }
  for (; k < d; k += step) part += term(k);
  return team.sum(total + part);
}

/// Subtracts the mean if asked, and scales to unit length, all in double. A point with a non-finite coordinate
/// becomes all NaN, and one with no direction all infinity. The result depends on the coordinates alone.
template <class T, class Team>
EIGENLIFT_HOST_DEVICE void normalise_point(Team team, T* x, Index d, bool centre) {
  T own = 0;
  for (Index k = team.rank; k < d; k += Team::size) own = larger_magnitude(own, magnitude(x[k]));
  const double most = team.largest(own);

  // A power of two brings the squares into range, exactly.
  constexpr double furthest = 1000;
  const double scale = two_to_the_whole(nearest_whole(-logarithm(most).whole, -furthest, furthest));

  // The mean is kept in two parts, since its rounding error is as large as the spread of a point far from the origin.
  // Measuring from the first coordinate makes both exact for a constant point.
  double mean = 0;
  double correction = 0;
  const auto centred = [&](Index k) { return (x[k] * scale - mean) - correction; };
  if (centre) {
    mean = x[0] * scale;
    mean += sum_over(team, d, centred) / static_cast<double>(d);
    correction = sum_over(team, d, centred) / static_cast<double>(d);
  }

  const double squares = sum_over(team, d, [&](Index k) { return centred(k) * centred(k); });
  const double factor = 1 / sqrt(squares);
  const bool finite = most <= Format<double>::largest;
  const T marker = finite ? Format<T>::infinity : Format<T>::nan;
  for (Index k = team.rank; k < d; k += Team::size) x[k] = finite && squares > 0 ? T(centred(k) * factor) : marker;
}

/// One thread a point.
template <class T>
struct NormaliseKernel {
  T* points;
  Index d;
  bool centre;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index /*col*/, Index /*member*/) const {
    normalise_point(Solo{}, points + i * d, d, centre);
  }
};

}  // namespace eigenlift::detail
