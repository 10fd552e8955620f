// Checks and plans mpi::cdist and mpi::knn. A rank's x and its result stay where they are, and y comes round the ring.
#include <algorithm>
#include <utility>

#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"
#include "src/mpi/ring.hpp"
#include "src/points/narrow.hpp"
#include "src/search/search.hpp"

namespace eigenlift::detail {
namespace {

/// Collective. Adds up a binary tree and hands the totals back down it, so that every rank gets the same bits.
void add_up(Team& team, const Partition& partition, std::vector<WideSum>& sums) {
  const auto bytes = static_cast<Index>(sums.size() * sizeof(WideSum));
  std::vector<WideSum> theirs(sums.size());
  Messages messages(team, bytes, partition.message_bytes);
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

/// Takes one call through all its tiles. Every member is collective.
class RingJob {
 public:
  /// `budget` and `reserved` are as for `block_heights`.
  RingJob(Team& team, const Partition& partition, Preparation& preparation, const Input& x, const Operand& y,
          const Budget& budget, Index reserved)
      : team_(team), partition_(partition), preparation_(preparation), y_(y), sent_(words_of(y)) {
    // The ring has two blocks on the device, and two more if it must compute its own.
    const Index pairs = y_.where == Input::Where::computed ? 2 : 1;
    const Index point_bytes = std::max<Index>(1, y.cols * size_of(y.type));
    const Index wanted = std::clamp<Index>(partition.block_bytes / point_bytes, 1, partition.largest_share);
    const InputShape passing{y.type, 2 * pairs * wanted, y.cols, Input::Where::host, 1, false, y.narrow};
    const auto [x_height, y_height] = block_heights(preparation, x, passing, budget, reserved);
    x_ = std::make_unique<PointSet>(preparation, x, x_height);
    const std::vector<Index> heights = team.gather(std::clamp<Index>(y_height / pairs, 1, wanted));
    height_ = *std::min_element(heights.begin(), heights.end());
  }

  /// Estimates V or VI, if need be, from all ranks' y, and from their x too if `with_x`.
  void estimate(bool with_x) {
    if (!preparation_.needs_estimate()) return;
    PointSet y(preparation_, y_, height_, false);
    Sample sample = with_x ? sample_of({x_.get(), &y}) : sample_of({&y});
    sample.size = (with_x ? partition_.x_rows : 0) + partition_.y_rows();
    sample.complete = [this](std::vector<WideSum>& sums) { add_up(team_, partition_, sums); };
    preparation_.estimate(sample);
  }

  /// A tile's rows count within this rank's x, and its columns among all ranks' y.
  void for_each_tile(const TileVisitor& compute) {
    const Argument share(sent_);
    Ring ring(team_, partition_, preparation_.device(), share, height_);
    const auto visit = [&](const Array& block, Index col) {
      const Array y = preparation_.prepare(
          y_.narrow == Narrow::none || block.empty() ? block : as_floats(block, y_.narrow, y_.cols));
      TileGrid{{x_->rows(), y.rows, {0, col}}, x_->height(), y.rows}.for_each(
          [&](const Window& tile) { compute(tile, x_->block(tile.origin.row), y); });
    };
    ring.circulate(x_->rows() > 0 ? Ring::Visitor(visit) : nullptr);
    preparation_.device().synchronize();  // A kernel's failure must show while the other ranks still listen.
  }

 private:
  Team& team_;
  const Partition& partition_;
  Preparation& preparation_;
  const Argument y_;
  const Operand sent_;
  std::unique_ptr<PointSet> x_;
  Index height_ = 0;  ///< Of the ring's blocks.
};

}  // namespace

Value ring_distances(Team& team, const Operand& x, const Operand& y, const MetricDefinition& metric,
                     const mpi::Options& options) {
  const char* const function = team.function();
  const Arguments sides(x, y);
  check_coordinates(function, sides.x, sides.y, metric);
  const Partition partition = gather_partition(team, x, y, std::nullopt, metric, options);

  const Operation operation(function);
  Device& device = operation.device();
  Array result = allocate(device, x.type, x.rows, partition.y_rows(), "mpi::cdist: the result");
  if (partition.x_rows > 0 && partition.y_rows() > 0) {
    Preparation preparation(function, device, metric, y.type, y.cols);
    // A matrix product's bits depend on the blocks, so these follow the limit alone and not the free memory.
    RingJob job(team, partition, preparation, sides.x, y, Budget(device), 0);
    job.estimate(true);
    job.for_each_tile([&](const Window& tile, const View& from, const View& to) {
      preparation.compute(from, to, block_of(result, tile));
    });
  }
  return adopt(std::move(result));
}

std::pair<Value, Value> ring_nearest(Team& team, const Operand& queries, const Operand& points, Index k,
                                     const MetricDefinition& metric, const mpi::Options& options) {
  const char* const function = team.function();
  const Arguments sides(queries, points);
  check_coordinates(function, sides.x, sides.y, metric, "queries", "points");
  const Partition partition = gather_partition(team, queries, points, k, metric, options);

  check_neighbor_count(function, partition.y_rows(), k);
  const Operation operation(function);
  Device& device = operation.device();
  const NeighborArrays result(function, device, sides.x, k);
  if (partition.x_rows > 0) {
    Preparation preparation(function, device, metric, points.type, points.cols);
    const Index ring_bytes =
        4 * std::min(partition.block_bytes, partition.largest_share * points.cols * size_of(points.type));
    team.within_free_memory(device, bytes_to_hold(preparation, sides.x, sides.x) + ring_bytes,
                            [&](const Budget& budget) {
                              RingJob job(team, partition, preparation, sides.x, points, budget,
                                          reserved_for_candidates(function, k, budget));
                              job.estimate(false);
                              job.for_each_tile(keep_nearest(preparation, result, budget));
                            });
  }
  return {adopt(result.indices), adopt(result.distances)};
}

}  // namespace eigenlift::detail
