// Writing in place, for the functions that have a destination.
#pragma once

#include <initializer_list>

#include "src/eval/evaluate.hpp"

namespace eigenlift::detail {

/// Readies a stored node for writing: nothing else sees its memory any more, and it has no mirror.
void make_exclusive(Device& device, std::shared_ptr<Node>& node);

/// The memory behind a place that is not empty, for writing in place. No snapshot shares it any more, and it overlaps
/// none of `sources`. It is on the current device, unless it is the user's own memory somewhere else.
Array writable(const Place& place, std::initializer_list<Operand*> sources);

}  // namespace eigenlift::detail
