#include "src/search/point_index.hpp"

#include <utility>

namespace eigenlift::detail {

PointIndex::PointIndex(Device& device, const MetricDefinition& metric, const Input& points)
    : device_(device.shared_from_this()),
      preparation_(std::make_shared<Preparation>("NeighborIndex", device, metric, points.type, points.cols)),
      dimensions_(points.cols) {
  append(points, preparation_->needs_estimate());
}

PointIndex::PointIndex(const PointIndex& before, const Input& points) : PointIndex(before) { append(points, false); }

void PointIndex::append(const Input& points, bool estimates) {
  if (points.rows > most_neighbor_points - size()) throw ShapeError("NeighborIndex: it takes at most 2^39 points");
  const bool row_major = device_->search().packs(preparation_->formula(), points.type, points.cols);
  Array own = preparation_->allocate_points(points.rows, points.cols, 1, row_major);
  if (!own.empty()) points.write(*device_, own, false);
  if (estimates)
    preparation_->estimate({own.rows, [&](const auto& visit) {
                              if (!own.empty()) visit(own);
                            }});
  if (points.rows == 0) return;

  std::vector<Array> parts{preparation_->prepare(std::exchange(own, {}))};
  for (Index rows = points.rows; !blocks_.empty() && blocks_.back().points().rows <= 2 * rows; blocks_.pop_back()) {
    parts.insert(parts.begin(), blocks_.back().points());
    rows += parts.front().rows;
  }
  const Array joined = preparation_->join(parts, row_major);
  parts.clear();
  within_free_memory(*device_, 4 * joined.bytes(), [&](const Budget& budget) {
    blocks_.emplace_back(*device_, preparation_->formula(), joined, size(), std::nullopt, budget);
  });
}

SearchSides PointIndex::sides(const Input& queries) const {
  const InputShape held{queries.type, 1, dimensions_, InputShape::Where::stored};
  const auto cut = [this, &queries, held](const Budget& budget, Index reserved, Index /*k*/) -> Meeting {
    const Index height = block_heights(*preparation_, queries, held, budget, reserved).row;
    return [this, set = std::make_shared<PointSet>(*preparation_, queries, height)](const SearchVisitor& visit) {
      for (Index first = 0; first < set->rows(); first += set->height()) {
        const Array prepared = set->block(first);
        for (const PointBlock& block : blocks_) visit(prepared, first, block);
      }
    };
  };
  return {*preparation_, queries.rows, size(), false, bytes_to_hold(*preparation_, queries, held), cut};
}

}  // namespace eigenlift::detail
