// Building coefficient-wise expressions.
#include "eigenlift/core/expression.hpp"

#include <utility>

#include "src/eval/fusion.hpp"
#include "src/eval/placement.hpp"
#include "src/eval/small.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

void require_one_shape(const Operand& a, const Operand& b) {
  if (a.rows != b.rows || a.cols != b.cols)
    throw ShapeError(message("a coefficient-wise operation needs equal shapes, but got ", shape(a), " and ", shape(b)));
}

Value converted(ScalarType type, Value x) {
  const Node& node = *x.node;
  if (type == node.type) return x;
  if (type == ScalarType::boolean)
    return make_step(Op::not_equal, type, x, constant(node.type, x.rows(), x.cols(), {}));
  // The bytes after a real number are zero, so it stays a constant that a product can fold.
  if (node.op == Op::constant && node.type == real_type(type) && is_complex_type(type))
    return constant(type, x.rows(), x.cols(), node.constant);
  return make_step(Op::cast, type, std::move(x));
}

/// Where the sign of column − row stands in this relation to zero, or with `reversed`, zero to it.
Value mask(Index rows, Index cols, Op relation, bool reversed = false) {
  const Value zero = constant(ScalarType::float32, rows, cols, {});
  const Value side = make_node(Op::side, ScalarType::float32, rows, cols);
  return make_step(relation, ScalarType::boolean, reversed ? zero : side, reversed ? side : zero);
}

Value masked(const Value& inside, const Value& outside, Triangle triangle, bool with_diagonal) {
  const Value within =
      mask(inside.rows(), inside.cols(), with_diagonal ? Op::less_equal : Op::less, triangle == Triangle::upper);
  return make_step(Op::select, inside.node->type, within, inside, outside);
}

/// A vector of either orientation as each column or row of a matrix.
Value repeated(Value vector, Each each, Index rows, Index cols) {
  vector = settled(vector);  // Otherwise each tile of the matrix would compute its part again.
  const Cell along = vector.cols() == 1 ? Cell{1, 0} : Cell{0, 1};
  const Cell still{0, 0};
  vector.window = vector.window.through(each == Each::column ? Window{rows, cols, still, along, still}
                                                             : Window{rows, cols, still, still, along});
  return vector;
}

/// The steps that are not rows of the table.
bool is_composed(Op op) {
  return op == Op::cube || op == Op::reciprocal || op == Op::logistic || op == Op::is_nan || op == Op::is_inf;
}

Value composed(Op op, const Operand& x) {
  const auto both = [](Op step, const Operand& a, const Operand& b) { return operand_of(combine(step, a, b)); };
  const auto of = [](Op step, const Operand& a) { return operand_of(transform(step, a)); };
  const Operand one = operand_of(constant(x.type, x.rows, x.cols, number(x.type, 1)));
  if (op == Op::cube) return combine(Op::multiply, of(Op::square, x), x);
  if (op == Op::reciprocal) return combine(Op::divide, one, x);
  if (op == Op::logistic) return combine(Op::divide, one, both(Op::add, one, of(Op::exp, of(Op::negate, x))));
  if (op == Op::is_nan) return combine(Op::not_equal, x, x);
  return combine(Op::less, of(Op::is_finite, x), both(Op::equal, x, x));
}

void require_vector(const char* function, const Operand& vector) {
  if (vector.rows != 1 && vector.cols != 1)
    throw ShapeError(message(function, ": needs a vector, but got a ", shape(vector), " matrix"));
}

}  // namespace

Value constant(ScalarType type, Index rows, Index cols, Number number) {
  if (rows < 0 || cols < 0) throw ShapeError(message("a matrix cannot be ", shape(rows, cols)));
  checked_product(rows, cols, "a matrix");
  Value value = make_node(Op::constant, type, rows, cols);
  value.node->constant = number;
  return value;
}

Value identity(ScalarType type, Index rows, Index cols) { return converted(type, mask(rows, cols, Op::equal)); }

Value transform(Op op, const Operand& x) {
  if (is_composed(op)) return composed(op, operand_of(snapshot(x)));
  if (auto small = small_step(op, x, x)) return {std::move(small), {x.rows, x.cols}};
  return make_step(op, result_type(op, x.type), snapshot(x));
}

Value combine(Op op, const Operand& a, const Operand& b) {
  require_one_shape(a, b);
  if (auto small = small_step(op, a, b)) return {std::move(small), {a.rows, a.cols}};
  const ScalarType type = is_complex_type(a.type) ? a.type : b.type;
  return make_step(op, result_type(op, type), converted(type, snapshot(a)), converted(type, snapshot(b)));
}

Value convert(ScalarType type, const Operand& x) { return converted(type, snapshot(x)); }

