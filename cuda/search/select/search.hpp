// The search kernels for one scalar type. Each type is compiled in a file of its own.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "src/search/backend.hpp"
#include "src/search/ranking.hpp"

namespace eigenlift::detail::gpu {

/// The tiles that a job's search kernel takes.
struct SearchShape {
  int points;
  int least_queries;
  int most_queries;
  int resident_blocks;  ///< Of the whole GPU.
};

/// The rows of a job's results that a search fills: those from `first` on, or those that a list names from there on.
struct ResultRows {
  const unsigned* chosen = nullptr;
  Index first = 0;

  EIGENLIFT_HOST_DEVICE Index operator[](Index query) const {
    return chosen == nullptr ? first + query : chosen[first + query];
  }
};

/// A block takes a tile of queries through one split, a stretch of the order of the points, and keeps a TopK for each.
struct SearchPlan {
  TileOrder order;
  int queries;  ///< Of a block.
  int splits;
  int kept;      ///< How many points a split finds for a query: k, unless it has fewer.
  int capacity;  ///< Of a list.
  Index run;     ///< A query's finalists: each split's, and then the seeds in order.
  ResultRows rows = {};
  Candidate* lists = nullptr;
  Candidate* finalists = nullptr;
};

template <class T>
SearchShape search_shape(const Stream& stream, const NeighborJob& job);

/// Fills in each split's finalists. The seeds are there already.
template <class T>
void search(const Stream& stream, const NeighborJob& job, const SearchPlan& plan);

}  // namespace eigenlift::detail::gpu
