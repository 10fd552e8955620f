// Which coefficients of a matrix a view shows.
#pragma once

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

struct Cell {
  Index row = 0;
  Index col = 0;
};

/// Maps (i, j) to the cell `origin + i * down + j * right`. It knows nothing of memory, so it applies to an
/// expression as well as to storage, and a window on a window is a window.
struct Window {
  Index rows = 0;
  Index cols = 0;
  Cell origin{0, 0};
  Cell down{1, 0};
  Cell right{0, 1};

  Cell step(Cell by) const { return {by.row * down.row + by.col * right.row, by.row * down.col + by.col * right.col}; }
  Cell at(Cell cell) const { return {origin.row + step(cell).row, origin.col + step(cell).col}; }

  /// The part of this window that `inner` shows.
  Window through(const Window& inner) const {
    return {inner.rows, inner.cols, at(inner.origin), step(inner.down), step(inner.right)};
  }
  Window transposed() const { return {cols, rows, origin, right, down}; }

  /// Throws ShapeError unless the block lies inside.
  void check_block(Index row, Index col, Index height, Index width) const;

  /// The main diagonal, or the one `offset` columns to its right. Throws ShapeError if there is none.
  Window diagonal(Index offset) const;
};

/// These throw ShapeError.
[[noreturn, gnu::cold]] void throw_no_coefficient(const Window& window, Index row, Index col);
[[noreturn, gnu::cold]] void throw_no_coefficient(const Window& window, Index index);

}  // namespace eigenlift::detail
