// Kernels that prepare and survey points, written once for any launcher (see elementwise/kernels.hpp).
#pragma once

#include "src/metrics/arithmetic.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail {

/// Copies the listed columns.
template <class T>
struct SelectKernel {
  Strided<const T> points;
  const Index* columns;
  Strided<T> selected;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index member) const {
    selected(i, j, member) = points(i, columns[j], member);
  }
};

/// Sets a bit of the packed scalars for each coordinate that is not zero.
template <class T>
struct PackKernel {
  using Bits = typename Format<T>::Bits;
  static constexpr int width = 8 * sizeof(T);
  Strided<const T> points;
  Index d;
  Strided<T> packed;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index word, Index member) const {
    Bits bits = 0;
    const int end = static_cast<int>(smaller<Index>(width, d - word * width));
    for (int bit = 0; bit < end; ++bit) bits |= Bits{points(i, word * width + bit, member) != 0} << bit;
    packed(i, word, member) = bit_cast<T>(bits);
  }
};

/// Writes each packed point's count of true coordinates after its words.
template <class T>
struct CountKernel {
  using Bits = typename Format<T>::Bits;
  Strided<T> packed;
  Index words;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index /*col*/, Index member) const {
    Bits count = 0;
    for (Index word = 0; word < words; ++word) count += count_ones(bit_cast<Bits>(packed(i, word, member)));
    packed(i, words, member) = bit_cast<T>(count);
  }
};

/// Multiplies the last d of a point's 3d columns by the factor, to twice the precision of T. Each product's high and
/// low part take two of the columns before them.
template <class T>
struct WhitenKernel {
  Strided<T> prepared;
  Index d;
  const double* factor;

  EIGENLIFT_HOST_DEVICE void operator()(Index j, Index i, Index member) const {
    WideSum sum{};
    for (Index k = 0; k < d; ++k) {
      const double f = factor[j + k * d];
      const double x = prepared(i, 2 * d + k, member);
      if constexpr (sizeof(T) == 4) {
        sum.high += f * x;
      } else {
        const double product = rounded_product(f, x);
        sum.add({product, fma(f, x, -product)});
      }
    }
    const T high = T(sum.value());
    prepared(i, 2 * j, member) = high;
    prepared(i, 2 * j + 1, member) = T((sum.high - high) + sum.low);
  }
};

/// A call adds one share of the points to one sum of a MomentsJob.
template <class T>
struct MomentsKernel {
  Strided<const T> points;
  Index n;
  Strided<const double> frame;
  Strided<double> sums;
  Index shares;
  bool interleaved;  ///< Whether neighboring shares take neighboring points.

  EIGENLIFT_HOST_DEVICE void operator()(Index share, Index a, Index kind) const {
    const Index b = a - larger<Index>(kind - 2, 0);
    if (b < 0) return;
    const Index run = divide_up(n, shares);
    const Index end = interleaved ? n : smaller(n, (share + 1) * run);
    const auto u = [&](Index i, Index k) { return rounded_product(points(i, k), frame(k, 0)) - frame(k, 1); };
    WideSum sum{sums(2 * share, a, kind), sums(2 * share + 1, a, kind)};
    for (Index i = interleaved ? share : share * run; i < end; i += interleaved ? shares : 1)
      sum.add(kind == 0 ? u(i, a) : kind == 1 ? magnitude(u(i, a)) : rounded_product(u(i, a), u(i, b)));
    sums(2 * share, a, kind) = sum.high;
    sums(2 * share + 1, a, kind) = sum.low;
  }
};

}  // namespace eigenlift::detail
