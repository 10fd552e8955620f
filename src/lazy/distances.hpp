// Distances as a leaf of the graph. Any window on them is computed when it is wanted, and not kept.
#pragma once

#include "src/elementwise/pass.hpp"
#include "src/graph/node.hpp"

namespace eigenlift::detail {

/// Whether a value shows one row, column or diagonal of its node, perhaps many times over.
bool is_line(const Value& value);

/// Into memory of any layout, for distances that are not a line.
void compute_distances(Device& device, const Value& distances, const View& to);

/// Into new memory. A line that is repeated takes the room of one.
Array resident_distances(Device& device, const Value& distances);

/// The memory that either takes for each point that it meets.
Index bytes_per_point(Device& device, const Value& distances);

/// Whether each of them has the same bits in any tile.
bool is_direct(Device& device, const Value& distances);

/// Ends a lazy value with a reduction, in kernels that store no distance. Returns false, having written nothing, if the
/// back end has none for it.
bool reduce_in_registers(Device& device, const Value& value, const Ending& ending);

}  // namespace eigenlift::detail
