// Conversions between condensed and square distances, written once for any launcher (see elementwise/kernels.hpp).
#pragma once

#include <cmath>

#include "src/points/condensed.hpp"

namespace eigenlift::detail {

template <class T>
struct ExpandKernel {
  Strided<const T> condensed;
  Strided<T> square;
  Index n;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    square(i, j) = i == j ? T(0) : condensed(condensed_index(n, larger(i, j), smaller(i, j)), 0);
  }
};

template <class T>
struct CondenseKernel {
  Strided<const T> square;
  Strided<T> condensed;
  Index n;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    if (i > j) condensed(condensed_index(n, i, j), 0) = square(j, i);
  }
};

/// The key is 0, or the complement of a faulty cell's position. NaN mirrors NaN, so that any result of pdist passes.
template <class T>
struct AsymmetryKernel {
  Strided<const T> square;
  Index n;

  EIGENLIFT_HOST_DEVICE std::uint64_t operator()(Index i, Index j, Index /*member*/) const {
    if (i < j) return 0;
    const T entry = square(i, j);
    const T image = i == j ? T(0) : square(j, i);
    const bool same = entry == image || (std::isnan(entry) && std::isnan(image));
    return same ? 0 : ~static_cast<std::uint64_t>(i + n * j);
  }
};

}  // namespace eigenlift::detail
