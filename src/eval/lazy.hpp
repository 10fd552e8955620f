// Distances as a leaf of the graph. Any window on them is computed when it is wanted, and not kept.
#pragma once

#include "src/eval/evaluate.hpp"
#include "src/points/summand.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail {

/// Whether their metric promises that each depends on its two points alone.
bool is_direct(const Node& distances);

/// Into memory of any layout, for distances that are not a line.
void compute_distances(Device& device, const Value& distances, const View& to);

/// Into new memory. A line that is repeated takes the room of one.
Array resident_distances(Device& device, const Value& distances);

/// Whether the last bits of a lazy value can depend on the tiles in which it is computed.
bool shows_tiling(Device& device, const Value& value);

/// Tiles of a lazy value that fit a budget. Its products must have been computed. The user of a tile takes `own_bytes`
/// for each coefficient. Throws OutOfMemory if the limit has no room for a single one.
TileGrid lazy_tiles(const Budget& budget, Device& device, const Value& value, Index own_bytes = 0);

/// Ends a lazy value with a reduction, in kernels that store no distance. Returns false, having written nothing, if the
/// back end has none for it.
bool reduce_in_registers(Device& device, const Value& value, const Ending& ending);

/// The same for a b, in double, where a is lazy and b is not. Row i of `origins` belongs to row i of a.
std::optional<Array> multiply_in_registers(Device& device, const Value& a, const Value& b,
                                           Summand summand = Summand::row, const View& origins = {});

/// Ends a lazy value with a reduction.
void reduce_lazily(Device& device, Value value, Ending ending);

/// to = alpha a b + beta to, where a or b is lazy. Nothing is empty, and with beta = 0, `to` is not read.
void multiply_lazily(Device& device, Number alpha, const Value& a, const Value& b, Number beta, const View& to);

}  // namespace eigenlift::detail
