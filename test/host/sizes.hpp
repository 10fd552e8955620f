// What the tests of coefficients, pointers and placement share.
#pragma once

#include "test/support/matrices.hpp"

namespace test {

/// The sides of the largest square of doubles that has at most 1 MiB, and of the next.
constexpr Index pinned_side = 362;
constexpr Index paged_side = 363;

inline void in_automatic_context(const std::function<void()>& body, bool strict = false) {
  in_context({0, nullptr, 0, strict, true}, body);
}

/// In the case's own context, and in an automatic one.
inline void in_either_context(const std::function<void()>& body) {
  body();
  in_automatic_context(body);
}

/// Small integers, so that every order of arithmetic gives the same result.
inline Eigen::MatrixXd integers(Index rows, Index cols, unsigned seed = 1) {
  return Eigen::MatrixXd::NullaryExpr(
      rows, cols, [seed](Index i, Index j) { return static_cast<double>((i * 7 + j * 13 + i * j + seed) % 19 - 9); });
}

}  // namespace test
