// Distances by their definitions, in long double, and the accuracy promise.
#pragma once

#include <vector>

#include "test/support/matrices.hpp"

namespace test {

/// Every metric, with each kind of p.
const std::vector<el::Metric>& all_metrics();

/// Whether each distance between the rows of x and y keeps the promise. A large result is checked on its edges and at
/// a lattice that meets every position in a tile.
template <class T>
boost::test_tools::assertion_result keeps_promise(const Matrix<T>& distances, const Matrix<T>& x, const Matrix<T>& y,
                                                  const el::Metric& metric);

}  // namespace test
