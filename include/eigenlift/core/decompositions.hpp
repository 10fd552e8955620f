// The results of decompositions. The solvers hold their matrices as arrays, and the user's objects as values.
#pragma once

#include <memory>

namespace eigenlift::detail {

enum class Method { cholesky, lu, qr };

/// A factorized matrix in LAPACK's packed form, which every back end reads.
template <class Matrix>
struct FactorsIn {
  Method method = Method::lu;  ///< QR stands in for an LU that is not stable.
  Matrix packed;
  Matrix auxiliary;                     ///< LU's row swaps, or the scales of QR's reflectors.
  int exponent = 0;                     ///< `packed` factorizes the matrix divided by 2 to this power.
  std::shared_ptr<const char> failure;  ///< Why the factors cannot solve; null if they can.
  bool complete = true;                 ///< They are a factorization all the same, as those of a singular matrix are.
};

/// Values, with the left and right vectors that were asked for.
template <class Matrix>
struct SpectrumIn {
  Matrix values;
  Matrix left;
  Matrix right;
};

}  // namespace eigenlift::detail
