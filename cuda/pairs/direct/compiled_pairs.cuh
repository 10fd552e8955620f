// Finds and launches the CompiledLoop of a formula.
#pragma once

#include <optional>
#include <vector>

#include "cuda/jit/kernel_cache.hpp"
#include "cuda/pairs/direct/pair_sets.cuh"

namespace eigenlift::detail::gpu {

/// It refers to the context and the formula.
class CompiledPairs {
 public:
  /// What is to become of the values, if not the formula's own reduction.
  struct Request {
    Index steps;  ///< The interpreter takes about the time of so many for each pair.
    Rounding rounding;
    const Factor* factor = nullptr;
    Index k = 0;  ///< Of a selection.
    /// Of points that are Unstaged. With more, a tile's distances save more time than storing them takes.
    Index most_bytes = 256;
  };

  /// The parts of a launch beside its grid.
  struct Memory {
    void* partial;
    const void* factor = nullptr;
    View origins = {};
    const void* parameters = nullptr;
  };

  CompiledPairs(const JobContext& context, KernelCache& kernels, const PairFormula& formula, const Request& request);

  /// Whether there is a kernel. Otherwise the rest is of no use.
  explicit operator bool() const { return kernel_ != nullptr; }

  const LoopShape& shape() const { return shape_; }
  /// Of a grid's results.
  Index splits(const PairGrid& grid) const { return grid.blocks.y * splits_each(); }

  PairGrid plan(Index state_bytes, Index waves = 12) const;
  void launch(const PairGrid& grid, const Memory& memory) const;

 private:
  std::string write(const Request& request);
  Index splits_each() const { return shape_.by_mma ? 1 : shape_.sharers; }

  const JobContext& context_;
  const PairFormula& formula_;
  Index k_;
  std::unique_ptr<PairSets> sets_;
  std::vector<Step> operands_;
  const void* weights_ = nullptr;  ///< Those that close a sum, which takes them in as it adds.
  LoopShape shape_{};
  const void* kernel_ = nullptr;
};

/// Of all the stages.
Index count_steps(const PairFormula& formula);

}  // namespace eigenlift::detail::gpu
