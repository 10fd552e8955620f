#include "src/eval/lazy.hpp"

#include <algorithm>
#include <utility>

#include "eigenlift/core/distance.hpp"
#include "eigenlift/core/expression.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/placement.hpp"
#include "src/points/backend.hpp"
#include "src/points/point_set.hpp"

namespace eigenlift::detail {

/// A node's metric, prepared for the device on which it was last used.
class LazyMetric {
 public:
  explicit LazyMetric(MetricDefinition definition) : definition_(std::move(definition)) {}

  bool is_direct() const { return definition_.direct; }

  std::shared_ptr<const Preparation> on(Device& device, const Node& node) {
    const std::lock_guard lock(mutex_);
    if (!last_ || last_->device.get() != &device) {
      auto fresh = std::make_shared<Prepared>(
          Prepared{device.shared_from_this(), {"lazy_cdist", device, definition_, node.type, node.operands[0].cols()}});
      const Operand x = operand_of(node.operands[0]);
      const Operand y = operand_of(node.operands[1]);
      PointSets(fresh->preparation, Argument(x), Argument(y)).estimate(true);
      last_ = std::move(fresh);
    }
    return {last_, &last_->preparation};
  }

 private:
  struct Prepared {
    std::shared_ptr<Device> device;
    Preparation preparation;
  };

  const MetricDefinition definition_;
  std::mutex mutex_;
  std::shared_ptr<Prepared> last_;
};

namespace {

std::shared_ptr<const Preparation> preparation_of(Device& device, const Value& distances) {
  return distances.node->metric->on(device, *distances.node);
}

/// The prepared points of a block of distances: one for each of its rows, and one for each of its columns.
struct BlockPoints {
  std::shared_ptr<const Preparation> preparation;
  Array down;
  Array across;
  bool turned;

  /// `block` is the part of the node.
  BlockPoints(Device& device, const Value& distances, const Window& block, bool transposed)
      : preparation(preparation_of(device, distances)), turned(transposed) {
    const auto& operands = distances.node->operands;
    const Value x = operands[0].through({block.rows, operands[0].cols(), {block.origin.row, 0}});
    const Value y = operands[1].through({block.cols, operands[1].cols(), {block.origin.col, 0}});
    const auto prepared = [&](const Operand& points) { return PointSet(*preparation, Argument(points)).block(); };
    down = prepared(operand_of(x));
    across = is_same(x, y) ? down : prepared(operand_of(y));
    if (turned) std::swap(down, across);
  }

  /// Of a window that is not a line.
  BlockPoints(Device& device, const Value& distances)
      : BlockPoints(device, distances,
                    distances.window.down.row == 0 ? distances.window.transposed() : distances.window,
                    distances.window.down.row == 0) {}

