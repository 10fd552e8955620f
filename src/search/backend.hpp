// What a back end does for searches.
#pragma once

#include <optional>

#include "src/points/backend.hpp"
#include "src/runtime/array.hpp"
#include "src/runtime/budget.hpp"
#include "src/search/ranking.hpp"
#include "src/search/tree_job.hpp"

namespace eigenlift::detail {

/// The k nearest of a block of points for each query. They are ranked by the direct kernel's distance, with NaN last,
/// and then by index. Both sides are prepared as for a DistanceJob, and a block may have fewer than k points.
struct NeighborJob {
  Formula metric;
  View queries;
  View points;
  Index first_index = 0;      ///< The index of the first row of `points`.
  std::optional<Index> self;  ///< If set, query i passes over the point whose index is `*self + i`.
  View indices;               ///< queries × k, nearest first, at any strides.
  View distances;
  bool seeded = false;     ///< The results already hold the nearest of other points, which these compete with.
  Budget budget;           ///< For the back end's workspace.
  void* packed = nullptr;  ///< What `pack` made of the points, if anything.
};

/// The most points that a NeighborJob may number.
constexpr Index most_neighbor_points = Index{1} << 39;

/// What the ways to search take, in nanoseconds of the whole device, for one metric and one kind of points.
struct SearchCosts {
  double start;     ///< A direct search of any size.
  double pair;      ///< In a direct search, for each pair,
  double neighbor;  ///< and for each neighbor that it finds.
  Index idle;       ///< Reading the points takes as long as this many queries.
  double sorting;   ///< Building a tree of any size,
  double point;     ///< and for each of its points.
  double visit;     ///< For a group of queries to visit a leaf or a node, among many groups,
  double latency;   ///< and alone.
  int widest_group;
  Index least_groups;  ///< That keep the device busy.
};

/// Lists of neighbors, one after another.
struct RadiusLists {
  View offsets;  ///< Where each starts, and where the last ends.
  View indices;
  View distances;
};

class SearchBackend {
 public:
  virtual ~SearchBackend() = default;

  virtual SearchCosts costs(const Formula& metric, const View& points) const = 0;

  /// Whether it would pack points of this kind that are searched again and again. They should then be row-major.
  virtual bool packs(const Formula& /*metric*/, ScalarType /*type*/, Index /*d*/) const { return false; }
  /// A form of them that speeds up `nearest`, or nothing if that does not fit.
  virtual Array pack(const Formula& /*metric*/, const View& /*points*/, const Budget& /*budget*/) { return {}; }

  /// By direct distances. Throws OutOfMemory if the limit leaves no workspace for even one query.
  virtual void nearest(const NeighborJob& job) = 0;

  /// Does a job whose distances are the columns of a formula, in one kernel. Returns false, having written nothing, if
  /// tiles would serve better. Throws OutOfMemory.
  virtual bool select(const PairFormula& /*formula*/, const NeighborJob& /*job*/) { return false; }

  /// Offers the heaps a job's distances to its points from `first_point` on. Those from 0 on find the heaps empty.
  virtual void sift(const View& distances, Index first_point, const Heaps& heaps, const NeighborJob& job) = 0;

  /// Adds the pairs within a radius to the lists. `distances` has a row for each query, and the list of row i is
  /// `owners[i]`, or i if there are no owners.
  virtual void collect(const View& distances, const Index* owners, const Scope& scope, const Collector& to) = 0;

  /// The Rows of the points in the order of a space-filling curve. Equal points keep their order, and those that are
  /// not finite come last. It waits for the device.
  virtual Array spatial_order(Device& device, const Formula& metric, const View& points) = 0;
  /// Fills in a tree that has its memory.
  virtual void build(const View& points, const Row* order, const BoxTree& tree) = 0;
  virtual void traverse(const TreeJob& job) = 0;

  /// Gives a job the Hits that a tree found for it.
  virtual void merge(const void* hits, const NeighborJob& job) = 0;
  /// The same for the neighbors of some of its queries, among which may be the queries' own points.
  virtual void merge(const View& indices, const View& distances, const Index* owners, const NeighborJob& job) = 0;
  /// The same for heaps, which it destroys.
  virtual void merge(const Heaps& heaps, const NeighborJob& job) = 0;
  /// Puts −1 and infinity in the place of each neighbor that is not within the distance.
  virtual void cut_off(const View& indices, const View& distances, double most) = 0;

  /// Turns counts into the sums of those before each.
  virtual void accumulate(Device& device, const View& counts) = 0;
  /// Lists the places after which such sums of zeros and ones rise.
  virtual void list_rises(const View& sums, const View& places) = 0;
  /// Ranks each list as `nearest` does.
  virtual void sort_lists(Device& device, const RadiusLists& lists, const Budget& budget) = 0;
};

}  // namespace eigenlift::detail
