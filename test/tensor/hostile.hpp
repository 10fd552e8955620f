// Data on which a matrix product cancels, and the means to watch the path that must cope with it.
#pragma once

#include <cmath>

#include "test/support/card.hpp"
#include "test/support/matrices.hpp"

namespace test {

enum class Hostile {
  noise,
  offset,
  positive,
  graded_clusters,  ///< Of every tightness, down to the last bit.
  tight_clusters,
  duplicates,
  near_duplicates,
  outliers,
  mixed_columns,
  mixed_rows,  ///< From underflow to overflow.
  low_rank,
  non_finite
};

constexpr Hostile hostile_kinds[] = {Hostile::noise,           Hostile::offset,         Hostile::positive,
                                     Hostile::graded_clusters, Hostile::tight_clusters, Hostile::duplicates,
                                     Hostile::near_duplicates, Hostile::outliers,       Hostile::mixed_columns,
                                     Hostile::mixed_rows,      Hostile::low_rank,       Hostile::non_finite};

template <class T>
Matrix<T> hostile(Hostile kind, Index n, Index d, unsigned seed) {
  using Limits = std::numeric_limits<T>;
  Matrix<T> x = gaussian<T>(n, d, seed);
  const Matrix<T> centers = gaussian<T>(12, d, seed + 1000);
  std::mt19937 random(seed);
  const auto below = [&](Index end) { return static_cast<int>(random() % end); };
  const auto changed = [&](Index i, Index k, int cluster, int power) -> T {
    const T value = x(i, k);
    switch (kind) {
      case Hostile::noise:
        return value;
      case Hostile::offset:
        return value + T(sizeof(T) == 4 ? 1e4 : 1e11);
      case Hostile::positive:
        return std::exp(value);
      case Hostile::graded_clusters:
        return centers(cluster, k) + std::ldexp(value, -(power % Limits::digits));
      case Hostile::tight_clusters:
        return centers(cluster, k) + value / 1000;
      case Hostile::duplicates:
        return centers(cluster % 5, k);
      case Hostile::near_duplicates:
        return cluster < 2 ? x(power % (i + 1), k) + std::ldexp(value, -(power % 60)) * T(cluster) : value;
      case Hostile::outliers:
        return i % 97 == 1 ? value * T(1e12) : value;
      case Hostile::mixed_columns:
        return std::ldexp(value + 3, static_cast<int>(k * 7 % 41) - 20);
      case Hostile::mixed_rows:
        return std::ldexp(value, power % (2 * Limits::max_exponent) - Limits::max_exponent - 4);
      case Hostile::low_rank:
        return centers(0, k) * T(power % 101 - 50) + centers(1, k) * T(cluster) + value;
      case Hostile::non_finite:
        if (i % 301 == 3) return 0;
        return i % 301 > 2 || k != i % d ? value : i % 301 == 0 ? quiet_nan<T> : infinity<T>;
    }
    return value;
  };
  for (Index i = 0; i < n; ++i) {
    const int cluster = below(centers.rows());
    const int power = below(1 << 20);
    for (Index k = 0; k < d; ++k) x(i, k) = changed(i, k, cluster, power);
  }
  return x;
}

/// What the last call of `body` that multiplied on tensor cores did, if any did.
inline auto outcome_of(const PathOptions& forced, const std::function<void()>& body) {
  return with_paths(forced, body).outcome;
}

/// Whether the tensor-core path must offer a tier on this card: all from Ampere on, but doubles only where fast.
inline bool card_has(Tier tier) {
  return compute_capability() >= 80 && (tier != Tier::full_double || has_fast_doubles());
}

}  // namespace test