  void compute(const View& to) const { preparation->compute(down, across, to, turned); }
};

/// The `length` distances from `origin` on, `step` apart, as a column.
Array compute_line(Device& device, const Value& distances, Cell origin, Cell step, Index length) {
  Array line = allocate(device, distances.node->type, length, 1, "a line of distances");
  const Window block{step.row == 0 ? 1 : length, step.col == 0 ? 1 : length, origin};
  const BlockPoints points(device, distances, block, step.row == 0);
  if (step.row != 0 && step.col != 0) {
    points.preparation->compute(points.down.unstacked(length, 1), points.across.unstacked(length, 1),
                                line.unstacked(length, 1));
  } else {
    points.compute(line);
  }
  return line;
}

/// Points as they are now, and computed only once.
Value held(const Operand& points) {
  const Value value = snapshot(points);
  return value.node->op == Op::stored ? value : store(operand_of(value));
}

}  // namespace

Value lazy_distances(const Operand& x, const Operand& y, const MetricDefinition& metric) {
  check_coordinates("lazy_cdist", Argument(x), Argument(y), metric);
  if (checked_product(x.rows, y.rows, "lazy_cdist: the matrix") == 0) return constant(x.type, x.rows, y.rows, {});
  Value value = make_node(Op::distance, x.type, x.rows, y.rows);
  Node& node = *value.node;
  node.lazy = true;
  node.operands[0] = held(x);
  node.operands[1] = &x == &y ? node.operands[0] : held(y);
  node.metric = std::make_shared<LazyMetric>(metric);
  const Operation operation("lazy_cdist", [&](Work& work) { work.read(value); });
  preparation_of(operation.device(), value);  // So that an estimate fails here.
  return value;
}

bool is_direct(const Node& distances) { return distances.metric->is_direct(); }

void compute_distances(Device& device, const Value& distances, const View& to) {
  if (runs_along_rows(to)) return compute_distances(device, distances.transposed(), to.transposed());
  BlockPoints(device, distances).compute(to);
}

Array resident_distances(Device& device, const Value& distances) {
  if (!is_line(distances)) {
    constexpr Index shortest_column = 256;  // Kernels go down columns, and shorter ones leave their lanes idle.
    const bool turned = distances.rows() < std::min(shortest_column, distances.cols());
    const Array block = computed(device, turned ? distances.transposed() : distances);
    return turned ? block.showing(block.transposed()) : block;
  }
  const Window& window = distances.window;
  const bool down = window.rows > 1 && !stands_still(window.down);
  const bool across = window.cols > 1 && !stands_still(window.right);
  const Array line = compute_line(device, distances, window.origin, down ? window.down : window.right,
                                  down     ? window.rows
                                  : across ? window.cols
                                           : 1);
  return line.showing({line.data, line.type, window.rows, window.cols, down || window.rows == 1 ? 1 : 0,
                       across             ? 1
                       : window.cols == 1 ? window.rows
                                          : 0});
}

bool shows_tiling(Device& device, const Value& value) {
  const std::vector<Value> found = lazy_leaves_in(value);
  return std::any_of(found.begin(), found.end(), [&](const Value& leaf) {
    const Node& node = *leaf.node;
    if (node.op != Op::distance) return node.op == Op::stage && !node.operands[0].node->lazy;  // BLAS follows shapes.
    return !device.distance().is_direct(preparation_of(device, leaf)->formula(), node.operands[0].cols());
  });
}

TileGrid lazy_tiles(const Budget& budget, Device& device, const Value& value, Index own_bytes) {
  Index each_pair = own_bytes;
  Index each_point = 80;  // A reduction's states, carried and partial.
  for (const Value& leaf : lazy_leaves_in(value)) {
    const bool measures = leaf.node->op == Op::distance;
    (measures && is_line(leaf) ? each_point : each_pair) += size_of(leaf.node->type);
    if (measures) each_point += preparation_of(device, leaf)->bytes_per_point();
  }
  constexpr Index pairs_per_point = 128;  // So memory grows with the points.
  const Index ample = device.distance().ample_tile();
  const Index most = std::clamp(pairs_per_point * std::min(value.rows() + value.cols(), ample), Index{1} << 20, ample);
  TileGrid tiles{{value.rows(), value.cols()}, value.rows(), value.cols()};
  const auto bytes = [&] { return tiles.size() * each_pair + (tiles.height + tiles.width) * each_point; };
  const Index room = budget.share(Use::lazy_tile);
  while (tiles.size() > 1 && (tiles.size() > most || bytes() > room)) tiles = tiles.halved();
  // Now, since a tile on the diagonal can need less than a later one.
  if (const Budget limit(device); bytes() > limit.left()) limit.refuse("lazy_cdist", bytes());
  return tiles;
}

namespace {

/// Gives `fused(leaves, pass)` a value as one pass over the distances of some points, if it is one.
template <class Fused>
auto in_registers(Device& device, const Value& value, const Fused& fused)
    -> std::invoke_result_t<Fused, const DistanceLeaves&, Pass&> try {
  constexpr Index least_results = 64;  // A thread takes a result, so fewer would leave most of the threads idle.
  const std::vector<Value> distances = wide_lazy_leaves(value);
  if (distances.empty() || distances.size() > device.distance().most_leaves() || value.cols() < least_results)
    return {};
  for (const Value& leaf : distances) {
    const Node& node = *leaf.node;
    if (node.op != Op::distance || node.type != distances.front().node->type ||
        !device.distance().fuses(preparation_of(device, leaf)->formula(), node.type, node.operands[0].cols()))
      return {};
  }
  Fusion fusion(device, value, distances);
  if (!fusion.complete) return {};
  std::vector<BlockPoints> held;
  DistanceLeaves leaves;
  for (const Value& leaf : distances) {
    const BlockPoints& points = held.emplace_back(device, leaf);
    leaves.push_back({points.preparation->formula(), points.down, points.across});
  }
  return fused(leaves, fusion.pass);
} catch (const Shortage&) {
  throw;  // Tiles round in another order, which only the limit may choose.
} catch (const OutOfMemory&) {
  return {};  // Tiles make do with less.
}

}  // namespace

bool reduce_in_registers(Device& device, const Value& value, const Ending& ending) {
  return in_registers(device, value, [&](const DistanceLeaves& leaves, Pass& pass) {
    pass.end_with(ending);
    return device.distance().reduce(leaves, pass);
  });
}

std::optional<Array> multiply_in_registers(Device& device, const Value& a, const Value& b, Summand summand,
                                           const View& origins) {
  const Operand rows = operand_of(b);
  return in_registers(device, a.transposed(), [&](const DistanceLeaves& leaves, const Pass& pass) {
    return device.distance().multiply(leaves, pass, {Argument(rows), summand, origins});
  });
}

}  // namespace eigenlift::detail
