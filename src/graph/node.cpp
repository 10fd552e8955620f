#include "src/graph/node.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace eigenlift::detail {
namespace {

void collect_lazy_leaves(const Value& value, std::vector<Value>& found) {
  const Node& node = *value.node;
  if (!node.lazy) return;
  if (traits_of(node.op).arity == 0) {
    if (std::any_of(found.begin(), found.end(), [&](const Value& other) { return is_same(value, other); })) return;
    found.push_back(value);
  }
  for (int k = 0; k < 3 && node.op != Op::distance && node.operands[k].node; ++k)
    collect_lazy_leaves(operand_under(value, k), found);
}

}  // namespace

Value make_node(Op op, ScalarType type, Index rows, Index cols) {
  auto node = std::make_shared<Node>(op, type, rows, cols);
  if (op == Op::stored || op == Op::product) node->storage = std::make_unique<Storage>();
  return {std::move(node), {rows, cols}};
}

Value adopt(Array array) {
  Value value = make_node(Op::stored, array.type, array.rows, array.cols);
  if (array.buffer) value.node->storage->side_of(array.device()) = std::move(array);
  return value;
}

Operand operand_of(Value value) {
  Operand operand(value.node->type, value.rows(), value.cols());
  operand.value = std::move(value);
  return operand;
}

Operand transposed(Operand a, bool conjugate) {
  const auto turned = [conjugate](const Value& value) {
    return Value{value.node, value.window.transposed(), value.conjugated != conjugate};
  };
  std::swap(a.rows, a.cols);
  if (a.value) a.value = turned(*a.value);
  if (a.compact) a.compact = [turned, compact = std::move(a.compact)] { return turned(compact()); };
  if (a.host) {
    a.host = [conjugate, host = std::move(a.host)] {
      const HostArray array = host();
      return HostArray{conjugate ? array.view.adjoint() : array.view.transposed(), array.owner};
    };
  }
  return a;
}

bool shows_all(const Window& window, const Node& node) {
  return window.rows == node.rows && window.cols == node.cols &&
         (node.rows <= 1 || (window.down.row == 1 && window.down.col == 0)) &&
         (node.cols <= 1 || (window.right.row == 0 && window.right.col == 1));
}

bool is_zero(const Operand& x) {
  if (!x.value || x.value->node->op != Op::constant || conjugates(*x.value)) return false;
  const auto& bytes = x.value->node->constant.bytes;
  return std::all_of(bytes, bytes + size_of(x.type), [](unsigned char byte) { return byte == 0; });
}

bool is_shareable(const Operand& x) {
  if (!x.value) return false;
  const Node& node = *x.value->node;
  return node.op == Op::stored && node.access == Access::ours && node.shareable && shows_all(x.value->window, node) &&
         !(x.value->conjugated && is_complex_type(node.type));
}

View windowed(const View& whole, const Window& window, bool conjugated) {
  const auto offset = [&](Cell cell) { return cell.row * whole.row_stride + cell.col * whole.col_stride; };
  View view = whole.block(window.origin.row, window.origin.col, window.rows, window.cols);
  view.row_stride = offset(window.down);
  view.col_stride = offset(window.right);
  return conjugated ? view.conjugate() : view;
}

Index distinct_size(const Window& window) {
  return (stands_still(window.down) ? 1 : window.rows) * (stands_still(window.right) ? 1 : window.cols);
}

bool conjugates(const Value& value) { return value.conjugated && is_complex_type(value.node->type); }

bool is_leaf(const Value& value) { return traits_of(value.node->op).arity == 0 && !conjugates(value); }

int steps_of(const Value& value) { return value.node ? value.node->steps + (conjugates(value) ? 1 : 0) : 0; }

bool is_same(const Value& a, const Value& b) {
  if (a.node && b.node && a.node->op == Op::stage && b.node->op == Op::stage)
    return a.node->operands[0].conjugated == b.node->operands[0].conjugated &&
           is_same(operand_under(a, 0), operand_under(b, 0));
  const auto key = [](const Window& w) {
    return std::tie(w.rows, w.cols, w.origin.row, w.origin.col, w.down.row, w.down.col, w.right.row, w.right.col);
  };
  return a.node == b.node && key(a.window) == key(b.window);
}

Value operand_under(const Value& value, int k) { return value.node->operands[k].through(value.window); }

bool is_line(const Value& value) {
  const Window& window = value.window;
  return window.rows == 1 || window.cols == 1 || stands_still(window.down) || stands_still(window.right);
}

std::vector<Value> lazy_leaves_in(const Value& value) {
  std::vector<Value> found;
  collect_lazy_leaves(value, found);
  return found;
}

bool reads_distances(const Value& value) {
  const std::vector<Value> found = lazy_leaves_in(value);
  return std::any_of(found.begin(), found.end(), [](const Value& leaf) { return leaf.node->op == Op::distance; });
}

std::vector<Value> wide_lazy_leaves(const Value& value) {
  std::vector<Value> found = lazy_leaves_in(value);
  const auto is_thin = [](const Value& leaf) { return leaf.node->op == Op::distance && is_line(leaf); };
  found.erase(std::remove_if(found.begin(), found.end(), is_thin), found.end());
  return found;
}

}  // namespace eigenlift::detail
