// The scheduler of every job that goes through a matrix, or its pairs of points, a tile at a time.
#pragma once

#include <algorithm>

#include "eigenlift/core/window.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

/// Cuts an area of a matrix into tiles, each of which is a window on that matrix.
struct TileGrid {
  Window area;
  Index height;
  Index width;
  bool lower = false;  ///< Each column of tiles starts at the diagonal, since nothing above it is wanted.

  Index size() const { return height * width; }

  /// The tiles by number, for threads that share them. These two take no notice of `lower`.
  Index count() const { return divide_up(area.rows, height) * divide_up(area.cols, width); }
  Window operator[](Index k) const {
    const Cell at{k % divide_up(area.rows, height) * height, k / divide_up(area.rows, height) * width};
    return area.through({std::min(height, area.rows - at.row), std::min(width, area.cols - at.col), at});
  }

  /// Calls `visit(tile)` down each column of tiles in turn. The first is the largest.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const Cell end{area.origin.row + area.rows, area.origin.col + area.cols};
    for (Index col = area.origin.col; col < end.col; col += width) {
      for (Index row = lower ? std::max(area.origin.row, col) : area.origin.row; row < end.row; row += height)
        visit(Window{std::min(height, end.row - row), std::min(width, end.col - col), {row, col}});
    }
  }

  /// With the longer side about half as long, in whole tiles of the kernels while that leaves several.
  TileGrid halved() const {
    TileGrid grid = *this;
    Index& side = height > width ? grid.height : grid.width;
    side = round_up(divide_up(side, 2), side > 1024 ? 128 : 1);
    return grid;
  }
};

inline View block_of(const View& matrix, const Window& tile) {
  return matrix.block(tile.origin.row, tile.origin.col, tile.rows, tile.cols);
}

/// Some rows of a matrix or of each member of a batch.
inline View rows_of(const View& matrix, Index first, Index count) { return matrix.block(first, 0, count, matrix.cols); }

}  // namespace eigenlift::detail
