// cdist_into and pdist_into. The device computes a tile while the one before it is downloaded.
#include "src/points/streaming.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <optional>
#include <utility>

#include "eigenlift/core/progress.hpp"
#include "src/points/backend.hpp"
#include "src/points/condensed.hpp"
#include "src/points/point_set.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/host_memory.hpp"

namespace eigenlift::detail {
namespace {

/// A tile has at least this many entries, unless the result has fewer.
constexpr Index least_tile = 256;
/// A tile is never narrower than this for the sake of its height.
constexpr Index least_width = 16;

/// A result of any size is cut often enough for its tiles' computing and downloading to overlap.
Index tile_bytes(const View& out, const Budget& budget) {
  constexpr Index least = Index{4} << 20;
  return std::min({out.bytes(), std::max(out.bytes() / 8, least), budget.share(Use::result_tile)});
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
class Attempt {
 public:
  Attempt(Preparation& preparation, const Array& out, Index n, bool condensed, Reporter& reporter)
      : preparation_(preparation), out_(out), n_(n), condensed_(condensed), reporter_(reporter) {}

  void run(const Input& x, const Input& y, const Budget& budget) {
    const Index scalar = size_of(out_.type);
    const Index entries = tile_bytes(out_, budget) / scalar;
    if (const Index least = std::min(out_.size(), least_tile); entries < least)
      budget.refuse(preparation_.function(), 4 * least * scalar);
    const PointSets sets(preparation_, x, y, block_heights(preparation_, x, y, budget, 2 * entries * scalar));
    sets.estimate(!condensed_);
    for (Array& buffer : buffers_) buffer = allocate(device_, out_.type, entries, 1, "a tile of distances");

    // The pairs of two blocks are cut into tiles that are as tall as may be, since a result's columns are contiguous.
    const auto cover = [&](const Window& block, const View& from, const View& to) {
      const Index height = std::min(block.rows, entries / std::min({block.cols, least_width, entries}));
      TileGrid{block, height, entries / height, condensed_}.for_each([&](const Window& tile) {
        compute(tile, rows_of(from, tile.origin.row - block.origin.row, tile.rows),
                rows_of(to, tile.origin.col - block.origin.col, tile.cols));
      });
    };
    sets.for_each_tile(cover, condensed_);
    deliver();
  }

 private:
  struct Computed {
    Window tile;
    View values;
    Mark ready;
  };

  bool on_host() const { return !out_.buffer; }

  /// Whether a tile runs from the diagonal to the last row. Its pairs are then one stretch of a condensed result.
  bool is_stretch(const Window& tile) const {
    return condensed_ && tile.origin.row == tile.origin.col && tile.origin.row + tile.rows == n_;
  }

  void compute(const Window& tile, const View& x, const View& y) {
    std::swap(buffers_[0], buffers_[1]);
    View values{buffers_[0].data, out_.type, tile.rows, tile.cols, 1, tile.rows};
    if (is_stretch(tile)) {
      values.rows = condensed_index(tile.rows, tile.cols + 1, tile.cols);
      values.cols = 1;
      compute_pairs(device_, {preparation_.formula(), x, y, values, true});
    } else {
      preparation_.compute(x, y, values);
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
      send(values, block_of(out_, tile), ready);
      written_ += values.size();
    } else if (is_stretch(tile)) {
      send(values, out_.block(condensed_index(n_, tile.origin.col + 1, tile.origin.col), 0, values.rows, 1), ready);
      written_ += values.size();
    } else {
      scatter(tile, values, ready);
    }
    reporter_.report(written_, out_.size());
  }

  void send(const View& values, const View& to, const Mark& ready) {
    if (!on_host()) return copy(device_, values, to);
    device_.download_after(ready, values, to);
    if (!std::exchange(counted_, true)) device_.counters->add(Count::downloads);
    device_.counters->add(Count::bytes_downloaded, to.bytes());
  }

  /// Each column of any other condensed tile has a place of its own. One download brings them all to the host first.
  void scatter(const Window& tile, View values, const Mark& ready) {
    if (on_host()) {
      if (!landing_) landing_ = allocate_host(static_cast<std::size_t>(buffers_[0].bytes()));
      if (!landing_) throw Shortage(message(preparation_.function(), ": the host has no room for a tile"));
      const View on_device = values;
      values.data = landing_.get();
      send(on_device, values, ready);
    }
    const Index bottom = tile.origin.row + tile.rows;
    for (Index j = 0; j < tile.cols && tile.origin.col + j + 1 < bottom; ++j) {
      const Index row = std::max(tile.origin.row, tile.origin.col + j + 1);
      const View from = values.block(row - tile.origin.row, j, bottom - row, 1);
      const View to = out_.block(condensed_index(n_, row, tile.origin.col + j), 0, from.rows, 1);
      on_host() ? copy_on_host(from, to) : copy(device_, from, to);
      written_ += from.rows;
    }
  }

  Preparation& preparation_;
  Device& device_ = preparation_.device();
  const Array& out_;
  Index n_;
  bool condensed_;
  Reporter& reporter_;

  std::array<Array, 2> buffers_;
  std::optional<Computed> pending_;
  Block landing_;
  Index written_ = 0;
  bool counted_ = false;
};

}  // namespace

void stream_distances(Preparation& preparation, const Input& x, const Input& y, const Array& out, bool condensed,
                      const Progress& progress) try {
  Device& device = preparation.device();
  Reporter reporter(progress);
  within_free_memory(
      device, bytes_to_hold(preparation, x, y) + 2 * tile_bytes(out, Budget(device)),
      [&](const Budget& budget) { Attempt(preparation, out, x.rows, condensed, reporter).run(x, y, budget); });
} catch (const Reporter::Cancellation& cancellation) {
  std::rethrow_exception(cancellation.cause);
}

}  // namespace eigenlift::detail
