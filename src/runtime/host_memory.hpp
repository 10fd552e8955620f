// Host memory: allocating it and copying within it.
#pragma once

#include "eigenlift/core/view.hpp"
#include "src/runtime/pool.hpp"

namespace eigenlift::detail {

/// A block of more than this many bytes has pages of its own.
inline constexpr Index most_unpaged_bytes = Index{1} << 20;

/// Uninitialized host memory, or null.
Block allocate_host(std::size_t bytes);

/// What a program may do with some pages. Anything more ends it with SIGSEGV.
enum class Protection { read_write, read, none };

/// For the start of a block that has pages of its own. Throws OutOfMemory.
void protect(void* block, Index bytes, Protection protection);

/// Asks for huge pages where a large destination may not have been touched yet: page faults, not the copy, set the
/// time of a download into a fresh allocation.
void advise_huge_pages(void* data, std::size_t bytes);
inline void advise_huge_pages(const View& matrix) {
  if (matrix.contiguous() || matrix.transposed().contiguous())
    advise_huge_pages(matrix.data, static_cast<std::size_t>(matrix.bytes()));
}

/// Between any two layouts, on up to `most_threads` threads.
void copy_on_host(View from, View to, int most_threads = 1);

/// Whether two matrices of one shape and type hold the same bits.
bool equal_on_host(View a, View b);

/// Whether the ranges of addresses that two matrices span have any in common.
bool spans_meet(const View& a, const View& b);

}  // namespace eigenlift::detail
