// Fills in a BoxTree from points that are in order, for any launcher.
#pragma once

#include "src/runtime/kernels.hpp"
#include "src/search/box_tree.hpp"

namespace eigenlift::detail {

template <class T>
struct TreeBuilder {
  static constexpr int width = BoxTree::width;

  Strided<const T> points;
  Index size;
  const Row* order;
  BoxTree tree;

  /// The leaves, or the nodes of the level below.
  EIGENLIFT_HOST_DEVICE Index boxes_on(int level) const {
    return level == 0 ? divide_up(size, width) : tree.first_node[level] - tree.first_node[level - 1];
  }

  EIGENLIFT_HOST_DEVICE void place_point(Index place) const {
    const Row row = tree.rows[place] = place < size ? order[place] : BoxTree::none;
    bool finite = place < size;
    for (int k = 0; k < tree.d; ++k) finite = finite && is_finite(points(row, k));
    T* const to = tree.leaf<T>(place / width) + place % width;
    for (int k = 0; k < tree.d; ++k) to[k * width] = finite ? points(row, k) : Format<T>::nan;
  }

  /// One side of a box. That of an empty box runs from infinity to minus infinity.
  EIGENLIFT_HOST_DEVICE void enclose(int level, Row box, int k) const {
    T least = Format<T>::infinity;
    T most = -least;
    Row copies = BoxTree::none;
    if (box < boxes_on(level)) {
      const T* const lows = level == 0 ? tree.leaf<T>(box) : tree.lows<T>(level - 1, box);
      const T* const highs = level == 0 ? lows : tree.highs<T>(level - 1, box);
      for (int j = k * width; j < (k + 1) * width; ++j) {
        least = smaller(least, lows[j]);
        most = larger(most, highs[j]);
      }
      for (int j = 0; level > 0 && k == 0 && j < width; ++j)
        copies = smaller(copies, tree.copies_in(level - 1, box * width + j));
    }
    low(level, box, k) = least;
    high(level, box, k) = most;
    if (k == 0) tree.copies_in(level, box) = copies;
  }

  /// Equal points lie together, in the order of their rows. So a leaf that is one point counts the same leaves before
  /// it.
  EIGENLIFT_HOST_DEVICE void count_copies(Row leaf) const {
    constexpr Row most_leaves = 128;
    const auto is_same_point = [&](Row other) {
      bool same = true;
      for (int k = 0; k < tree.d; ++k)
        same = same && low(0, other, k) == high(0, leaf, k) && high(0, other, k) == low(0, leaf, k);
      return same;
    };
    if (low(0, leaf, 0) > high(0, leaf, 0)) return;
    const Row most = is_same_point(leaf) ? smaller(leaf, Row{most_leaves}) : 0;
    Row before = 0;
    while (before < most && is_same_point(leaf - 1 - before)) ++before;
    tree.copies_in(0, leaf) = before * width;
  }

  EIGENLIFT_HOST_DEVICE T& low(int level, Row box, int k) const {
    return tree.lows<T>(level, box / width)[k * width + box % width];
  }
  EIGENLIFT_HOST_DEVICE T& high(int level, Row box, int k) const {
    return tree.highs<T>(level, box / width)[k * width + box % width];
  }
};

template <class T, class Launcher>
void build_tree(const Launcher& launcher, const TreeBuilder<T>& builder) {
  constexpr int width = BoxTree::width;
  const int d = builder.tree.d;
  launcher.for_each({round_up(builder.size, width), 1, 1, 4.0 * d},
                    [=] EIGENLIFT_KERNEL(Index place, Index /*col*/, Index /*member*/) { builder.place_point(place); });
  for (int level = 0; level < builder.tree.levels; ++level) {
    const Index boxes = builder.boxes_on(level);
    launcher.for_each(
        {round_up(boxes, width), d, 1, width},
        [=] EIGENLIFT_KERNEL(Index box, Index k, Index /*member*/) { builder.enclose(level, Row(box), int(k)); });
    if (level > 0) continue;
    launcher.for_each({boxes, 1, 1, 10}, [=] EIGENLIFT_KERNEL(Index leaf, Index /*col*/, Index /*member*/) {
      builder.count_copies(Row(leaf));
    });
  }
}

}  // namespace eigenlift::detail
