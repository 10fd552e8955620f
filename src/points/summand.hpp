// The kinds of weighted sums over points.
#pragma once

namespace eigenlift::detail {

enum class Summand {
  row,         ///< A row of a matrix, as in a product.
  difference,  ///< An origin less that row.
  direction    ///< The same, scaled to length 1 unless it is 0.
};

}  // namespace eigenlift::detail
