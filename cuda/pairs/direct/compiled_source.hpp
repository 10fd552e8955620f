// The shapes and the sources of the kernels of compiled.cuh and custom.cuh. No text comes from the user.
#pragma once

#include <string>
#include <vector>

#include "cuda/jit/program.hpp"
#include "src/points/summand.hpp"

namespace eigenlift::detail::gpu {

/// What a CompiledLoop is to do with a program's values.
struct LoopJob {
  struct Set {
    const char* metric;  ///< The name of a struct template.
    int d = 0;
  };

  ScalarType type;
  std::vector<Set> sets;
  int most_results;
  Index columns = 0;  ///< Of a product. With none, the pass's reduction ends it.
  Summand summand = Summand::row;
  bool may_take_mma = false;
};

/// As a CompiledLoop takes them.
struct LoopShape {
  int results;
  int lanes;
  int width;
  int resident_blocks;
  int sharers = 1;  ///< With 4, a product is on tensor cores, in double.
};

/// A thread's pairs each have a copy of the program, so a long one gets fewer, and takes less than a second to compile.
LoopShape shape_for(const LoopJob& job, const Program& program);

/// For a program that is named Formula.
std::string loop_source(const LoopJob& job, const Program& program, LoopShape shape);

/// Whether a metric is so short that LargeTiles gain anything, and compile as quickly.
bool fits_large_tiles(const Program& term, const Program& finish);

/// For programs that are named Term and Finish. The kernel takes the arguments of `pairwise_kernel`.
std::string custom_source(ScalarType type, const Program& term, const Program& finish, bool weighted, bool swapped,
                          bool large_tiles);

}  // namespace eigenlift::detail::gpu
