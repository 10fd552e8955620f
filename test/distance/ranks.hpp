// Searches against a sort of the distance matrix, which the other suites hold to the oracle.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "test/support/matrices.hpp"

namespace test {

/// The columns of row i in order, as far as the first k. With `graph` the row leaves out its own.
template <class T>
std::vector<Index> ranked(const Matrix<T>& all, Index i, Index k, bool graph, std::optional<T> most) {
  std::vector<std::tuple<bool, T, Index>> order;
  for (Index j = 0; j < all.cols(); ++j) {
    const bool last = std::isnan(all(i, j));
    if ((!graph || j != i) && (!most || all(i, j) <= *most)) order.emplace_back(last, last ? 0 : all(i, j), j);
  }
  std::vector<Index> columns(std::min(order.size(), static_cast<std::size_t>(k)));
  std::partial_sort(order.begin(), order.begin() + static_cast<Index>(columns.size()), order.end());
  for (std::size_t r = 0; r < columns.size(); ++r) columns[r] = std::get<2>(order[r]);
  return columns;
}

/// Whether these are the first k of each row of `all`, among those of at most `most`.
template <class T>
boost::test_tools::assertion_result ranks(const el::Neighbors<T>& found, const Matrix<T>& all, Index k, bool graph,
                                          std::optional<T> most = {}) {
  const Matrix<Index> indices = found.indices;
  const Matrix<T> distances = found.distances;
  boost::test_tools::assertion_result result(false);
  result.message() << k << " of " << all.cols() << " points for " << all.rows() << " queries";
  if (indices.rows() != all.rows() || indices.cols() != k) return result;
  for (Index i = 0; i < all.rows(); ++i) {
    std::vector<Index> columns = ranked(all, i, k, graph, most);
    columns.resize(static_cast<std::size_t>(k), -1);
    for (Index r = 0; r < k; ++r) {
      const Index j = columns[r];
      const T distance = j < 0 ? infinity<T> : all(i, j);
      if (indices(i, r) == j && (std::isnan(distance) ? std::isnan(distances(i, r)) : distances(i, r) == distance))
        continue;
      result.message() << ": (" << i << ", " << r << ") is " << indices(i, r) << " at " << distances(i, r) << ", not "
                       << j << " at " << distance;
      return result;
    }
  }
  return true;
}

/// Whether these are the entries of each row of `all` that are at most the radius.
template <class T>
boost::test_tools::assertion_result lists(const el::NeighborLists<T>& found, const Matrix<T>& all, T radius,
                                          bool graph) {
  std::vector<Index> offsets{0};
  std::vector<Index> indices;
  std::vector<T> distances;
  for (Index i = 0; i < all.rows(); ++i) {
    for (const Index j : ranked<T>(all, i, all.cols(), graph, radius)) {
      indices.push_back(j);
      distances.push_back(all(i, j));
    }
    offsets.push_back(static_cast<Index>(indices.size()));
  }
  const auto equals = [](const auto& ours, const auto& expected) {
    const auto host = ours.to_host();
    return std::equal(host.data(), host.data() + host.size(), expected.begin(), expected.end());
  };
  boost::test_tools::assertion_result result(equals(found.offsets, offsets) && equals(found.indices, indices) &&
                                             equals(found.distances, distances));
  result.message() << found.indices.size() << " pairs within " << radius << ", where there are " << indices.size();
  return result;
}

}  // namespace test
