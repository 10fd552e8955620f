#include "src/eval/lazy.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "eigenlift/core/distance.hpp"
#include "eigenlift/core/expression.hpp"
#include "src/eval/placement.hpp"
#include "src/points/backend.hpp"
#include "src/points/narrow.hpp"

namespace eigenlift::detail {

/// A node's metric, prepared for the device on which it was last used. The node holds narrow points as their words.
class LazyMetric {
 public:
  LazyMetric(MetricDefinition definition, const Operand& x, const Operand& y)
      : d(x.cols), narrow{x.narrow, y.narrow}, definition_(std::move(definition)) {}

  bool is_direct() const { return definition_.direct; }

  /// Tables count as equal only if they are shared.
  bool operator==(const LazyMetric& other) const {
    const auto key = [](const LazyMetric& metric) {
      const MetricDefinition& own = metric.definition_;
      return std::tuple(metric.d, metric.narrow, own.kind, own.p, bit_cast<std::uint64_t>(own.undefined), own.direct,
                        own.weights, own.variances, own.factor, own.box, own.custom, own.packed_bits);
    };
    return key(*this) == key(other);
  }

  /// Of some rows of operand k.
  Array prepared(const Preparation& preparation, std::size_t k, const Value& rows) const {
    if (narrow[k] != Narrow::none && d > 0)
      return preparation.prepare(as_floats(resident(preparation.device(), rows), narrow[k], d));
    const Operand points = operand_of(rows);
    return preparation.prepare(Argument(points));
  }

  std::shared_ptr<const Preparation> on(Device& device, const Node& node) {
    const std::lock_guard lock(mutex_);
    if (!last_ || last_->device.get() != &device) {
      auto fresh = std::make_shared<Prepared>(
          Prepared{device.shared_from_this(), {"lazy_cdist", device, definition_, node.type, d}});
      if (fresh->preparation.needs_estimate()) estimate(fresh->preparation, node);
      last_ = std::move(fresh);
    }
    return {last_, &last_->preparation};
  }

  const Index d;
  const std::array<Narrow, 2> narrow;

 private:
  struct Prepared {
    std::shared_ptr<Device> device;
    Preparation preparation;
  };

  void estimate(Preparation& preparation, const Node& node) const {
    Device& device = preparation.device();
    preparation.estimate({node.rows + node.cols, [&](const auto& visit) {
                            for (std::size_t k = 0; k < 2; ++k) {
                              const Array points = resident(device, node.operands[k]);
                              if (narrow[k] == Narrow::none) {
                                visit(points);
                              } else {
                                for_each_widened(points, narrow[k], d, Budget(device).share(Use::candidates),
                                                 [&](const Array& floats, Index /*first*/) { visit(floats); });
                              }
                            }
                          }});
  }

  const MetricDefinition definition_;
  std::mutex mutex_;
  std::shared_ptr<Prepared> last_;
};

std::shared_ptr<const Preparation> preparation_of(Device& device, const Value& distances) {
  return distances.node->metric->on(device, *distances.node);
}

BlockPoints::BlockPoints(Device& device, const Value& distances, const Window& block, bool transposed)
    : preparation(preparation_of(device, distances)), turned(transposed) {
  const LazyMetric& metric = *distances.node->metric;
  const auto& operands = distances.node->operands;
  const Value x = operands[0].through({block.rows, operands[0].cols(), {block.origin.row, 0}});
  const Value y = operands[1].through({block.cols, operands[1].cols(), {block.origin.col, 0}});
  down = metric.prepared(*preparation, 0, x);
  across = is_same(x, y) ? down : metric.prepared(*preparation, 1, y);
  if (turned) std::swap(down, across);
}

BlockPoints::BlockPoints(Device& device, const Value& distances)
    : BlockPoints(device, distances, distances.window.down.row == 0 ? distances.window.transposed() : distances.window,
                  distances.window.down.row == 0) {}

namespace {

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
  const Value value = snapshot(words_of(points));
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
  node.metric = std::make_shared<LazyMetric>(metric, x, y);
  const Operation operation("lazy_cdist", [&](Work& work) { work.read(value); });
  preparation_of(operation.device(), value);  // So that an estimate fails here.
  return value;
}

bool is_direct(const Node& distances) { return distances.metric->is_direct(); }

Index coordinates_of(const Node& distances) { return distances.metric->d; }

bool are_equal_leaves(const Value& a, const Value& b) {
  const Node& first = *a.node;
  const Node& second = *b.node;
  if (first.op != Op::distance || second.op != Op::distance) return is_same(a, b);
  return is_same(a, {a.node, b.window}) && is_same(first.operands[0], second.operands[0]) &&
         is_same(first.operands[1], second.operands[1]) && *first.metric == *second.metric;
}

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
    return !device.distance().is_direct(preparation_of(device, leaf)->formula(), coordinates_of(node));
  });
}

TileGrid lazy_tiles(const Budget& budget, Device& device, const Value& value, Index own_bytes) {
  Index each_pair = own_bytes;
  Index each_point = 80;  // A reduction's states, carried and partial.
  for (const Value& leaf : lazy_leaves_in(value)) {
    const bool measures = leaf.node->op == Op::distance;
    (measures && is_line(leaf) ? each_point : each_pair) += size_of(leaf.node->type);
    if (!measures) continue;
    const LazyMetric& metric = *leaf.node->metric;
    each_point += preparation_of(device, leaf)->bytes_per_point() +
                  std::max(widened_bytes(metric.narrow[0], metric.d), widened_bytes(metric.narrow[1], metric.d));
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

}  // namespace eigenlift::detail
