#include "src/metrics/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "src/runtime/parallel.hpp"

namespace eigenlift::detail {
namespace {

using Doubles = std::vector<double>;

constexpr double rounding = std::numeric_limits<double>::epsilon();

double dot(const double* a, const double* b, Index size) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index k = 0; k < size; ++k) sum += a[k] * b[k];
  return sum;
}

/// UᵀU of the symmetric part of a matrix whose rows and columns are divided by `units`. It takes the largest pivot each
/// time, and stops when that is at most `least_pivot`.
struct Cholesky {
  Doubles upper;
  std::vector<Index> order;  ///< The pivots, and then the other columns.
  Index rank = 0;
  double remainder = 0;  ///< The largest magnitude that UᵀU leaves out.

  Cholesky(const Doubles& matrix, const Doubles& units, double least_pivot)
      : upper(matrix.size()), order(units.size()) {
    const auto d = static_cast<Index>(units.size());
    const auto left = [&](Index i, Index j) {
      const double entry = matrix[i + j * d] / units[i] / units[j] + matrix[j + i * d] / units[i] / units[j];
      return entry / 2 - dot(&upper[i * d], &upper[j * d], rank);
    };
    std::iota(order.begin(), order.end(), 0);
    Doubles diagonal;
    for (Index j = 0; j < d; ++j) diagonal.push_back(left(j, j));

    for (; rank < d; ++rank) {
      const auto next = order.begin() + rank;
      std::iter_swap(next,
                     std::max_element(next, order.end(), [&](Index i, Index j) { return diagonal[i] < diagonal[j]; }));
      const double pivot = left(*next, *next);
      if (!(pivot > least_pivot)) break;
      const double root = std::sqrt(pivot);
      parallel_for(d - rank, threads_for(0.3 * static_cast<double>(rank * (d - rank))), [&](Index k, int /*worker*/) {
        const Index j = next[k];
        const double entry = upper[rank + j * d] = left(*next, j) / root;
        diagonal[j] -= entry * entry;
      });
    }
    for (Index a = rank; a < d; ++a) {
      for (Index b = rank; b <= a; ++b) {
        const double size = std::abs(left(order[a], order[b]));
        if (size > remainder || std::isnan(size)) remainder = size;
      }
    }
  }
};

/// The roots of the diagonal, with `fallback` where it is not positive.
Doubles diagonal_units(const Doubles& matrix, Index d, double fallback) {
  Doubles units;
  for (Index j = 0; j < d; ++j) units.push_back(matrix[j + j * d] > 0 ? std::sqrt(matrix[j + j * d]) : fallback);
  return units;
}

}  // namespace

std::optional<Doubles> factor_of(const Doubles& matrix, Index d, double epsilon) {
  const auto attempt = [&](const Doubles& units, double noise) -> std::optional<Doubles> {
    const double least_pivot = 4 * static_cast<double>(d) * noise;
    Cholesky cholesky(matrix, units, least_pivot);
    if (!(cholesky.remainder <= 2 * least_pivot)) return std::nullopt;
    for (Index e = 0; e < d * d; ++e) cholesky.upper[e] *= units[e / d];
    return std::move(cholesky.upper);
  };
  double largest = std::numeric_limits<double>::min();
  for (Index j = 0; j < d; ++j) largest = std::max(largest, matrix[j + j * d]);
  // A unit diagonal keeps each coordinate's own precision. But a singular matrix has noise at the scale of the whole.
  if (auto factor = attempt(diagonal_units(matrix, d, std::sqrt(largest)), rounding)) return factor;
  return attempt(Doubles(static_cast<std::size_t>(d), std::sqrt(largest)), std::max(epsilon, rounding));
}

std::optional<Doubles> factor_of_inverse(const Doubles& covariance, Index d, double epsilon) {
  const Doubles units = diagonal_units(covariance, d, 1);
  const Cholesky cholesky(covariance, units, 16 * (static_cast<double>(d) * rounding + epsilon * epsilon));
  if (cholesky.rank < d) return std::nullopt;
  // F is the inverse of Uᵀ, by forward substitution in the order of the pivots.
  Doubles factor(covariance.size());
  parallel_for(d, threads_for(0.05 * std::pow(d, 3)), [&](Index first, int /*worker*/) {
    const Index j = cholesky.order[first];
    double* const column = &factor[j * d];
    for (Index r = first; r < d; ++r) {
      const double* const pivot = &cholesky.upper[cholesky.order[r] * d];
      column[r] = ((r == first ? 1 / units[j] : 0) - dot(pivot + first, column + first, r - first)) / pivot[r];
    }
  });
  return factor;
}

}  // namespace eigenlift::detail
