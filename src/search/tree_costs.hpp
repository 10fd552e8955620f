// When a tree pays, and how long a query may stay in one.
#pragma once

#include <algorithm>
#include <cmath>

#include "src/search/backend.hpp"

namespace eigenlift::detail {

/// Estimates for the searches of some queries among one block of points.
class TreeCosts {
 public:
  /// Up to this d, a tree prunes well whatever the points are.
  static constexpr Index low_d = 4;

  TreeCosts(Device& device, const Formula& metric, const View& points, Index queries, Index k)
      : costs_(device.search().costs(metric, points)),
        forced_(device.paths.tree_visits),
        points_(points),
        queries_(queries),
        k_(k) {}

  /// Queries share a traversal only as far as that leaves enough groups.
  int group() const {
    return static_cast<int>(std::min<Index>(divide_up(queries_, costs_.least_groups), costs_.widest_group));
  }
  int widest_group() const { return costs_.widest_group; }

  /// If every group made this many visits and was then left over, a fifth of the direct search's time would be lost.
  Index most_visits() const {
    const double each = std::max(static_cast<double>(divide_up(queries_, group())) * costs_.visit, costs_.latency);
    return forced_.value_or(static_cast<Index>(direct() / 5 / each));
  }

  /// Whether those are enough for well-behaved points.
  bool pays_to_search() const {
    return forced_ ? *forced_ > 0
                   : static_cast<double>(most_visits()) >= 8 * std::sqrt(group()) + static_cast<double>(k_);
  }

  /// Where the tree may turn out to be useless, building it must cost less.
  bool pays_to_build(bool surely_prunes) const {
    const double building = costs_.sorting + costs_.point * static_cast<double>(points_.rows);
    return pays_to_search() && (forced_ || building * (surely_prunes ? 2 : 10) <= direct());
  }

 private:
  double direct() const {
    const auto pairs = static_cast<double>(queries_ + costs_.idle) * static_cast<double>(points_.rows);
    return costs_.start + costs_.pair * pairs +
           costs_.neighbor * static_cast<double>(queries_) * static_cast<double>(k_);
  }

  SearchCosts costs_;
  std::optional<Index> forced_;
  View points_;
  Index queries_;
  Index k_;
};

}  // namespace eigenlift::detail
