// A search in a tree, as kernels see it.
#pragma once

#include "src/search/box_tree.hpp"
#include "src/search/ranking.hpp"

namespace eigenlift::detail {

/// Which points of a block can be a query's neighbors.
struct Scope {
  static constexpr Index nobody = INT64_MIN;

  double radius = Format<double>::infinity;  ///< A number of the points' type.
  Index self = nobody;                       ///< Query i passes over row `self + i`.
};

/// Where the points within a radius go. With no `indices` they are only counted.
struct Collector {
  Index* cursors;  ///< The next free place of each query's list.
  Index* indices = nullptr;
  void* distances = nullptr;
  Index first_index = 0;  ///< Of row 0.

  template <class T>
  EIGENLIFT_HOST_DEVICE void put(Index place, Index row, T distance) const {
    indices[place] = first_index + row;
    static_cast<T*>(distances)[place] = distance;
  }
};

/// Adds to a number that other threads add to, and returns what it was.
EIGENLIFT_HOST_DEVICE Index claim(Index& counter, Index count) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<unsigned long long*>(&counter), count);
#else
  return __atomic_fetch_add(&counter, count, __ATOMIC_RELAXED);
#endif
}

/// A point of a tree as a neighbor of some query. The bits of its distance, which is never negative, lie above its row,
/// so one comparison settles ties too, and NaN comes last.
template <class T>
struct Hit {
  using Bits = typename Format<T>::Bits;
  std::conditional_t<sizeof(T) == 4, std::uint64_t, __uint128_t> bits;

  static EIGENLIFT_HOST_DEVICE Hit of(T distance, Row row) {
    return {decltype(bits){bit_cast<Bits>(magnitude(distance))} << 8 * sizeof(T) | row};
  }
  EIGENLIFT_HOST_DEVICE T distance() const { return bit_cast<T>(static_cast<Bits>(bits >> 8 * sizeof(T))); }
  EIGENLIFT_HOST_DEVICE Row row() const { return static_cast<Row>(bits); }
  EIGENLIFT_HOST_DEVICE bool operator<(const Hit& other) const { return bits < other.bits; }
};

/// Groups of queries that lie near each other go through a tree together. A query that the tree would serve badly is
/// left over for the direct search, and finds nothing here.
struct TreeJob {
  Formula metric;
  BoxTree tree;
  View queries;
  Scope scope;
  const Row* order = nullptr;  ///< Of the queries, unless they are taken as they lie.
  int group = 1;
  Index most_visits = 0;       ///< To leaves and nodes, after which a group is left over.
  Index* leftovers = nullptr;  ///< Their number, which starts at 0, and then the queries.

  int k = 0;             ///< If it is 0, all points in scope go to the collector.
  void* hits = nullptr;  ///< k for each query, nearest first.
  Collector collector = {};

  /// Leaves a query to the direct search, unless it has a NaN coordinate. Its k nearest are then the first points.
  template <class T>
  EIGENLIFT_HOST_DEVICE void leave_over(Index query) const {
    bool undefined = false;
    for (int c = 0; c < tree.d; ++c) undefined |= Keys<T>::of(Strided<const T>(queries)(query, c)) == Keys<T>::last;
    if (!undefined) leftovers[1 + claim(leftovers[0], 1)] = query;
    for (Row j = 0; undefined && j < static_cast<Row>(k); ++j)
      static_cast<Hit<T>*>(hits)[query * k + j] = Hit<T>::of(Format<T>::nan, j < self(query) ? j : j + 1);
  }

  /// The row that a query passes over.
  EIGENLIFT_HOST_DEVICE Row self(Index query) const {
    const Index row = scope.self + query;
    return row >= 0 && row < BoxTree::most_points ? static_cast<Row>(row) : BoxTree::none;
  }
  /// What a hit must rank before.
  template <class T>
  EIGENLIFT_HOST_DEVICE Hit<T> worst_hit() const {
    return Hit<T>::of(scope.radius <= Format<T>::largest ? T(scope.radius) : Format<T>::largest, BoxTree::none);
  }
  /// Whether k hits that end with this one are the answer. They are not if points at no finite distance belong to that.
  template <class T>
  EIGENLIFT_HOST_DEVICE bool is_settled_by(Hit<T> last) const {
    return scope.radius <= Format<T>::largest || last.row() != BoxTree::none;
  }
  /// A point with this many equal points before it is nobody's neighbor.
  EIGENLIFT_HOST_DEVICE Row surplus() const {
    return k == 0 ? BoxTree::none : k + (scope.self == Scope::nobody ? 0 : 1);
  }
};

}  // namespace eigenlift::detail
