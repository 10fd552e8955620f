// Lazy values as formulas for kernels that store no distance. Each function declines, having written nothing, if the
// back end has no kernel for its job.
#pragma once

#include "src/eval/evaluate.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail {

/// Ends a value with a reduction.
bool reduce_in_registers(Device& device, const Value& value, const Ending& ending);

/// A value times a factor, in double. `distances`, if there are any, are what the factor's slope reads.
std::optional<Array> multiply_in_registers(Device& device, const Value& value, const Factor& factor,
                                           const Value& distances = {});

/// Does a job whose distances are the rows of a value.
bool select_in_registers(Device& device, const Value& value, const NeighborJob& job);

}  // namespace eigenlift::detail
