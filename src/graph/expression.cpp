// Coefficient-wise expressions: building them, and fusing them into one program.
#include <utility>
#include <vector>

#include "src/elementwise/backend.hpp"
#include "src/graph/node.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// The operand's present value, for an expression to hold.
Value snapshot(const Operand& operand) {
  Device& device = current_device();
  if (!operand.value) return adopt(resident(device, operand));
  const Value& value = *operand.value;
  const Node& node = *value.node;
  // While a window is held, a write to its matrix copies the whole. So a small window is copied out at once, and
  // `K.col(0) = 2 * K.col(1)` costs time in proportion to a column.
  const bool small = node.op == Op::stored && value.rows() * value.cols() < node.rows * node.cols / 4;
  return small || node.access != Access::ours ? copy_of(device, value) : value;
}

Value make_step(Op op, Value left, Value right = {}) {
  const auto steps = [](const Value& value) { return value.node ? value.node->steps : 0; };
  while (steps(left) + steps(right) >= Program::max_steps) {
    Value& longer = steps(left) > steps(right) ? left : right;
    longer = copy_of(current_device(), longer);
  }
  Value result = make_node(op, left.node->type, left.rows(), left.cols());
  result.node->steps = steps(left) + steps(right) + 1;
  result.node->left = std::move(left);
  result.node->right = std::move(right);
  return result;
}

/// Windows and conjugation commute with every step, so they sink to the leaves. `inputs` keeps those alive.
void compile(Device& device, const Value& value, Program& program, std::vector<Array>& inputs) {
  const Node& node = *value.node;
  if (node.op == Op::stored) {
    const Array& input = inputs.emplace_back(resident(device, value));
    program.push({node.op, input.conjugated, input.data, input.row_stride, input.col_stride, {}});
    return;
  }
  for (const Value* operand : {&node.left, &node.right}) {
    if (!operand->node) continue;
    const Value part{operand->node, operand->window.through(value.window), operand->conjugated != value.conjugated};
    compile(device, part, program, inputs);
  }
  program.push({node.op, value.conjugated, nullptr, 0, 0, node.constant});
}

}  // namespace

Value constant(ScalarType type, Index rows, Index cols, Number number) {
  if (rows < 0 || cols < 0) throw ShapeError(message("a matrix cannot be ", shape(rows, cols)));
  checked_product(rows, cols, "a matrix");
  Value value = make_node(Op::constant, type, rows, cols);
  value.node->constant = number;
  return value;
}

Value negate(const Operand& x) { return make_step(Op::negate, snapshot(x)); }

Value combine(Op op, const Operand& a, const Operand& b) {
  if (a.rows != b.rows || a.cols != b.cols)
    throw ShapeError(message("a coefficient-wise operation needs equal shapes, but got ", shape(a), " and ", shape(b)));
  return make_step(op, snapshot(a), snapshot(b));
}

void evaluate(Device& device, const Value& value, const View& to) {
  if (to.empty()) return;
  if (value.node->op == Op::stored) return copy(device, resident(device, value), to);
  Program program;
  std::vector<Array> inputs;
  compile(device, value, program, inputs);
  device.elementwise().run(program, to);
}

void evaluate_in_place(Op op, const Array& target, const Operand& source) {
  Device& device = target.device();
  evaluate(device, make_step(op, adopt(target), source.value ? *source.value : adopt(resident(device, source))),
           target);
}

}  // namespace eigenlift::detail
