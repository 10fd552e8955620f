// All that the planner and the error bounds know of a GPU.
#pragma once

#include <optional>
#include <string>

namespace eigenlift::detail::gpu {

enum class TensorCores { none, mma, wgmma };

struct Card {
  /// A product's time for a pair, as a share of the direct kernel's, is `product + finish / d`.
  struct ProductCost {
    float product;
    float finish;

    float share(double d) const { return product + static_cast<float>(finish / d); }
  };

  int architecture;  ///< 86 for sm_86.
  int multiprocessors;
  TensorCores tensor_cores;  ///< The best that it has and that this build has code for.
  bool wide_sums;            ///< They keep two bits beyond a float's while they add, not one.
  bool fast_doubles;
  std::optional<std::string> missing;  ///< Which of its tensor cores' kernels it runs without, and why.

  // Costs, as fitted on an H100. The rates are of one multiprocessor, in a microsecond.
  static constexpr double bytes_rate = 2.1e4;
  double direct_rate(bool single) const {
    return single ? 9.1e4 : fast_doubles ? 4.8e4 : 1.5e3;
  }  ///< Coordinates of pairs.
  ProductCost split_half_cost() const { return {tensor_cores == TensorCores::wgmma ? 0.1F : 0.22F, 14}; }
  static ProductCost full_double_cost(bool single) { return single ? ProductCost{0.46F, 28} : ProductCost{0.26F, 16}; }
};

Card card_of(int device);

}  // namespace eigenlift::detail::gpu
