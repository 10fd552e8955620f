#include "src/distance/blocks.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "src/graph/node.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// Nothing overlaps the upload of the first block, and larger ones gain nothing.
constexpr Index ample_block = Index{256} << 20;

/// The device memory that holding an argument's points takes.
class Footprint {
 public:
  Footprint(const Operand& points, const Preparation& preparation) : rows_(points.rows) {
    const bool stored = points.value && points.value->node->op == Op::stored;
    const Index raw = stored ? 0 : checked_product(points.cols, size_of(points.type), "a point");
    whole_ = raw + preparation.bytes_per_point();
    streamed_ = whole_ + (points.value ? 0 : raw);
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

Array Stages::upload(const View& host) {
  if (!buffers_[0].buffer) {
    for (Array& buffer : buffers_) buffer = allocate(device_, host.type, height_, host.cols, "a block of points");
    is_free_ = device_.mark();
    if (counted_) ++device_.counters.uploads;
  }
  const Array& stage = buffers_[turn_++ % buffers_.size()];
  const bool row_major = runs_along_rows(host);
  const View block{stage.data, stage.type, host.rows, host.cols, row_major ? host.cols : 1, row_major ? 1 : host.rows};
  device_.upload_after(std::exchange(is_free_, device_.mark()), host, block);
  device_.counters.bytes_uploaded += static_cast<std::size_t>(block.bytes());
  return stage.showing(block);
}

Array PointBlocks::raw(Index first) {
  if (first == raw_first_) return raw_;
  raw_ = {};
  const Index rows = std::min(height_, points_.rows - first);
  if (points_.value) {
    Value block = *points_.value;
    block.window = block.window.block(first, 0, rows, points_.cols);
    raw_ = resident(device_, block);
  } else if (rows == points_.rows) {
    raw_ = resident(device_, points_);
  } else {
    raw_ = stages_.upload(points_.host().view.block(first, 0, rows, points_.cols));
  }
  raw_first_ = first;
  return raw_;
}

View PointBlocks::prepared(const Preparation& preparation, Index first) {
  if (first == prepared_first_) return prepared_;
  prepared_ = {};
  prepared_ = preparation.prepare(raw(first));
  prepared_first_ = first;
  raw_ = {};
  raw_first_ = -1;
  return prepared_;
}

void throw_no_room_for_a_tile(const char* function, const Device& device, Index needed, Index budget) {
  const bool limited = needed > static_cast<Index>(device.pool.available());
  throw OutOfMemory(message(function, ": the ", limited ? "memory limit" : "free memory",
                            " is too small for one tile, which needs ", needed, " bytes where it leaves ", budget));
}

Index bytes_to_hold(const Preparation& preparation, const Operand& x_points, const Operand& y_points) {
  const auto bytes = [&](const Operand& points) {
    constexpr Index most = std::numeric_limits<Index>::max() / 4;
    const Footprint footprint(points, preparation);
    return footprint.fits(most) ? footprint.whole() : most;
  };
  return bytes(x_points) + (&x_points == &y_points ? 0 : bytes(y_points));
}

Sides::Sides(const char* function, Device& device, const Preparation& preparation, const Operand& x_points,
             const Operand& y_points, Index budget, Index reserved) {
  const Index room = budget - std::max(reserved, preparation.estimate_workspace());
  const bool same = &x_points == &y_points;
  const Footprint outer(x_points, preparation);
  const Footprint inner(y_points, preparation);
  if (same && inner.fits(room)) {
    x = y = std::make_shared<PointBlocks>(device, x_points, x_points.rows);
    return;
  }
  // A side that needs less than half leaves the rest to the other.
  const Index half = room / 2;
  const Index x_share = outer.fits(half) ? outer.whole() : inner.fits(half) ? room - inner.whole() : half;
  const Index x_height = outer.height(x_share, inner.fits(half) ? ample_block : x_share);
  const Index y_height = inner.height(room - x_share, ample_block);
  if ((x_height < 1 && x_points.rows > 0) || y_height < 1) {
    const Index needed = budget - room + 2 * std::max(outer.one_point(), inner.one_point());
    throw_no_room_for_a_tile(function, device, needed, budget);
  }
  x = std::make_shared<PointBlocks>(device, x_points, x_height, !same);
  y = std::make_shared<PointBlocks>(device, y_points, y_height);
}

Sample sample_of(const std::vector<PointBlocks*>& sources) {
  Index size = 0;
  for (const PointBlocks* source : sources) size += source->rows();
  return {size, [sources](const std::function<void(const View&)>& visit) {
            for (PointBlocks* source : sources) {
              for (Index first = 0; first < source->rows(); first += source->height()) visit(source->raw(first));
            }
          }};
}

}  // namespace eigenlift::detail
