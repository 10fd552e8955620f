#include "src/points/point_set.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "src/points/narrow.hpp"

namespace eigenlift::detail {
namespace {

/// The device memory that holding an argument's points takes.
class Footprint {
 public:
  Footprint(const InputShape& points, const Preparation& preparation) : rows_(points.rows) {
    using Where = InputShape::Where;
    const Index raw = points.where == Where::stored ? 0 : checked_product(points.cols, size_of(points.type), "a point");
    const Index sent = points.narrow == Narrow::none ? raw : 4 * words_for(points.narrow, points.cols);
    whole_ = sent + widened_bytes(points.narrow, points.cols) + preparation.bytes_per_point();
    streamed_ = whole_ + (points.where == Where::host ? sent : 0);
  }

  bool fits(Index budget) const { return whole_ == 0 || rows_ <= budget / whole_; }
  /// Of points that fit some budget.
  Index whole() const { return rows_ * whole_; }
  Index one_point() const { return rows_ == 1 ? whole_ : streamed_; }

  /// Blocks of at most `most` bytes unless all fit, in whole tiles of the kernels where that is possible.
  Index height(Index budget, Index most) const {
    if (fits(budget)) return rows_;
    constexpr Index tile = 256;
    const Index rows = std::min(budget, std::max(most, streamed_)) / streamed_;
    return rows > tile ? rows / tile * tile : rows;
  }

 private:
  Index rows_;
  Index whole_;     ///< For each point, if all are held.
  Index streamed_;  ///< For each point of a block.
};

}  // namespace

Array DoubleBuffer::upload(const View& host) {
  if (!buffers_[0].buffer) {
    for (Array& buffer : buffers_) buffer = allocate(device_, host.type, height_, host.cols, "a block of points");
    is_free_ = device_.mark();
    if (counted_) device_.counters->add(Count::uploads);
  }
  std::swap(buffers_[0], buffers_[1]);
  const Array& stage = buffers_[1];
  const bool row_major = runs_along_rows(host);
  const View block{stage.data, stage.type, host.rows, host.cols, row_major ? host.cols : 1, row_major ? 1 : host.rows};
  device_.upload_after(std::exchange(is_free_, device_.mark()), host, block);
  device_.counters->add(Count::bytes_uploaded, block.bytes());
  return stage.showing(block);
}

Array PointSet::raw(Index first) {
  if (first == held_first_ && !is_prepared_) return held_;
  held_ = {};
  held_first_ = -1;
  Device& device = preparation_.device();
  if (height_ >= rows()) {
    held_ = points_.whole(device);
  } else if (const Index height = std::min(height_, rows() - first); points_.narrow != Narrow::none) {
    held_ = as_floats(uploads_.upload(rows_of(points_.words(), first, height)), points_.narrow, points_.cols);
  } else {
    const Array block = points_.row_block(device, first, height);
    held_ = points_.where == Input::Where::host ? uploads_.upload(block) : block;
  }
  held_first_ = first;
  is_prepared_ = false;
  return held_;
}

Array PointSet::block(Index first) {
  if (first == held_first_ && is_prepared_) return held_;
  held_ = height_ >= rows() && held_first_ < 0 ? preparation_.prepare(points_) : preparation_.prepare(raw(first));
  held_first_ = first;
  is_prepared_ = true;
  return held_;
}

Sample sample_of(const std::vector<PointSet*>& sets) {
  Index size = 0;
  for (const PointSet* set : sets) size += set->rows();
  return {size, [sets](const std::function<void(const View&)>& visit) {
            for (PointSet* set : sets) {
              for (Index first = 0; first < set->rows(); first += set->height()) visit(set->raw(first));
            }
          }};
}

Index bytes_to_hold(const Preparation& preparation, const InputShape& x, const InputShape& y) {
  const auto bytes = [&](const InputShape& points) {
    constexpr Index most = std::numeric_limits<Index>::max() / 4;
    const Footprint footprint(points, preparation);
    return footprint.fits(most) ? footprint.whole() : most;
  };
  return bytes(x) + (&x == &y ? 0 : bytes(y));
}

Cell block_heights(const Preparation& preparation, const InputShape& x, const InputShape& y, const Budget& budget,
                   Index reserved) {
  reserved = std::max(reserved, preparation.estimate_workspace());
  const Index room = budget.left() - reserved;
  const Footprint outer(x, preparation);
  const Footprint inner(y, preparation);
  if (&x == &y && inner.fits(room)) return {x.rows, y.rows};
  // A side that needs less than half leaves the rest to the other.
  const Index half = room / 2;
  const Index ample = budget.share(Use::point_block);
  const Index x_share = outer.fits(half) ? outer.whole() : inner.fits(half) ? room - inner.whole() : half;
  const Cell heights{outer.height(x_share, inner.fits(half) ? ample : x_share), inner.height(room - x_share, ample)};
  if ((heights.row < 1 && x.rows > 0) || heights.col < 1)
    budget.refuse(preparation.function(), reserved + 2 * std::max(outer.one_point(), inner.one_point()));
  return heights;
}

PointSets::PointSets(Preparation& metric, const Input& x_points, const Input& y_points, std::optional<Cell> heights)
    : preparation(metric) {
  const auto [x_height, y_height] = heights.value_or(Cell{x_points.rows, y_points.rows});
  const bool same = &x_points == &y_points;
  y = std::make_shared<PointSet>(preparation, y_points, y_height);
  x = same && y_height == y_points.rows ? y : std::make_shared<PointSet>(preparation, x_points, x_height, !same);
}

void PointSets::estimate(bool with_x) const {
  if (preparation.needs_estimate()) preparation.estimate(with_x ? sample_of({x.get(), y.get()}) : sample_of({y.get()}));
}

void PointSets::for_each_tile(const TileVisitor& visit, bool lower) const {
  TileGrid{{x->rows(), y->rows()}, x->height(), y->rows()}.for_each([&](Window strip) {
    const Array from = x->block(strip.origin.row);
    if (lower) strip.cols = strip.origin.row + strip.rows - 1;
    TileGrid{strip, strip.rows, y->height()}.for_each(
        [&](const Window& tile) { visit(tile, from, y->block(tile.origin.col)); });
  });
}

}  // namespace eigenlift::detail