Value choose(const Operand& condition, const Operand& then, const Operand& otherwise) {
  require_one_shape(condition, then);
  require_one_shape(condition, otherwise);
  return make_step(Op::select, then.type, convert(ScalarType::boolean, condition), snapshot(then), snapshot(otherwise));
}

bool all_finite(const Operand& x) {
  return reduce(Reduction::sum, operand_of(transform(Op::is_finite, x))).value.as<Index>() == x.rows * x.cols;
}

Value replicate(const Operand& x, Index down, Index across) {
  if (down < 0 || across < 0) throw ShapeError(message("replicate: cannot make ", shape(down, across), " copies"));
  constexpr const char* purpose = "replicate: the result";
  const Index rows = checked_product(x.rows, down, purpose);
  const Index cols = checked_product(x.cols, across, purpose);
  if (checked_product(rows, cols, purpose) == 0) return constant(x.type, rows, cols, {});

  // A window can repeat a single row or column. Any other repetition is written out.
  Value tile = snapshot(x);
  const Index stored_down = x.rows == 1 ? 1 : down;
  const Index stored_across = x.cols == 1 ? 1 : across;
  if (stored_down > 1 || stored_across > 1) {
    const Operand source = operand_of(tile);
    const Operation operation("replicate", reading(source, x.rows * stored_down, x.cols * stored_across));
    Device& device = operation.device();
    const Array tiled = allocate(device, x.type, x.rows * stored_down, x.cols * stored_across, purpose);
    const View first_cols = tiled.block(0, 0, tiled.rows, x.cols);
    evaluate(device, source, first_cols.unstacked(stored_down, x.rows));
    const View others = tiled.transposed().unstacked(stored_across, x.cols).members(1, stored_across - 1);
    View copies = first_cols.transposed().members(0, others.count);
    copies.batch_stride = 0;
    copy(device, copies, others);
    tile = adopt(tiled);
  }
  tile = settled(tile);
  tile.window = tile.window.through({rows, cols, {0, 0}, {x.rows == 1 ? 0 : 1, 0}, {0, x.cols == 1 ? 0 : 1}});
  return tile;
}

Value broadcast(const Operand& vector, Each each, Index rows, Index cols) {
  const bool columns = each == Each::column;
  if (vector.rows != (columns ? rows : 1) || vector.cols != (columns ? 1 : cols))
    throw ShapeError(message(columns ? "colwise" : "rowwise", ": a ", shape(rows, cols), " matrix needs a ",
                             columns ? shape(rows, 1) : shape(1, cols), " vector, but got ", shape(vector)));
  return repeated(snapshot(vector), each, rows, cols);
}

Value diagonal_matrix(const Operand& vector) {
  require_vector("asDiagonal", vector);
  const Index n = vector.rows * vector.cols;
  const Value on_diagonal = mask(n, n, Op::equal);
  return make_step(Op::select, vector.type, on_diagonal, repeated(snapshot(vector), Each::column, n, n),
                   constant(vector.type, n, n, {}));
}

Value diagonal_product(const Operand& vector, const Operand& x, Each each) {
  require_vector("asDiagonal", vector);
  const Index n = vector.rows * vector.cols;
  if (n != (each == Each::column ? x.rows : x.cols))
    throw ShapeError(message("asDiagonal: a ", shape(n, n), " diagonal cannot multiply a ", shape(x),
                             " matrix from the ", each == Each::column ? "left" : "right"));
  return combine(Op::multiply, x, operand_of(repeated(snapshot(vector), each, x.rows, x.cols)));
}

Value triangular_matrix(const Operand& x, Triangle triangle, Filling filling) {
  const bool mirrors = filling == Filling::adjoint || filling == Filling::hermitian;
  if (mirrors && x.rows != x.cols)
    throw ShapeError(message("selfadjointView: the matrix is ", shape(x), ", but must be square"));
  Value inside = snapshot(x);
  if (filling == Filling::stored_zeros) return inside;
  const Value outside = mirrors ? Value{inside.node, inside.window.transposed(), !inside.conjugated}
                        : filling == Filling::unit_diagonal ? identity(x.type, x.rows, x.cols)
                                                            : constant(x.type, x.rows, x.cols, {});
  Value whole = masked(inside, outside, triangle, filling == Filling::zeros || mirrors);
  if (filling != Filling::hermitian || !is_complex_type(x.type)) return whole;
  const Value real_parts = converted(x.type, make_step(Op::real, real_type(x.type), inside));
  return make_step(Op::select, x.type, mask(x.rows, x.cols, Op::equal), real_parts, whole);
}

Value overlay(const Operand& inside, const Operand& outside, Triangle triangle, bool with_diagonal) {
  require_one_shape(inside, outside);
  return masked(snapshot(inside), snapshot(outside), triangle, with_diagonal);
}

}  // namespace eigenlift::detail
