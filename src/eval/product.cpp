// Products in expressions. One waits until it is used, so that its scale, its transposes and its destination all go
// into one call of BLAS.
#include <algorithm>
#include <cmath>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/dense/dense.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/lazy.hpp"
#include "src/eval/placement.hpp"
#include "src/eval/small.hpp"
#include "src/graph/excerpts.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

using Complex = std::complex<double>;

struct Scaled {
  Complex scale;
  Value value;
};

/// Whether a scalar may change places with the sums of a product: (s A) B is finite where A B overflows, if s is small
/// enough. An eighth of the exponent's range leaves only the results that are that close to its ends. BLAS would also
/// take 0 as leave to skip the factors, NaN and all.
bool is_moderate(ScalarType type, Complex scalar) {
  const double most = is_single(type) ? 0x1p16 : 0x1p128;
  const double size = std::abs(scalar);
  return size >= 1 / most && size <= most;
}

/// Moves signs and constant factors into the scale, while they and it are moderate. Distances keep theirs, which cost
/// nothing in the kernel that computes them.
Scaled peeled(Scaled x) {
  const Node& node = *x.value.node;
  if ((node.op != Op::negate && node.op != Op::multiply) || traits_of(node.type).field == Field::integer || node.lazy)
    return x;
  Complex factor = -1;
  int rest = 0;
  if (node.op == Op::multiply) {
    rest = node.operands[0].node->op == Op::constant ? 1 : 0;
    const Value& other = node.operands[1 - rest];
    if (other.node->op != Op::constant) return x;
    factor = conjugate_if(other.conjugated != x.value.conjugated, widened(node.type, other.node->constant));
  }
  const Complex scale = x.scale * factor;
  if (!is_moderate(node.type, factor) || !is_moderate(node.type, scale)) return x;
  Value inner = operand_under(x.value, rest);
  inner.conjugated = inner.conjugated != x.value.conjugated;
  return peeled({scale, std::move(inner)});
}

/// Whether BLAS could not read a factor before it had been written out.
bool is_computed(const Value& factor) {
  const Op op = peeled({1, factor}).value.node->op;
  return op != Op::stored && op != Op::product && op != Op::small;
}

/// A matrix times a column as a reduction, which is one pass whatever expression the matrix is.
Value times_column(const Value& matrix, const Value& column) {
  const Value weights = matrix.rows() > 1 && is_computed(column) ? copy_of(column) : column;
  return reduce_each(Each::row, Reduction::sum,
                     operand_of(diagonal_product(operand_of(weights), operand_of(matrix), Each::row)));
}

/// The factors of the least block of a product that has all of a window. The caller holds the `mutex`.
Product block_around(const Node& product, const Window& window) {
  const Cell first = window.origin;
  const Cell last = window.at({window.rows - 1, window.cols - 1});
  const Value& left = product.operands[0];
  const Value& right = product.operands[1];
  return {1, left.through({last.row - first.row + 1, left.cols(), {first.row, 0}}),
          right.through({right.rows(), last.col - first.col + 1, {0, first.col}})};
}

/// Whether a window shows a block as it lies.
bool is_block(const Window& window) {
  return (window.rows == 1 || (window.down.row == 1 && window.down.col == 0)) &&
         (window.cols == 1 || (window.right.row == 0 && window.right.col == 1));
}

bool is_diagonal(const Window& window) {
  const auto slants = [](Index length, Cell step) { return length > 1 && step.row != 0 && step.col != 0; };
  return slants(window.rows, window.down) || slants(window.cols, window.right);
}

Array multiplied(Device& device, const Product& product) {
  Array result =
      allocate(device, product.left.node->type, product.left.rows(), product.right.cols(), "matmul: the result");
  multiply_out(device, product, 0, result);
  return result;
}

/// Each row of the left factor times its column of the right one, seen as a square of which only the diagonal is right.
Array diagonal_of(Device& device, const Product& product) {
  const Value terms = combine(Op::multiply, operand_of(product.left), operand_of(product.right.transposed()));
  Array sums = resident(device, reduce_each(Each::row, Reduction::sum, operand_of(terms)));
  sums.cols = sums.rows;
  sums.col_stride = 0;
  return sums;
}

bool is_loose(const Operand& x) {
  if (x.value && x.value->node->access == Access::mapped) return true;
  return x.value && x.value->node->op == Op::stored && !x.value->node->shareable &&
         Stored(*x.value).storage().is_loose();
}

Value product_now(const Operand& a, const Operand& b) {
  const Operation operation("product", multiplying(a, b));
  Array result = allocate(operation.device(), a.type, a.rows, b.cols, "matmul: the result");
  multiply_into(operation.device(), number(a.type, 1), a, b, {}, result);
  return adopt(std::move(result));
}

/// A vector of distances is small enough to store.
bool is_lazy_matrix(const Operand& x) { return is_lazy(x) && x.rows > 1 && x.cols > 1; }

bool is_step(const Value& value) { return value.node && !is_leaf({value.node, value.window}); }

}  // namespace

