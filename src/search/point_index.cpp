#include "src/search/point_index.hpp"

#include <algorithm>
#include <utility>

#include "src/points/narrow.hpp"

namespace eigenlift::detail {
namespace {

Array array_of(const Array& words) { return words; }
Array array_of(const PointBlock& block) { return block.points(); }

/// The parts of the next block: those of the last blocks that are not over twice as large as what follows, which it
/// removes, and then the new one.
template <class Block>
std::vector<Array> take_parts(std::vector<Block>& blocks, Array fresh) {
  std::vector<Array> parts{std::move(fresh)};
  for (Index rows = parts.back().rows; !blocks.empty() && array_of(blocks.back()).rows <= 2 * rows; blocks.pop_back()) {
    parts.insert(parts.begin(), array_of(blocks.back()));
    rows += parts.front().rows;
  }
  return parts;
}

}  // namespace

PointIndex::PointIndex(Device& device, const MetricDefinition& metric, const Input& points)
    : device_(device.shared_from_this()),
      preparation_(std::make_shared<Preparation>("NeighborIndex", device, metric, points.type, points.cols)),
      dimensions_(points.cols) {
  constexpr Index most_d_as_floats = 8;
  if (points.cols > most_d_as_floats) narrow_ = points.narrow;
  append(points, preparation_->needs_estimate());
}

PointIndex::PointIndex(const PointIndex& before, const Input& points) : PointIndex(before) {
  if (narrow_ != Narrow::none && points.narrow != narrow_ && points.rows > 0) {  // Only floats hold both kinds.
    size_ = 0;
    narrow_ = Narrow::none;
    words_.clear();
    for (const Array& words : before.words_) append(ArrayInput(as_floats(words, before.narrow_, dimensions_)), false);
  }
  append(points, false);
}

void PointIndex::append(const Input& points, bool estimates) {
  if (points.rows > most_neighbor_points - size_) throw ShapeError("NeighborIndex: it takes at most 2^39 points");
  if (narrow_ != Narrow::none) return append_words(points, estimates);
  const bool row_major = is_read_by_rows(points);
  Array own = allocate_points(*device_, points.type, points.rows, points.cols, row_major);
  if (!own.empty()) points.write(*device_, own, false);
  if (estimates)
    preparation_->estimate({own.rows, [&](const auto& visit) {
                              if (!own.empty()) visit(own);
                            }});
  if (points.rows == 0) return;

  Array prepared = preparation_->prepare(std::exchange(own, {}));
  const Array all = preparation_->join(take_parts(blocks_, std::move(prepared)), row_major);
  size_ += points.rows;
  within_free_memory(*device_, 4 * all.bytes(), [&](const Budget& budget) {
    blocks_.emplace_back(*device_, preparation_->formula(), all, size_ - all.rows, std::nullopt, budget);
  });
}

void PointIndex::append_words(const Input& points, bool estimates) {
  if (points.rows > 0) {
    const std::vector<Array> parts = take_parts(words_, upload_words(*device_, points));
    words_.push_back(joined(parts, parts.back().cols, is_read_by_rows(points)));
    size_ += points.rows;
  }
  if (!estimates) return;
  const Index bytes = std::min(ample_floats(), Budget(*device_).share(Use::candidates));
  preparation_->estimate({size_, [&](const auto& visit) {
                            visit_floats(bytes, [&](const Array& floats, Index /*first*/) { visit(floats); });
                          }});
}

bool PointIndex::is_read_by_rows(const InputShape& points) const {
  return device_->search().packs(preparation_->formula(), points.type, points.cols);
}

Index PointIndex::ample_floats() const { return 2 * device_->distance().ample_tile() * Index{sizeof(float)}; }

void PointIndex::visit_floats(Index bytes, const std::function<void(const Array&, Index)>& visit) const {
  Index first = 0;
  for (const Array& words : words_) {
    for_each_widened(words, narrow_, dimensions_, bytes,
                     [&](const Array& floats, Index row) { visit(floats, first + row); });
    first += words.rows;
  }
}

SearchSides PointIndex::sides(const Input& queries) const {
  const InputShape held{queries.type, 1, dimensions_, InputShape::Where::stored};
  const Index wide_point =
      narrow_ == Narrow::none ? 0 : widened_bytes(narrow_, dimensions_) + preparation_->bytes_per_point();
  const Index ample = std::min(size_ * wide_point, ample_floats());
  const auto cut = [=, &queries](const Budget& budget, Index reserved, Index k) -> Meeting {
    const Index wide = std::max(wide_point, std::min(ample, (budget.left() - reserved) / 2));
    const Index height = block_heights(*preparation_, queries, held, budget, reserved + wide).row;
    return [=, set = std::make_shared<PointSet>(*preparation_, queries, height)](const SearchVisitor& visit) {
      for (Index first = 0; first < set->rows(); first += set->height()) {
        const auto meet_floats = [&](const Array& floats, Index first_index) {
          const Array prepared = set->block(first);  // Only now, so that a GPU widens while the host sends these.
          visit(prepared, first,
                {*device_, preparation_->formula(), preparation_->prepare(floats), first_index,
                 Workload{prepared.rows, k}, budget});
        };
        if (wide_point > 0) {
          visit_floats(wide / wide_point * widened_bytes(narrow_, dimensions_), meet_floats);
        } else {
          const Array prepared = set->block(first);
          for (const PointBlock& block : blocks_) visit(prepared, first, block);
        }
      }
    };
  };
  return {*preparation_, queries.rows, size_, false, bytes_to_hold(*preparation_, queries, held) + ample, cut};
}

}  // namespace eigenlift::detail
