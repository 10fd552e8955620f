// The threads that share a piece of work, for code that is written for any number of them.
#pragma once

#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

/// A team of one. Every member of a larger one gets the same bits from a reduction.
struct Solo {
  static constexpr int size = 1;
  int rank = 0;

  /// Shares out the calls of `f(k)` for k below `count`, and waits for all.
  template <class F>
  EIGENLIFT_HOST_DEVICE void for_each(Index count, const F& f) const {
    for (Index k = 0; k < count; ++k) f(k);
  }
  EIGENLIFT_HOST_DEVICE void wait() const {}
  EIGENLIFT_HOST_DEVICE double sum(double x) const { return x; }
  /// Of magnitudes.
  EIGENLIFT_HOST_DEVICE double largest(double x) const { return x; }
};

}  // namespace eigenlift::detail
