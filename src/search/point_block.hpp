// Searches among one block of prepared points. Here a search is sent to a tree or to direct distances.
#pragma once

#include "src/search/backend.hpp"

namespace eigenlift::detail {

/// The searches that a block is made for.
struct Workload {
  Index queries;
  Index k;  ///< Or 0 for searches within a radius.
};

class PointBlock {
 public:
  /// It builds a tree if that suits the metric and the points, fits the budget, and would pay for itself. With no
  /// workload, the searches are taken to be endless, and the back end may pack the points.
  PointBlock(Device& device, const Formula& metric, Array points, Index first_index, std::optional<Workload> workload,
             const Budget& budget);

  const Array& points() const { return points_; }
  Index first_index() const { return first_index_; }

  /// The job's metric and points are this block's. Neighbors beyond the radius may be left out.
  void nearest(NeighborJob job, double radius) const;

  /// `self` is as for a NeighborJob.
  void within(const View& queries, double radius, std::optional<Index> self, Collector to, const Budget& budget) const;

 private:
  void build_tree();
  bool tree_prunes() const;

  /// The tree's job for these queries, unless the direct search would serve them better.
  std::optional<TreeJob> plan(const View& queries, Index k, const Scope& scope, const Budget& budget) const;
  /// Runs a job, and returns the queries that it left over.
  Array traverse(TreeJob job) const;
  Array gather(const View& queries, const View& chosen) const;
  void collect_directly(const View& queries, const Index* owners, const Scope& scope, const Collector& to,
                        const Budget& budget) const;

  Device* device_;
  Formula metric_;
  Array points_;
  Index first_index_;
  BoxTree tree_;
  Array tree_memory_;  ///< Empty if there is no tree.
  Array packed_;
};

}  // namespace eigenlift::detail
