// Prepares a point for cosine, correlation or jensenshannon.
#pragma once

#include "src/metrics/arithmetic.hpp"
#include "src/points/backend.hpp"
#include "src/runtime/team.hpp"

namespace eigenlift::detail {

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

/// Normalizes the rows of one row-major matrix in place, all in double. A point that is not valid becomes all NaN, and
/// one that gives 0/0 all infinity. The result depends on the coordinates alone.
template <class T>
struct NormalizeKernel {
  T* points;
  Index d;
  PointForm how;
  const double* root_weights;  ///< Or null. A weighted angle is the angle between points that are scaled by these.

  /// With one thread a point.
  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index /*col*/, Index /*member*/) const {
    normalize(Solo{}, points + i * d);
  }

  template <class Team>
  EIGENLIFT_HOST_DEVICE void normalize(Team team, T* x) const {
    const bool shares = how == PointForm::unit_sum;
    T own = 0;
    for (Index k = team.rank; k < d; k += Team::size)
      own = larger_magnitude(own, shares && x[k] < 0 ? Format<T>::nan : magnitude(x[k]));
    const double most = team.largest(own);
    const double scale = scale_to_unit(most);

    // The mean is kept in two parts, since its rounding error is as large as the spread of a point far from the origin.
    // Measuring from the first coordinate makes both exact for a constant point.
    double mean = 0;
    double correction = 0;
    const auto root = [&](Index k) { return root_weights == nullptr ? 1 : root_weights[k]; };
    const auto centered = [&](Index k) { return ((x[k] * scale - mean) - correction) * root(k); };
    if (how == PointForm::centered_unit_length) {
      const double weight =
          root_weights == nullptr ? double(d) : sum_over(team, d, [&](Index k) { return root(k) * root(k); });
      const auto residue = [&] { return sum_over(team, d, [&](Index k) { return centered(k) * root(k); }) / weight; };
      mean = x[0] * scale;
      mean += residue();
      correction = residue();
    }

    const double size = sum_over(team, d, [&](Index k) { return centered(k) * (shares ? 1 : centered(k)); });
    const double factor = 1 / (shares ? size : sqrt(size));
    const bool valid = most <= Format<double>::largest;
    const T marker = valid ? Format<T>::infinity : Format<T>::nan;
    const auto result = [&](Index k) { return valid && size > 0 ? T(centered(k) * factor) : marker; };
    Index k = team.rank;
    for (; k + 3 * Team::size < d; k += 4 * Team::size) {  // All four are read before one is written.
      const T four[] = {result(k), result(k + Team::size), result(k + 2 * Team::size), result(k + 3 * Team::size)};
      for (int e = 0; e < 4; ++e) x[k + e * Team::size] = four[e];
    }
    for (; k < d; k += Team::size) x[k] = result(k);
  }
};

}  // namespace eigenlift::detail
