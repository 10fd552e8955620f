// Nearest neighbors by direct distances. The kernels for each scalar type are compiled in a file of their own.
#pragma once

#include "cuda/pairs/job_context.hpp"
#include "cuda/runtime/stream.hpp"
#include "src/search/backend.hpp"
#include "src/search/ranking.hpp"
#include "src/search/tile_order.hpp"

namespace eigenlift::detail::gpu {

/// The tiles that a job's search kernel takes.
struct SearchShape {
  int points;
  int least_queries;
  int most_queries;
  int resident_blocks;  ///< Of the whole GPU.
};

/// A block takes a tile of queries through one split, a stretch of the order of the points, and keeps a TopK for each.
struct SearchPlan {
  TileOrder order;
  int queries;  ///< Of a block.
  int splits;
  int kept;      ///< How many points a split finds for a query: k, unless it has fewer.
  int capacity;  ///< Of a list.
  Index run;     ///< A query's finalists: each split's, and then the seeds in order.
  RowMap rows = {};
  Candidate* lists = nullptr;
  Candidate* finalists = nullptr;
};

template <class T>
SearchShape search_shape(const Stream& stream, const NeighborJob& job);

/// Fills in each split's finalists. The seeds are there already.
template <class T>
void search(const Stream& stream, const NeighborJob& job, const SearchPlan& plan);

/// Does any job, without waiting for the GPU. Its workspace shrinks to the budget. With `chosen`, the queries are
/// only some of those that have results, and it lists the row of each.
void search_directly(Stream& stream, Device& device, const NeighborJob& job, const unsigned* chosen = nullptr);

}  // namespace eigenlift::detail::gpu
