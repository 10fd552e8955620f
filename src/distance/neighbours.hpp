// What all searches for nearest neighbours share.
#pragma once

#include "src/runtime/device.hpp"

namespace eigenlift::detail {

/// Throws ArgumentError or ShapeError, naming `function`, unless k neighbours can be found among so many points.
void check_search(const char* function, Index k, Index points);

/// What a search keeps of its budget for the back end's candidates. The points may take the rest.
Index reserved_for_candidates(const char* function, const Device& device, Index k, Index budget);

}  // namespace eigenlift::detail
