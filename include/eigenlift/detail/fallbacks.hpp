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

/// A solver, which needs a plain matrix. Eigen 5 may take an index type as its template argument.
#define EIGENLIFT_SOLVER(name)                                  \
  EIGENLIFT_FORWARD(name, plain)                                \
  template <class PermutationIndex>                             \
  auto name() const {                                           \
    return plain(#name "()").template name<PermutationIndex>(); \
  }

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
  auto plain(const char* operation) const { return mirrored(named(operation)); }

 public:
  using Reductions<T, Rows, Cols, Kind>::Reductions;

  // clang-format off
  EIGENLIFT_EAGER(prod) EIGENLIFT_EAGER(lpNorm) EIGENLIFT_EAGER(stableNorm) EIGENLIFT_EAGER(blueNorm)
  EIGENLIFT_EAGER(hypotNorm) EIGENLIFT_EAGER(redux) EIGENLIFT_EAGER(visit) EIGENLIFT_EAGER(hasNaN)
  EIGENLIFT_EAGER(isApprox) EIGENLIFT_EAGER(isMuchSmallerThan) EIGENLIFT_EAGER(isConstant) EIGENLIFT_EAGER(isZero)
  EIGENLIFT_EAGER(isOnes) EIGENLIFT_EAGER(isIdentity) EIGENLIFT_EAGER(isDiagonal) EIGENLIFT_EAGER(isUnitary)
  EIGENLIFT_EAGER(normalized) EIGENLIFT_EAGER(stableNormalized) EIGENLIFT_EAGER(cross)

  EIGENLIFT_LAZY(reverse) EIGENLIFT_LAZY(reshaped) EIGENLIFT_LAZY(homogeneous) EIGENLIFT_LAZY(hnormalized)
  EIGENLIFT_LAZY(unaryExpr) EIGENLIFT_LAZY(binaryExpr) EIGENLIFT_LAZY(cwiseSign) EIGENLIFT_LAZY(sign)
  EIGENLIFT_LAZY(floor) EIGENLIFT_LAZY(ceil) EIGENLIFT_LAZY(round) EIGENLIFT_LAZY(cube) EIGENLIFT_LAZY(logistic)
  EIGENLIFT_LAZY(tan) EIGENLIFT_LAZY(asin) EIGENLIFT_LAZY(acos) EIGENLIFT_LAZY(atan) EIGENLIFT_LAZY(sinh)
  EIGENLIFT_LAZY(cosh) EIGENLIFT_LAZY(expm1) EIGENLIFT_LAZY(log2) EIGENLIFT_LAZY(log10) EIGENLIFT_LAZY(isNaN)
  EIGENLIFT_LAZY(isInf) EIGENLIFT_LAZY(isFinite)

  EIGENLIFT_SOLVER(ldlt) EIGENLIFT_SOLVER(lu) EIGENLIFT_SOLVER(fullPivLu) EIGENLIFT_SOLVER(colPivHouseholderQr)
  EIGENLIFT_SOLVER(fullPivHouseholderQr) EIGENLIFT_SOLVER(completeOrthogonalDecomposition) EIGENLIFT_SOLVER(jacobiSvd)
  EIGENLIFT_SOLVER(bdcSvd) EIGENLIFT_SOLVER(eigenvalues) EIGENLIFT_SOLVER(operatorNorm)
  // clang-format on
};

#undef EIGENLIFT_SOLVER
#undef EIGENLIFT_LAZY
#undef EIGENLIFT_EAGER
#undef EIGENLIFT_FORWARD

}  // namespace eigenlift::detail
