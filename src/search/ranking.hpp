// How both back ends rank neighbors.
#pragma once

#include <cstdint>

#include "src/metrics/arithmetic.hpp"

namespace eigenlift::detail {

/// The index in a place that no point has taken yet. Its distance is NaN, so it ranks after every point.
constexpr Index no_neighbor = INT64_MAX;

/// Integers in the order of the distances, with neighboring numbers one apart, and NaN last.
template <class T>
struct Keys {
  using Key = std::make_signed_t<typename Format<T>::Bits>;
  static constexpr Key last = Key(~typename Format<T>::Bits{0} >> 1);

  static EIGENLIFT_HOST_DEVICE Key of(T distance) {
    const Key size = bit_cast<Key>(distance) & last;
    return std::isnan(distance) ? last : distance < 0 ? -size : size;
  }
  static EIGENLIFT_HOST_DEVICE T distance(std::int64_t key) {
    return key < 0 ? -bit_cast<T>(Key(-key)) : bit_cast<T>(Key(key));
  }
};

/// A coarse key of a magnitude, in 31 bits.
template <class T>
EIGENLIFT_HOST_DEVICE unsigned leading_bits(T x) {
  return static_cast<unsigned>(bit_cast<typename Format<T>::Bits>(x) >> (8 * sizeof(T) - 32)) & 0x7fffffffU;
}

/// A point as a neighbor of some query.
struct alignas(16) Candidate {
  std::int64_t key;
  Index index;

  EIGENLIFT_HOST_DEVICE bool operator<(const Candidate& other) const {
    return (key < other.key) | ((key == other.key) & (index < other.index));
  }

  /// No point from index `first` on ranks before this one if its distance is above the result, which may be NaN.
  template <class T>
  EIGENLIFT_HOST_DEVICE T limit(Index first) const {
    return Keys<T>::distance(index < first ? key - 1 : key);
  }
};

/// What fills a place that no point has taken.
template <class T>
EIGENLIFT_HOST_DEVICE constexpr Candidate blank() {
  return {Keys<T>::last, no_neighbor};
}

/// For each query, one heap of k candidates for each split of the points. The worst is at its top.
struct Heaps {
  Candidate* candidates;
  Index k;
  Index splits;

  EIGENLIFT_HOST_DEVICE Candidate* of(Index query, Index split) const {
    return candidates + (query * splits + split) * k;
  }

  static EIGENLIFT_HOST_DEVICE void replace_top(Candidate* heap, Index size, Candidate candidate) {
    Index place = 0;
    for (Index child = 1; child < size; child = 2 * place + 1) {
      if (child + 1 < size && heap[child] < heap[child + 1]) ++child;
      if (!(candidate < heap[child])) break;
      heap[place] = heap[child];
      place = child;
    }
    heap[place] = candidate;
  }
};

}  // namespace eigenlift::detail
