// Searches in a tree, and the sorts that they need.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail::gpu {

// These are as in SearchBackend and PortableSearch.

void traverse_tree(const Stream& stream, const TreeJob& job);
void sort_pairs(const Stream& stream, Device& device, const View& keys, const View& rows, int bits);
void accumulate(const Stream& stream, Device& device, const View& counts);
void sort_lists(Stream& stream, Device& device, const RadiusLists& lists, const Budget& budget);

}  // namespace eigenlift::detail::gpu
