// Cuts an expression of distances into tiles that fit the memory.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "src/graph/node.hpp"
#include "src/runtime/shortage.hpp"

namespace eigenlift::detail {

/// The distances that a lazy value reads, if they are one window, not counting lines.
std::optional<Value> sole_distances(const Value& value);

/// Whether the last bits of a lazy value can depend on the tiles in which it is computed.
bool shows_tiling(Device& device, const Value& value);

/// The two halves of a tile that has more than one coefficient.
std::array<Window, 2> halves_of(const Window& tile);

class Tiles {
 public:
  /// The value's products must have been computed. The user of a tile takes `own_bytes` for each of its coefficients.
  /// Throws OutOfMemory if the limit has no room for a single one.
  Tiles(Device& device, const Value& value, Index own_bytes = 0, Index budget = std::numeric_limits<Index>::max());

  Index width() const { return width_; }
  Index size() const { return height_ * width_; }

  /// Calls `visit(window)` down each column of tiles in turn. The first is the largest.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index col = 0; col < cols_; col += width_) {
      for (Index row = 0; row < rows_; row += height_)
        visit(Window{std::min(height_, rows_ - row), std::min(width_, cols_ - col), {row, col}});
    }
  }

  /// The same for work that can start over, which it does in smaller tiles if the limit refuses a kernel's workspace.
  template <class Visit>
  void for_each_that_fits(const Visit& visit) {
    for (;; halve()) {
      try {
        return for_each(visit);
      } catch (const Shortage&) {
        throw;
      } catch (const OutOfMemory&) {
        if (size() == 1) throw;
      }
    }
  }

 private:
  void halve();

  Index rows_;
  Index cols_;
  Index height_;
  Index width_;
};

inline View block_of(const View& matrix, const Window& tile) {
  return matrix.block(tile.origin.row, tile.origin.col, tile.rows, tile.cols);
}

}  // namespace eigenlift::detail
