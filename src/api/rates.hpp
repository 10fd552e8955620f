// How long the decompositions take, for the choice of where they run.
#pragma once

namespace eigenlift::detail {

/// What a method takes on an m × n matrix of doubles, in nanoseconds, where n is the shorter side.
struct Rates {
  double host;    ///< For each of m n².
  double start;   ///< The device's launches and waits.
  double column;  ///< The device's, for each of n.

  /// For a matrix of `size` coefficients, of which a complex one counts as four.
  constexpr double on_device(double size, double n) const { return start + n * column + size * n * host / 2000; }
};
inline constexpr Rates cholesky_rates{0.02, 150e3, 600};
inline constexpr Rates lu_rates{0.04, 200e3, 3e3};
inline constexpr Rates qr_rates{0.12, 300e3, 5e3};
inline constexpr Rates hermitian_rates{1.1, 300e3, 10e3};
inline constexpr Rates singular_rates{1.5, 1e6, 30e3};
inline constexpr Rates batch_rates{5, 100e3, 0};
inline constexpr Rates general_rates{20, 1e6, 240e3};

}  // namespace eigenlift::detail
