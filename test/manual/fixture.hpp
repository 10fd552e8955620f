// What the manual's snippets take for granted.
#pragma once

#include <Eigen/Cholesky>
#include <iostream>
#include <vector>

#include "test/support/matrices.hpp"

namespace test {

inline const Eigen::MatrixXf X = gaussian<float>(500, 16, 1);
inline const Eigen::MatrixXf Y = gaussian<float>(300, 16, 2);
inline const Eigen::VectorXf y = gaussian<float>(500, 1, 3);

/// No snippet may throw, or leave the device for an operation.
inline void check_snippet(void (*snippet)()) {
  BOOST_CHECK_NO_THROW(snippet());
  BOOST_TEST(el::stats().host_fallbacks == 0U);
}

}  // namespace test

#define SNIPPET(name)                                   \
  static void name##_text();                            \
  TEST_CASE(name) { test::check_snippet(name##_text); } \
  static void name##_text()
