// A cheap test of A V = V Λ. Balancing, as LAPACK and cuSOLVER do it, can ruin the vectors of a badly scaled matrix
// with no report of trouble.
#pragma once

#include "src/runtime/array.hpp"

namespace eigenlift::detail {

/// For a few fixed random vectors p it keeps Aᴴp, so that pᴴ(A v − λ v) can be found after A has been overwritten.
class EigenProbe {
 public:
  explicit EigenProbe(const Array& a);

  /// Whether every unit vector's residual is a small multiple of n ε |A|.
  bool accepts(const View& values, const View& vectors) const;

 private:
  Array columns_;  ///< Complex: the vectors p, then each Aᴴp.
  double tolerance_;
};

}  // namespace eigenlift::detail
