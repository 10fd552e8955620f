// Distances as a leaf of the graph. Any window on them is computed when it is wanted, and not kept.
#pragma once

#include "src/eval/evaluate.hpp"
#include "src/points/preparation.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail {

/// Whether their metric promises that each depends on its two points alone.
bool is_direct(const Node& distances);

/// How many coordinates their points have.
Index coordinates_of(const Node& distances);

/// Whether two values are the same, or show the same distances of nodes that were made apart.
bool are_equal_leaves(const Value& a, const Value& b);

/// The prepared points of a window on distances: one for each of its rows, and one for each of its columns.
struct BlockPoints {
  std::shared_ptr<const Preparation> preparation;
  Array down;
  Array across;
  bool turned;

  /// `block` is the part of the node.
  BlockPoints(Device& device, const Value& distances, const Window& block, bool transposed);
  /// Of a window that is not a line.
  BlockPoints(Device& device, const Value& distances);

  void compute(const View& to) const { preparation->compute(down, across, to, turned); }
};

std::shared_ptr<const Preparation> preparation_of(Device& device, const Value& distances);

/// Into memory of any layout, for distances that are not a line.
void compute_distances(Device& device, const Value& distances, const View& to);

/// Into new memory. A line that is repeated takes the room of one.
Array resident_distances(Device& device, const Value& distances);

/// Whether the last bits of a lazy value can depend on the tiles in which it is computed.
bool shows_tiling(Device& device, const Value& value);

/// Tiles of a lazy value that fit a budget. Its products must have been computed. The user of a tile takes `own_bytes`
/// for each coefficient. Throws OutOfMemory if the limit has no room for a single one.
TileGrid lazy_tiles(const Budget& budget, Device& device, const Value& value, Index own_bytes = 0);

/// Ends a lazy value with a reduction.
void reduce_lazily(Device& device, Value value, Ending ending);

/// to = alpha a b + beta to, where a or b is lazy. Nothing is empty, and with beta = 0, `to` is not read.
void multiply_lazily(Device& device, Number alpha, const Value& a, const Value& b, Number beta, const View& to);

}  // namespace eigenlift::detail
