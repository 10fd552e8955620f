#include "src/eval/fusion.hpp"

#include <algorithm>
#include <utility>

#include "src/dense/backend.hpp"
#include "src/eval/lazy.hpp"
#include "src/ops/backend.hpp"
#include "src/runtime/budget.hpp"

namespace eigenlift::detail {
namespace {

/// Evaluation recurses through an expression. Each unit of depth takes up to 500 bytes of stack, or five times that
/// in an unoptimized build with a sanitizer, and a thread usually has 8 MiB.
constexpr int most_depth = 3072;

Value staged(Value value) {
  constexpr int own_depth = 8;
  Value stage = make_node(Op::stage, value.node->type, value.rows(), value.cols());
  stage.node->lazy = true;
  stage.node->depth = value.node->depth + own_depth;
  stage.node->operands[0] = std::move(value);
  return stage;
}

/// Whether a lazy leaf can be computed straight into the destination of the pass that reads it.
bool goes_straight(const Value& leaf, const View& to) {
  if (leaf.node->type != to.type) return false;
  if (leaf.node->op == Op::distance) return !is_line(leaf);
  return leaf.node->op == Op::stage && suits_blas(to) && as_product(operand_under(leaf, 0));
}

void store_at_once(Device& device, const Value& value, const View& to, bool reads_it) {
  Fusion fusion(device, value, reads_it ? nullptr : &to);
  store(device, fusion.pass, to);
}

/// A tile that finds no memory is halved, so that a destination is not left partly written. Until something has been
/// written, a shortage instead ends the work if smaller tiles would change its bits.
void store_tile(Device& device, const Value& value, const View& to, bool reads_it, const Window& tile, bool& begun) {
  try {
    store_at_once(device, value.through(tile), block_of(to, tile), reads_it);
    begun = true;
  } catch (const OutOfMemory& error) {
    const bool shortage = dynamic_cast<const Shortage*>(&error) != nullptr;
    if (tile.rows * tile.cols == 1 || (shortage && !begun && shows_tiling(device, value))) throw;
    TileGrid{tile, tile.rows, tile.cols}.halved().for_each(
        [&](const Window& half) { store_tile(device, value, to, reads_it, half, begun); });
  }
}

/// A lazy expression goes tile by tile, unless its destination has room for all that it must compute ahead.
void store_pass(Device& device, const Value& value, const View& to, bool reads_it) {
  if (!value.node->lazy) return store_at_once(device, value, to, reads_it);
  const std::vector<Value> leaves = wide_lazy_leaves(value);
  if (!reads_it && leaves.size() == 1 && goes_straight(leaves.front(), to))
    return store_at_once(device, value, to, reads_it);
  settle_products(device, value);
  bool begun = false;
  lazy_tiles(Budget(device), device, value).for_each([&](const Window& tile) {
    store_tile(device, value, to, reads_it, tile, begun);
  });
}

}  // namespace

Value unstored(Value value) {
  constexpr Index most_inner = 32;  // Up to this, computing a coefficient costs about as much as storing it.
  if (value.rows() * value.cols() <= few_coefficients) return value;
  const std::optional<Product> product = as_product(value);
  return product && product->left.cols() <= most_inner ? staged(std::move(value)) : value;
}

Value make_step(Op op, ScalarType type, Value first, Value second, Value third) {
  Value result = make_node(op, type, first.rows(), first.cols());
  Node& node = *result.node;
  node.operands[0] = std::move(first);
  node.operands[1] = std::move(second);
  node.operands[2] = std::move(third);
  const bool scales = as_product(result).has_value();  // A multiple of a product is still one.
  for (Value& operand : node.operands) {
    if (operand.node && !scales) operand = unstored(std::move(operand));
    if (operand.node && operand.node->depth > most_depth) operand = copy_of(operand);
  }
  const Value* const pair = node.operands + (op == Op::select ? 1 : 0);
  while (true) {
    const bool takes_leaf = pair[1].node && (is_leaf(pair[0]) || is_leaf(pair[1]));
    node.steps = takes_leaf ? 0 : 1;
    node.lazy = false;
    node.depth = 0;
    for (const Value& operand : node.operands) {
      if (!operand.node) continue;
      node.steps += steps_of(operand);
      node.lazy = node.lazy || operand.node->lazy;
      node.depth = std::max(node.depth, operand.node->depth + 1);
    }
    if (node.steps < Pass::max_steps) return result;  // That leaves room to conjugate it.
    Value& cut = *std::max_element(std::begin(node.operands), std::end(node.operands),
                                   [](const Value& a, const Value& b) { return steps_of(a) < steps_of(b); });
    cut = node.lazy ? staged(settled(cut)) : copy_of(cut);
  }
}

Fusion::Fusion(Device& device, const Value& value, const View* spare) : device_(&device), spare_(spare) {
  compile(value);
  // Last, so that no other failure finds the destination written.
  if (product_) {
    multiply_out(device, *product_, 0, *spare);
  } else if (in_spare_.node) {
    compute_distances(device, in_spare_, *spare);
  }
}

void Fusion::leave_open(Device* device, const Value& value, Open& open, int depth) {
  Fusion fusion(device, open.inputs, &open);
  if (const std::optional<Product> product = device != nullptr ? as_product(value) : std::nullopt) {
    const ScalarType type = fusion.pass.type = value.node->type;
    fusion.attach_leaf(fusion.pass.append(Op::stored, type), value);
    if (product->scale != 1.0) fusion.pass.then(Op::multiply, number(type, product->scale));
    fusion.pass.rows = value.rows();
    fusion.pass.cols = value.cols();
  } else if (!value.node->lazy && waits(value)) {
    open.complete = false;
  } else {
    fusion.compile(value, depth);
  }
  open.stages.push_back(fusion.pass);
  open.staged.push_back(value);
}

void Fusion::compile(const Value& value, int depth) {
  pass.rows = value.rows();
  pass.cols = value.cols();
  pass.type = value.node->type;
  lazy_ = value.node->lazy;
  emit(value, depth);
}

/// `depth` values wait below this one.
void Fusion::emit(const Value& value, int depth) {
  const Node& node = *value.node;
  if (conjugates(value)) {
    emit({value.node, value.window}, depth);
    pass.append(Op::conjugate, node.type);
  } else if (is_leaf(value) || depth + 2 > Pass::max_depth) {
    attach(pass.append(Op::stored, node.type), value);
  } else if (node.op == Op::select) {
    emit(operand_under(value, 0), depth);
    emit_pair(node.op, operand_under(value, 1), operand_under(value, 2), depth + 1);
  } else if (node.operands[1].node) {
    emit_pair(node.op, operand_under(value, 0), operand_under(value, 1), depth);
  } else {
    emit(operand_under(value, 0), depth);
    pass.append(node.op, node.operands[0].node->type).stored = node.type;
    pass.admit(node.type);
  }
}

/// The longer operand goes first, which keeps the stack shallow. Of equals, distances do.
void Fusion::emit_pair(Op op, const Value& left, const Value& right, int depth) {
  const bool left_first = std::pair(steps_of(left), left.node->lazy) >= std::pair(steps_of(right), right.node->lazy);
  const Value& second = left_first ? right : left;
  emit(left_first ? left : right, depth);
  if (!is_leaf(second)) emit(second, depth + 1);
  Step& step = pass.append(op, left.node->type);
  step.source = Source::stack;
  if (is_leaf(second)) attach(step, second);
  step.swapped = left_first != is_leaf(second) && op != Op::add && op != Op::multiply;
  step.simplify();
}

void Fusion::attach(Step& step, const Value& value) {
  const Node& node = *value.node;
  if (node.op == Op::constant) return step.set_constant(node.type, node.constant);
  if (open_ != nullptr && node.op == Op::stage) return attach_stage(step, operand_under(value, 0));
  if (open_ != nullptr && !is_leaf(value)) return attach_stage(step, value);
  if (device_ == nullptr) {
    step.source = Source::distance;
    step.offset = node.constant.as<Index>();
    open_->complete = open_->complete && node.op == Op::argument && shows_all(value.window, node);
    return;
  }
  if (node.op == Op::argument)
    throw ArgumentError(
        "Metric::custom: a function must be coefficient-wise, and cannot ask for its arguments' values");
  if (node.op == Op::side) return step.set_side(value.window);
  if (open_ != nullptr && node.op == Op::distance && !is_line(value)) return attach_leaf(step, value);
  step.set_memory(memory_for(value));
}

void Fusion::attach_stage(Step& step, const Value& value) {
  const std::vector<Value>& staged = open_->staged;
  const auto known = std::find_if(staged.begin(), staged.end(), [&](const Value& x) {
    return is_same(value, x) && x.conjugated == value.conjugated;
  });
  step.source = Source::stage;
  step.offset = known - staged.begin();
  if (known != staged.end()) return;
  leave_open(device_, value, *open_);
  step.offset = static_cast<Index>(staged.size()) - 1;
}

void Fusion::attach_leaf(Step& step, const Value& value) {
  std::vector<Value>& leaves = open_->leaves;
  const auto known =
      std::find_if(leaves.begin(), leaves.end(), [&](const Value& x) { return are_equal_leaves(value, x); });
  step.source = Source::distance;
  step.offset = known - leaves.begin();
  if (known == leaves.end()) leaves.push_back(value);
}

View Fusion::memory_for(const Value& value) {
  if (!in_spare_.node && fits_spare(value)) in_spare_ = value;
  if (is_same(value, in_spare_)) return *spare_;
  for (const auto& [known, array] : inputs_) {
    if (value.node->lazy && is_same(value, known)) return array;
  }
  Array array = value.node->op == Op::stage ? compute_stage(value) : resident(*device_, value);
  return inputs_.emplace_back(value, std::move(array)).second;
}

Array Fusion::compute_stage(const Value& stage) {
  const Value inner = operand_under(stage, 0);
  if (!inner.node->lazy) return computed(*device_, inner);
  Array result = allocate(*device_, inner.node->type, inner.rows(), inner.cols(), "a tile of a long expression");
  Fusion fusion(device_, inputs_);
  fusion.compile(inner);
  store(*device_, fusion.pass, result);
  return result;
}

bool Fusion::fits_spare(const Value& value) {
  if (spare_ == nullptr || value.node->type != spare_->type) return false;
  if (lazy_ && !goes_straight(value, *spare_)) return false;
  if (value.node->op == Op::stage) product_ = as_product(operand_under(value, 0));
  if (value.node->op == Op::product && suits_blas(*spare_)) product_ = as_product(value);
  return product_ || value.node->op == Op::distance;
}

void reduce_at_once(Device& device, const Value& value, const Ending& ending) {
  Fusion fusion(device, value);
  reduce(device, fusion.pass, ending);
}

void evaluate(Device& device, const Value& value, const View& to) {
  if (to.empty()) return;
  if (const auto product = as_product(value)) return multiply_out(device, *product, 0, to);
  if (value.node->op == Op::stored || value.node->op == Op::product) return copy(device, resident(device, value), to);
  if (value.node->op == Op::distance && !is_line(value)) return compute_distances(device, value, to);
  store_pass(device, value, to, false);
}

void evaluate_in_place(Op op, const Array& target, const Operand& source) {
  Device& device = target.device();
  const Value value = value_of(device, source);
  if (auto product = op == Op::add || op == Op::subtract ? as_product(value) : std::nullopt) {
    if (op == Op::subtract) product->scale = -product->scale;
    return multiply_out(device, *product, 1, target);
  }
  store_pass(device, make_step(op, target.type, adopt(target), value), target, true);
}

}  // namespace eigenlift::detail
