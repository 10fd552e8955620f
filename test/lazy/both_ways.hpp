// Runs a check on a GPU's interpreter and on the kernel that it compiles.
#pragma once

#include "test/support/card.hpp"
#include "test/support/matrices.hpp"

namespace test {

using LongArray = Eigen::Array<long double, Eigen::Dynamic, Eigen::Dynamic>;

/// Runs `body` on the interpreter, and then compiled.
inline void both_ways(const std::function<void()>& body, bool tensor_cores = false) {
  for (const bool compiles : {false, true}) {
    BOOST_TEST_INFO_SCOPE((compiles ? "compiled" : "interpreted"));
    PathOptions forced;
    forced.compiles = compiles;
    forced.tensor_cores = tensor_cores;
    const bool launched = with_paths(forced, body).compiled_jobs > 0;
    BOOST_CHECK_EQUAL(launched, compiles && el::backend() == el::Backend::cuda && can_compile());
  }
}

template <class T>
bool is_near(const Matrix<T>& seen, const LongArray& exact, const LongArray& sizes) {
  const long double tolerance = 64 * std::numeric_limits<T>::epsilon();
  return ((seen.array().template cast<long double>() - exact).abs() <= tolerance * sizes).all();
}

}  // namespace test
