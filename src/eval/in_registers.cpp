#include "src/eval/in_registers.hpp"

#include <algorithm>
#include <utility>

#include "src/eval/fusion.hpp"
#include "src/eval/lazy.hpp"

namespace eigenlift::detail {
namespace {

/// What can be told before any point is prepared.
bool may_fuse(Device& device, const std::vector<Value>& leaves) {
  const DistanceBackend& backend = device.distance();
  if (!backend.compiles() && (leaves.size() != 1 || leaves.front().node->op != Op::distance)) return false;
  return std::all_of(leaves.begin(), leaves.end(), [&](const Value& leaf) {
    const Node& node = *leaf.node;
    return node.op != Op::distance ||
           backend.fuses(preparation_of(device, leaf)->formula(), node.type, coordinates_of(node));
  });
}

/// Gives `fused` a value as a formula, if it is one. Its leaves start with `first`, if that is a value.
template <class Fused>
auto in_registers(Device& device, const Value& value, const Fused& fused, const Value& first = {})
    -> std::invoke_result_t<Fused, PairFormula&> try {
  constexpr Index least_results = 64;  // A thread takes a result, so fewer would leave most of the threads idle.
  if (value.cols() < least_results || !may_fuse(device, wide_lazy_leaves(value))) return {};
  Fusion::Open open;
  if (first.node) open.leaves.push_back(first);
  Fusion::leave_open(&device, value, open);
  if (!open.complete) return {};

  PairFormula formula{{}, std::move(open.stages)};
  std::vector<Array> factors;
  std::vector<BlockPoints> held;
  for (const Value& leaf : open.leaves) {
    if (leaf.node->type != open.leaves.front().node->type || is_complex_type(leaf.node->type)) return {};
    if (leaf.node->op == Op::distance) {
      const BlockPoints& points = held.emplace_back(device, leaf);
      formula.leaves.push_back({points.preparation->formula(), points.down, points.across});
      formula.leaves.back().metric.swapped = points.turned;
    } else if (const std::optional<Product> product = as_product(leaf)) {
      const View x = factors.emplace_back(resident(device, product->left));
      formula.leaves.push_back({{}, x, factors.emplace_back(resident(device, product->right.transposed())), true});
    } else {
      return {};  // Another thread has computed it.
    }
  }
  if (!formula.is_plain() && !device.distance().compiles()) return {};
  return fused(formula);
} catch (const Shortage&) {
  throw;  // Tiles round in another order, which only the limit may choose.
} catch (const OutOfMemory&) {
  return {};  // Tiles make do with less.
}

}  // namespace

bool reduce_in_registers(Device& device, const Value& value, const Ending& ending) {
  return in_registers(device, value, [&](PairFormula& formula) {
    formula.stages.back().end_with(ending);
    return !formula.leaves.empty() && device.distance().reduce(formula);
  });
}

std::optional<Array> multiply_in_registers(Device& device, const Value& value, const Factor& factor,
                                           const Value& distances) {
  if (!device.distance().compiles()) return std::nullopt;
  const auto multiply = [&](const PairFormula& formula) { return device.distance().multiply(formula, factor); };
  return in_registers(device, value.transposed(), multiply, distances.node ? distances.transposed() : distances);
}

bool select_in_registers(Device& device, const Value& value, const NeighborJob& job) {
  if (!value.node->lazy || !device.distance().compiles()) return false;
  return in_registers(device, value.transposed(),
                      [&](const PairFormula& formula) { return device.search().select(formula, job); });
}

}  // namespace eigenlift::detail
