// Points that are prepared once, and searched again and again.
#pragma once

#include <memory>
#include <vector>

#include "src/search/search.hpp"

namespace eigenlift::detail {

/// It never changes, so threads may share it. Each block is over twice as large as the next, so there are few, and a
/// point is copied into a new one only as often as the index grows by half.
class PointIndex {
 public:
  /// Of a metric that has passed `check_coordinates`.
  PointIndex(Device& device, const MetricDefinition& metric, const Input& points);

  /// The points of `before`, and then these.
  PointIndex(const PointIndex& before, const Input& points);

  Device& device() const { return *device_; }
  const Preparation& preparation() const { return *preparation_; }
  Index size() const { return size_; }
  Index dimensions() const { return dimensions_; }

  /// It refers to the index and the queries.
  SearchSides sides(const Input& queries) const;

 private:
  void append(const Input& points, bool estimates);
  void append_words(const Input& points, bool estimates);
  bool is_read_by_rows(const InputShape& points) const;
  /// The bytes of floats that narrow points become at a time, if the budget allows.
  Index ample_floats() const;
  /// Calls `visit(points, first_index)` for the narrow points, as `for_each_widened` does.
  void visit_floats(Index bytes, const std::function<void(const Array&, Index)>& visit) const;

  std::shared_ptr<Device> device_;
  std::shared_ptr<Preparation> preparation_;
  Index dimensions_;
  Index size_ = 0;
  std::vector<PointBlock> blocks_;

  /// Narrow points stay so, in place of the blocks, unless they are so short that they are likely to need a tree.
  Narrow narrow_ = Narrow::none;
  std::vector<Array> words_;
};

}  // namespace eigenlift::detail
