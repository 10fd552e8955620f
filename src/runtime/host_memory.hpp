// Host memory: allocating it and copying within it.
#pragma once

#include "eigenlift/core/view.hpp"
#include "src/runtime/pool.hpp"

namespace eigenlift::detail {

/// Uninitialized host memory, or null.
Block allocate_host(std::size_t bytes);

/// Asks for huge pages where a large destination may not have been touched yet: page faults, not the copy, set the
/// time of a download into a fresh allocation.
void advise_huge_pages(void* data, std::size_t bytes);

/// Between any two layouts, on up to `most_threads` threads.
void copy_on_host(View from, View to, int most_threads = 1);

}  // namespace eigenlift::detail
