// The shapes and the sources of the kernels of compiled.cuh and custom.cuh. No text comes from the user.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/jit/program.hpp"
#include "src/metrics/formula.hpp"

namespace eigenlift::detail::gpu {

/// The kinds of sets in the short loop.
enum class Reading { staged, unstaged, expanded };

/// The definitions that end with a CompiledMetric.
struct CustomSource {
  std::string text;
  Index size;             ///< As a Program's.
  bool fits_large_tiles;  ///< It is so short that LargeTiles gain something, and compile as quickly.
};

/// `steps` is the type that holds the operands, to which the metric's are added.
CustomSource write_custom(const std::string& name, const Formula& metric, ScalarType type, const char* steps,
                          std::vector<Step>& operands);

/// For a metric that is named Metric. The kernel takes the arguments of `pairwise_kernel`.
std::string custom_source(ScalarType type, const CustomSource& metric, bool large_tiles);

/// What a CompiledLoop is to do with a program's values.
struct LoopJob {
  struct Set {
    std::string metric;  ///< The name of its type.
    int d = 0;
    Reading reading = Reading::staged;
    Index size = 8;           ///< Of its code for one pair, as a Program's.
    std::string custom = {};  ///< The definitions of a custom metric.
  };

  ScalarType type;  ///< Of the distances.
  std::vector<Set> sets;
  Pass pass;        ///< The last, with the type of the values and any reduction.
  Program program;  ///< It is named Formula.
  std::size_t operands;
  int most_results;

  bool weighs = false;  ///< The program has left the weights of its sum to the loop.
  Index columns = 0;    ///< Of a product.
  bool may_take_mma = false;
  std::optional<Program> slope = {};  ///< It is named Slope.
  bool divides = false;               ///< As a Factor does.
  Index k = 0;                        ///< Of a selection.
};

/// As a CompiledLoop takes them.
struct LoopShape {
  int results;
  int lanes;
  int width;  ///< Of a product, or of a selection's lists.
  int resident_blocks;
  int sharers = 1;
  bool by_mma = false;  ///< A product is on tensor cores, in double.
  bool rolled = false;  ///< A thread's pairs share one copy of the program.
};

/// Unless it is rolled, each pair has a copy of the program. So a long one gets fewer pairs, and takes less than a
/// second to compile. Nothing if the job does not fit a thread's registers.
std::optional<LoopShape> shape_for(const LoopJob& job);

std::string loop_source(const LoopJob& job, LoopShape shape);

}  // namespace eigenlift::detail::gpu
