// GPU 0 as CUDA itself describes it, with no word from the code under test. For GPU cases only.
#pragma once

#include <cstddef>
#include <memory>

namespace test {

/// 86 for sm_86.
int compute_capability();

/// Whether NVIDIA lists it with doubles at half the speed of floats.
bool has_fast_doubles();

/// Whether the toolkit is one with which formulas are compiled.
bool can_compile();

/// Holds its free memory, except for about this much, as another program might.
std::shared_ptr<void> hold_all_but(std::size_t bytes);

}  // namespace test
