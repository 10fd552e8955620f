// cdist_into and pdist_into. The device computes a tile while the one before it is downloaded.
#include <algorithm>
#include <array>
#include <exception>
#include <optional>
#include <utility>

#include "src/distance/backend.hpp"
#include "src/distance/blocks.hpp"
#include "src/distance/condensed.hpp"
#include "src/distance/destination.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/shortage.hpp"

namespace eigenlift::detail {
namespace {

/// A tile has at least this many entries, unless the result has fewer.
constexpr Index least_tile = 256;
/// Enough bytes that each of a download's threads has many pieces.
constexpr Index ample_tile = Index{256} << 20;
/// A tile is never narrower than this for the sake of its height.
constexpr Index least_width = 16;

/// Some rows of x against some rows of y.
struct Tile {
  Index row;
  Index col;
  Index height;
  Index width;
};

/// Two tiles of this size take turns: a result of any size is cut often enough for them to overlap.
Index wanted_tile_bytes(const View& out) {
  return std::min(out.bytes(), std::clamp(out.bytes() / 8, ample_tile / 64, ample_tile));
}

/// Tells the user's Progress of a call that may start over.
class Reporter {
 public:
  /// Carries what the Progress threw past the handlers that would take it for a shortage of our own.
  struct Cancellation {
    std::exception_ptr cause;
  };

  explicit Reporter(const Progress& progress) : progress_(progress) {}

  void report(Index written, Index size) {
    if (!progress_ || written <= reported_) return;
    reported_ = written;
    const double fraction = static_cast<double>(written) / static_cast<double>(size);
    try {
      const FloatModeScope users(FloatMode::users);
      progress_(fraction);
    } catch (const std::exception&) {
      throw Cancellation{std::current_exception()};
    }
  }

 private:
  const Progress& progress_;
  Index reported_ = 0;
};

/// Takes one attempt at a call from its points to its destination.
class Pipeline {
 public:
  /// `out` is a column vector if it is condensed, and otherwise has a row for each of the n points of x.
  Pipeline(const char* function, const Target& target, const View& out, Index n, bool condensed, Reporter& reporter)
      : function_(function),
        target_(target),
        device_(target.device),
        out_(out),
        n_(n),
        condensed_(condensed),
        reporter_(reporter) {}

  void run(const Operand& x, const Operand& y, Preparation& preparation, Index budget) {
    // The two tiles take up to half of the budget.
    const Index scalar = size_of(out_.type);
    const Index entries = std::min(budget / 4, wanted_tile_bytes(out_)) / scalar;
    if (const Index least = std::min(out_.size(), least_tile); entries < least)
      throw_no_room_for_a_tile(function_, device_, 4 * least * scalar, budget);
    const Sides sides(function_, device_, preparation, x, y, budget, 2 * entries * scalar);
    if (preparation.needs_estimate())
      preparation.estimate(condensed_ ? sample_of({sides.y.get()}) : sample_of({sides.x.get(), sides.y.get()}));
    for (Array& buffer : buffers_) buffer = allocate(device_, out_.type, entries, 1, "a tile of distances");

    for (Index i = 0; i < x.rows; i += sides.x->height()) {
      const View from = sides.x->prepared(preparation, i);
      const Index end = condensed_ ? i + from.rows - 1 : y.rows;
      for (Index j = 0; j < end; j += sides.y->height()) {
        const View to = sides.y->prepared(preparation, j);
        cover({i, j, from.rows, std::min(to.rows, end - j)}, preparation, from, to);
      }
    }
    deliver();
  }

 private:
  struct Computed {
    Tile tile;
    View values;
    Mark ready;
  };

  /// Cuts the pairs of two blocks into tiles that are as tall as may be, since a result's columns are contiguous.
  void cover(const Tile& block, const Preparation& preparation, const View& x, const View& y) {
    const Index entries = buffers_[0].rows;
    const Index height = std::min(block.height, entries / std::min({block.width, least_width, entries}));
    const Index bottom = block.row + block.height;
    for (Index j = 0; j < block.width; j += entries / height) {
      const Index col = block.col + j;
      for (Index row = condensed_ ? std::max(block.row, col) : block.row; row < bottom; row += height) {
        const Tile tile{row, col, std::min(height, bottom - row), std::min(entries / height, block.width - j)};
        compute(tile, preparation, x.block(row - block.row, 0, tile.height, x.cols), y.block(j, 0, tile.width, y.cols));
      }
    }
  }

  /// Whether a tile runs from the diagonal to the last row. Its pairs are then one stretch of a condensed result.
  bool is_stretch(const Tile& tile) const { return condensed_ && tile.row == tile.col && tile.row + tile.height == n_; }

  void compute(const Tile& tile, const Preparation& preparation, const View& x, const View& y) {
    View values{buffers_[turn_++ % buffers_.size()].data, out_.type, tile.height, tile.width, 1, tile.height};
    if (is_stretch(tile)) {
      values.rows = condensed_index(tile.height, tile.width + 1, tile.width);
      values.cols = 1;
      device_.distance().pairwise({preparation.formula(), x, y, values, true});
    } else {
      preparation.compute(x, y, values);
    }
    Computed next{tile, values, device_.mark()};
    deliver();
    pending_ = std::move(next);
  }

