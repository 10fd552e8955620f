// The leaves of a formula as the short loop's sets, and the grid that covers their pairs.
#pragma once

#include <typeinfo>
#include <vector>

#include "cuda/pairs/direct/compiled_source.hpp"
#include "cuda/pairs/direct/short_loop.cuh"
#include "cuda/pairs/job_context.hpp"
#include "cuda/runtime/launcher.cuh"
#include "src/metrics/dispatch.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu {

/// Those of the library's own kernels, which a set's `kind` numbers. The first ones may be sums of squares.
template <class T, class... Others>
using SquaredMetrics = short_loop::OneOf<SquaredEuclidean<T>, Euclidean<T>, Angular<T>, WeightedNorm<T>, Others...>;
template <class T>
using FusedMetrics = SquaredMetrics<T, Cityblock<T>, Chebyshev<T>>;

struct PairGrid {
  dim3 blocks;
  BlockShape block;
  int staged;
  Index run;
};

/// It refers to the context and the formula.
class PairSets {
 public:
  /// Whether sums of squares may be Expanded.
  enum class Expanding {
    never,
    long_points,  ///< Only where stored distances need not be direct either.
    freely
  };

  PairSets(const JobContext& context, const PairFormula& formula, Expanding expanding);

  /// Whether the loop takes every leaf. Otherwise the rest is of no use.
  bool are_complete() const { return complete_; }
  /// Whether there is one, and the library's own kernels take it in this way.
  bool are_precompiled(Reading reading) const;
  /// Of a scalar for each coordinate of each Unstaged set.
  Index unstaged_bytes() const;
  /// Whether the points of so many results a thread fit, and there are enough of them.
  bool hold(Index results) const;
  ScalarType type() const { return type_; }

  /// For a compiled kernel, whose operands take those of custom metrics. With `quick`, it is for such a Program.
  std::vector<LoopJob::Set> described(bool quick, std::vector<Step>& operands) const;

  /// Cuts x into runs: enough for so many waves of blocks that the last costs little, if their states have room. A
  /// block takes `width` points of y, and leaves `splits` states for each.
  PairGrid plan(Index width, Index splits, Index state_bytes, Index waves = 12) const;

  /// Copies the points that are not staged. It comes once, before `arguments`.
  void copy_points();

  template <class T>
  short_loop::Arguments<T> arguments(const PairGrid& grid) const;

 private:
  struct Set {
    const DistanceLeaf* leaf;
    View x = leaf->x;
    View y = leaf->y;
    Reading reading = Reading::unstaged;
    int first = 0;
    const double* wide_x = nullptr;
    const double* wide_y = nullptr;

    // From the metric's struct.
    const std::type_info* name = nullptr;
    decltype(short_loop::PairSet<float>::metric) metric = {};
    int kind = -1;
    int columns = static_cast<int>(x.cols);
    int span = 1;
    bool costly = false;
    double least_coordinate = 0;
  };

  template <class T>
  bool take_metric(Set& set) const;
  bool may_expand(const Set& set, Expanding expanding) const;
  void stage_if_short(Set& set);

  const JobContext& context_;
  Index rows_;
  Index cols_;
  ScalarType type_;
  std::vector<Set> sets_;
  Index staged_d_ = 0;  ///< Those of the same points count once.
  bool complete_;
  std::vector<Array> copies_;
};

}  // namespace eigenlift::detail::gpu