bool waits(const Value& value) {
  if (!value.node) return false;
  Node& node = *value.node;
  if (node.op != Op::product)
    return is_step(value) && std::any_of(std::begin(node.operands), std::end(node.operands), waits);
  const std::lock_guard lock(node.mutex);
  return node.operands[0].node != nullptr;
}

void check_inner_sizes(const char* function, const Operand& a, const Operand& b) {
  if (a.cols != b.rows)
    throw ShapeError(
        message(function, ": A is ", shape(a), " and B is ", shape(b), ", but A's columns must match B's rows"));
}

void multiply_into(Device& device, Number alpha, const Operand& a, const Operand& b, Number beta, const View& to) {
  if (is_lazy_matrix(a) || is_lazy_matrix(b))
    return multiply_lazily(device, alpha, value_of(device, a), value_of(device, b), beta, to);
  const Array left = dense::blas_factor(resident(device, a));
  dense::multiply(alpha, left, resident(device, b), beta, to);
}

Value deferred_product(const Operand& a, const Operand& b) {
  check_inner_sizes("matmul", a, b);
  const ScalarType type = is_complex_type(a.type) ? a.type : b.type;
  if (a.cols == 0 || checked_product(a.rows, b.cols, "matmul: the result") == 0)
    return constant(type, a.rows, b.cols, {});

  if (auto small = small_product(a, b)) return {std::move(small), {a.rows, b.cols}};
  // To keep such a matrix's values would cost as much as to multiply it by a vector now.
  if (a.type == b.type && ((b.cols == 1 && a.rows > 1 && is_loose(a)) || (a.rows == 1 && b.cols > 1 && is_loose(b))))
    return product_now(a, b);

  // No product waits on another, so a loop that keeps multiplying holds no more than it did after one turn.
  Value left = settled(b.cols == 1 ? unstored(convert(type, a)) : convert(type, a));
  Value right = settled(a.rows == 1 ? unstored(convert(type, b)) : convert(type, b));
  if (b.cols == 1 && (a.rows == 1 || is_computed(left))) return times_column(left, right);
  if (a.rows == 1 && is_computed(right)) return times_column(right.transposed(), left.transposed()).transposed();

  Value product = make_node(Op::product, type, a.rows, b.cols);
  product.node->operands[0] = std::move(left);
  product.node->operands[1] = std::move(right);
  return product;
}

std::optional<Product> pending_block(const Value& product) {
  Node& node = *product.node;
  const std::lock_guard lock(node.mutex);
  return node.operands[0].node ? std::optional(block_around(node, product.window)) : std::nullopt;
}

std::optional<Product> as_product(const Value& value) {
  const auto [scale, inner] = peeled({1, value});
  Node& node = *inner.node;
  if (node.op != Op::product) return std::nullopt;
  const bool turned = !is_block(inner.window);
  if (turned && !is_block(inner.window.transposed())) return std::nullopt;

  const std::lock_guard lock(node.mutex);
  if (!node.operands[0].node) return std::nullopt;
  Product product = block_around(node, inner.window);
  product.scale = scale;
  if (turned) product = {scale, product.right.transposed(), product.left.transposed()};
  for (Value* factor : {&product.left, &product.right}) factor->conjugated = factor->conjugated != inner.conjugated;
  return product;
}

void multiply_out(Device& device, const Product& product, double kept, const View& to) {
  const Scaled left = peeled({product.scale, product.left});
  const Scaled right = peeled({left.scale, product.right});
  multiply_into(device, number(to.type, right.scale), operand_of(left.value), operand_of(right.value),
                number(to.type, kept), to);
}

std::optional<Array> compute_product(Device& device, const Value& product) {
  Node& node = *product.node;
  const std::lock_guard lock(node.mutex);
  if (!node.operands[0].node) return std::nullopt;
  const Product block = block_around(node, product.window);
  const bool diagonal = is_diagonal(product.window);
  Array result = diagonal ? diagonal_of(device, block) : multiplied(device, block);
  if (diagonal || result.rows < node.rows || result.cols < node.cols) {
    Value within = product;
    within.window.origin = {0, 0};
    return result.showing(windowed(result, within));
  }
  node.storage->side_of(device) = std::move(result);
  node.operands[0] = node.operands[1] = {};
  return std::nullopt;
}

void settle_products(Device& device, const Value& value) {
  if (value.node && value.node->op == Op::product)
    compute_product(device, {value.node, {value.node->rows, value.node->cols}});
  if (!is_step(value)) return;
  for (const Value& operand : value.node->operands) settle_products(device, operand);
}

Value settled(const Value& value) {
  if (!waits(value)) return value;
  const Node& node = *value.node;
  if (node.op == Op::product) {
    if (!covers(value.window, node)) return copy_of(value);
    const Operand x = operand_of(value);
    compute_product(Operation("product", reading(x, x.rows, x.cols)).device(), value);
    return value;
  }
  const auto operand = [&](int k) { return node.operands[k].node ? settled(operand_under(value, k)) : Value(); };
  Value step = make_step(node.op, node.type, operand(0), operand(1), operand(2));
  step.conjugated = value.conjugated;
  return step;
}

}  // namespace eigenlift::detail
