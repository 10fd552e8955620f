// Checks and plans mpi::cdist and mpi::knn. A rank's x and its result stay where they are, and y comes round the ring.
#include <algorithm>
#include <utility>

#include "src/distance/backend.hpp"
#include "src/distance/neighbours.hpp"
#include "src/graph/node.hpp"
#include "src/mpi/ring.hpp"

namespace eigenlift::detail {
namespace {

/// Collective. Adds up a binary tree and hands the totals back down it, so that every rank gets the same bits.
void add_up(Team& team, const Census& census, std::vector<WideSum>& sums) {
  const auto bytes = static_cast<Index>(sums.size() * sizeof(WideSum));
  std::vector<WideSum> theirs(sums.size());
  Messages messages(team, bytes, census.message_bytes);
  const auto send = [&](int to) {
    messages.send(sums.data(), bytes, to);
    messages.wait();
  };
  const auto receive = [&](std::vector<WideSum>& into, int from) {
    messages.receive(into.data(), bytes, from);
    messages.wait();
  };
  team.agree();

  const int first_child = 2 * team.rank() + 1;
  const int end = std::min(first_child + 2, team.size());
  for (int child = first_child; child < end; ++child) {
    receive(theirs, child);
    for (std::size_t e = 0; e < sums.size(); ++e) sums[e].add(theirs[e]);
  }
  if (team.rank() > 0) {
    const int parent = (team.rank() - 1) / 2;
    send(parent);
    receive(sums, parent);
  }
  for (int child = first_child; child < end; ++child) send(child);
}

/// Prepared points: some of this rank's x against a block of any rank's y.
struct Tile {
  View x;
  View y;
  Index row;  ///< Within this rank's x.
  Index col;  ///< Among all ranks' y.
};

/// Takes one call through all its tiles. Every member is collective.
class Sweep {
 public:
  /// `budget` and `reserved` are as for Sides.
  Sweep(Team& team, const Census& census, Preparation& preparation, const Operand& x, const Operand& y, Index budget,
        Index reserved)
      : team_(team), census_(census), preparation_(preparation), y_(y) {
    // The ring has two blocks on the device, and two more if it must compute its own.
    const Index pairs = y.value && y.value->node->op != Op::stored ? 2 : 1;
    const Index point_bytes = std::max<Index>(1, y.cols * size_of(y.type));
    const Index wanted = std::clamp<Index>(census.block_bytes / point_bytes, 1, census.largest_share);
    const Operand passing{y.type, 2 * pairs * wanted, y.cols, std::nullopt, nullptr};
    const Sides sides(team.function(), device_, preparation, x, passing, budget, reserved);
    x_ = sides.x;
    const std::vector<Index> heights = team.gather(std::clamp<Index>(sides.y->height() / pairs, 1, wanted));
    height_ = *std::min_element(heights.begin(), heights.end());
  }

  /// Estimates V or VI, if need be, from all ranks' y, and from their x too if `with_x`.
  void estimate(bool with_x) {
    if (!preparation_.needs_estimate()) return;
    PointBlocks y(device_, y_, height_, false);
    Sample sample = with_x ? sample_of({x_.get(), &y}) : sample_of({&y});
    sample.size = (with_x ? census_.x_rows : 0) + census_.y_rows();
    sample.complete = [this](std::vector<WideSum>& sums) { add_up(team_, census_, sums); };
    preparation_.estimate(sample);
  }

  /// The tiles of one block of y come in the order of their rows.
  void run(const std::function<void(const Tile&)>& compute) {
    Ring ring(team_, census_, device_, y_, height_);
    const auto visit = [&](const Array& block, Index col) {
      const Array y = preparation_.prepare(block);
      for (Index row = 0; row < x_->rows(); row += x_->height())
        compute({x_->prepared(preparation_, row), y, row, col});
    };
    ring.circulate(x_->rows() > 0 ? Ring::Visitor(visit) : nullptr);
    device_.synchronize();  // A kernel's failure must show while the other ranks still listen.
  }

 private:
  Team& team_;
  const Census& census_;
  Preparation& preparation_;
  const Operand& y_;
  Device& device_ = current_device();
  std::shared_ptr<PointBlocks> x_;
  Index height_ = 0;  ///< Of the ring's blocks.
};

}  // namespace

Value ring_distances(Team& team, const Operand& x, const Operand& y, const Metric& metric,
                     const mpi::Options& options) {
  const char* const function = team.function();
  check_coordinates(function, x, y, spec_of(metric));
  const Census census = take_census(team, x, y, std::nullopt, metric, options);

  Device& device = current_device();
  Array result = allocate(device, x.type, x.rows, census.y_rows(), "mpi::cdist: the result");
  if (census.x_rows > 0 && census.y_rows() > 0) {
    Preparation preparation(function, device, spec_of(metric), y.type, y.cols);
    // A matrix product's bits depend on the blocks, so these follow the limit alone and not the free memory.
    Sweep sweep(team, census, preparation, x, y, static_cast<Index>(device.pool.available()), 0);
    sweep.estimate(true);
    sweep.run([&](const Tile& tile) {
      preparation.compute(tile.x, tile.y, result.block(tile.row, tile.col, tile.x.rows, tile.y.rows));
    });
  }
  return adopt(std::move(result));
}

std::pair<Value, Value> ring_nearest(Team& team, const Operand& queries, const Operand& points, Index k,
                                     const Metric& metric, const mpi::Options& options) {
  const char* const function = team.function();
  check_coordinates(function, queries, points, spec_of(metric), "queries", "points");
  const Census census = take_census(team, queries, points, k, metric, options);
  check_search(function, k, census.y_rows());

  constexpr const char* purpose = "mpi::knn: the result";
  Device& device = current_device();
  Array indices = allocate(device, ScalarType::index, queries.rows, k, purpose);
  Array distances = allocate(device, points.type, queries.rows, k, purpose);
  if (census.x_rows > 0) {
    Preparation preparation(function, device, spec_of(metric), points.type, points.cols);
    const Index ring_bytes =
        4 * std::min(census.block_bytes, census.largest_share * points.cols * size_of(points.type));
    team.within_free_memory(device, bytes_to_hold(preparation, queries, queries) + ring_bytes, [&](Index budget) {
      const Index reserved = reserved_for_candidates(function, device, k, budget);
      Sweep sweep(team, census, preparation, queries, points, budget, reserved);
      sweep.estimate(false);
      Index seeded_rows = 0;
      sweep.run([&](const Tile& tile) {
        const auto rows_of = [&](const View& all) { return all.block(tile.row, 0, tile.x.rows, k); };
        device.distance().nearest({preparation.formula(), tile.x, tile.y, tile.col, std::nullopt, rows_of(indices),
                                   rows_of(distances), tile.row < seeded_rows, budget});
        seeded_rows = std::max(seeded_rows, tile.row + tile.x.rows);
      });
    });
  }
  return {adopt(std::move(indices)), adopt(std::move(distances))};
}

}  // namespace eigenlift::detail