  /// Writes the tile that was computed last, if there is one.
  void deliver() {
    if (!pending_) return;
    const auto& [tile, values, ready] = *pending_;
    if (!condensed_) {
      send(values, out_.block(tile.row, tile.col, tile.height, tile.width), ready);
      written_ += values.size();
    } else if (is_stretch(tile)) {
      send(values, out_.block(condensed_index(n_, tile.col + 1, tile.col), 0, values.rows, 1), ready);
      written_ += values.size();
    } else {
      scatter(tile, values, ready);
    }
    reporter_.report(written_, out_.size());
  }

  void send(const View& values, const View& to, const Mark& ready) {
    if (!target_.on_host()) return copy(device_, values, to);
    device_.download_after(ready, values, to);
    if (!std::exchange(counted_, true)) ++device_.counters.downloads;
    device_.counters.bytes_downloaded += static_cast<std::size_t>(to.bytes());
  }

  /// Each column of any other condensed tile has a place of its own. One download brings them all to the host first.
  void scatter(const Tile& tile, View values, const Mark& ready) {
    if (target_.on_host()) {
      if (!landing_) landing_ = allocate_host(static_cast<std::size_t>(buffers_[0].bytes()));
      if (!landing_) throw Shortage(message(function_, ": the host has no room for a tile"));
      const View on_device = values;
      values.data = landing_.get();
      send(on_device, values, ready);
    }
    const Index bottom = tile.row + tile.height;
    for (Index j = 0; j < tile.width && tile.col + j + 1 < bottom; ++j) {
      const Index row = std::max(tile.row, tile.col + j + 1);
      const View from = values.block(row - tile.row, j, bottom - row, 1);
      const View to = out_.block(condensed_index(n_, row, tile.col + j), 0, from.rows, 1);
      target_.on_host() ? copy_on_host(from, to) : copy(device_, from, to);
      written_ += from.rows;
    }
  }

  const char* function_;
  const Target& target_;
  Device& device_;
  View out_;
  Index n_;
  bool condensed_;
  Reporter& reporter_;

  std::array<Array, 2> buffers_;
  std::size_t turn_ = 0;
  std::optional<Computed> pending_;
  Block landing_;
  Index written_ = 0;
  bool counted_ = false;
};

/// The arguments are as for a Pipeline.
void stream(const char* function, const Target& target, const View& out, const Operand& x, const Operand& y,
            bool condensed, MetricDefinition metric, const Progress& progress) try {
  const FloatModeScope standard;
  // The download sets the pace, and so the direct kernel's bits are free: they do not show the tiling.
  metric.direct = true;
  Preparation preparation(function, target.device, metric, out.type, x.cols);
  Reporter reporter(progress);
  within_free_memory(target.device, bytes_to_hold(preparation, x, y) + 2 * wanted_tile_bytes(out), [&](Index budget) {
    Pipeline(function, target, out, x.rows, condensed, reporter).run(x, y, preparation, budget);
  });
} catch (const Reporter::Cancellation& cancellation) {
  std::rethrow_exception(cancellation.cause);
}

void report_nothing_to_do(const Progress& progress) {
  if (progress) progress(1);
}

}  // namespace

void stream_cross_distances(const Destination& out, Operand& x, Operand& y, const MetricDefinition& metric,
                            const Progress& progress) {
  constexpr const char* function = "cdist_into";
  check_coordinates(function, x, y, metric);
  if (const Window given = shape_of(out); given.rows != x.rows || given.cols != y.rows)
    throw ShapeError(message(function, ": the destination is ", shape(given), ", but the result is ",
                             shape(x.rows, y.rows), "; it is not resized"));
  if (x.rows == 0 || y.rows == 0) return report_nothing_to_do(progress);
  const Target target(function, out, {&x, &y});
  if (runs_along_rows(target.memory)) {
    stream(function, target, target.memory.transposed(), y, x, false, metric, progress);
  } else {
    stream(function, target, target.memory, x, y, false, metric, progress);
  }
}

void stream_condensed_distances(const Destination& out, Operand& x, const MetricDefinition& metric,
                                const Progress& progress) {
  constexpr const char* function = "pdist_into";
  check_coordinates(function, x, x, metric);
  const Index pairs = pairs_among(x.rows, "pdist_into: the result");
  const Window given = shape_of(out);
  if (given.rows * given.cols != pairs || (given.rows > 1 && given.cols > 1))
    throw ShapeError(message(function, ": the destination is ", shape(given), ", but ", x.rows,
                             " points need a vector of ", pairs, "; it is not resized"));
  if (pairs == 0) return report_nothing_to_do(progress);
  const Target target(function, out, {&x});
  const View vector = given.cols == 1 ? View(target.memory) : target.memory.transposed();
  stream(function, target, vector, x, x, true, metric, progress);
}

}  // namespace eigenlift::detail
