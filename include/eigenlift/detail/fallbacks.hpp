// Members of Eigen's that have no device form. They would run on the host mirror without these declarations too, but
// with them a HostFallback and the trace can say which it was.
#pragma once

#include <utility>

#include "eigenlift/detail/reductions.hpp"

namespace eigenlift::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.

#define EIGENLIFT_FORWARD(name, operand)                                                     \
  template <class... Arguments>                                                              \
  auto name(Arguments&&... arguments) const {                                                \
    return operand(#name "()").name(std::forward<Arguments>(arguments)...);                  \
  }                                                                                          \
  template <int Option, class... Arguments>                                                  \
  auto name(Arguments&&... arguments) const {                                                \
    return operand(#name "()").template name<Option>(std::forward<Arguments>(arguments)...); \
  }

/// One that gives its answer at once, and one that gives an expression.
#define EIGENLIFT_EAGER(name) EIGENLIFT_FORWARD(name, named)
#define EIGENLIFT_LAZY(name) EIGENLIFT_FORWARD(name, kept)

// NOLINTEND(bugprone-macro-parentheses)

template <class T, int Rows, int Cols, class Kind>
class Fallbacks : public Reductions<T, Rows, Cols, Kind> {
  using Seen = Leaf<T, Rows, Cols, Kind>;

  // NOLINTBEGIN(readability-const-return-type): Eigen's expressions on a Leaf that is not const hope to write to it.
  const Seen named(const char* operation) const { return Seen(this->place_, Holder::user, operation); }
  const Seen kept(const char* operation) const {
    return Seen(Place(this->place_.snapshot(KeptPointers::do_not_reach_it)), Holder::user, operation);
  }
  // NOLINTEND(readability-const-return-type)

 public:
  using Reductions<T, Rows, Cols, Kind>::Reductions;

  // clang-format off
  EIGENLIFT_EAGER(redux) EIGENLIFT_EAGER(visit) EIGENLIFT_EAGER(isMuchSmallerThan) EIGENLIFT_EAGER(isConstant)
  EIGENLIFT_EAGER(isOnes) EIGENLIFT_EAGER(isIdentity) EIGENLIFT_EAGER(isDiagonal) EIGENLIFT_EAGER(isUnitary)
  EIGENLIFT_EAGER(isUpperTriangular) EIGENLIFT_EAGER(isLowerTriangular) EIGENLIFT_EAGER(isOrthogonal)

  EIGENLIFT_LAZY(unaryExpr) EIGENLIFT_LAZY(binaryExpr) EIGENLIFT_LAZY(arg) EIGENLIFT_LAZY(asinh) EIGENLIFT_LAZY(acosh)
  EIGENLIFT_LAZY(atanh) EIGENLIFT_LAZY(rint)
  // clang-format on
};

#undef EIGENLIFT_LAZY
#undef EIGENLIFT_EAGER
#undef EIGENLIFT_FORWARD

}  // namespace eigenlift::detail
