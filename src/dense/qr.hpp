// Householder QR whose Q is checked, and its form for tall matrices.
#pragma once

#include <functional>
#include <vector>

#include "src/dense/working_copy.hpp"

namespace eigenlift::detail::dense {

/// Factorizes in place each of the `blocks` matrices that are stacked in `a`, and returns their reflectors' scales as
/// a batch. `reload` puts the input back, in case the first attempt fails.
Array checked_qr(const char* function, const Array& a, Index blocks, const std::function<void()>& reload);

/// A = Q R for an m × k matrix of any height, as a tree. The rows are cut into leaves, each leaf is factorized, and
/// their triangles are stacked and factorized in the same way. So no sum is longer than a leaf, and the rounding
/// errors in R do not grow with m.
class TallQr {
 public:
  /// Computes in `type`, which may be wider than A's. It may overwrite A, which `reload` puts back. Given `sides`, it
  /// finds the first k rows of Qᴴ B and may overwrite B. Without, it keeps Q.
  TallQr(const char* function, ScalarType type, const Array& a, const std::function<void()>& reload,
         const std::optional<Array>& sides);

  /// R is the upper triangle of this k × k matrix.
  const Array& r() const { return r_; }
  const Array& projected_sides() const { return sides_; }

  /// The thin Q times a matrix of k rows.
  Array times_q(Array x) const;

 private:
  /// Neighboring leaves of one height, which are factorized as a batch.
  struct Panel {
    Index first_row;
    Index first_leaf;
    Array reflectors;
    Array scales;
  };

  /// Replaces `r_` and `sides_` by the stacked tops of their factorized leaves.
  void shorten(const char* function, ScalarType type, const std::function<void()>& reload, bool keeps_q);

  Array r_;
  Array sides_;
  std::vector<std::vector<Panel>> levels_;
};

}  // namespace eigenlift::detail::dense
