// The partial results of a reduction that threads have shared.
#pragma once

#include <vector>

#include "src/cpu/piece.hpp"

namespace eigenlift::detail::cpu {

/// Complex steps are mostly library calls, so they are compiled only once. These lanes hold every type.
using ComplexLanes = Lanes<TypeSet::all, void>;

/// Merges the splits, which have so many results each, in their order, and stores the results.
inline void deliver_tallies(const Pass& pass, std::vector<Accumulator>& tallies, Index results) {
  const std::size_t outputs = pass.whole ? 1 : static_cast<std::size_t>(results);
  with_reducer<ComplexLanes>(pass, [&](auto reducer) {
    for (std::size_t k = 0; k < outputs; ++k) {
      for (std::size_t other = k + outputs; other < tallies.size(); other += outputs)
        tallies[k].merge(reducer, tallies[other].read(reducer));
      deliver(pass, reducer, tallies[k].read(reducer), static_cast<Index>(k));
    }
  });
}

}  // namespace eigenlift::detail::cpu
