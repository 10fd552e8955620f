// Products with a triangular or self-adjoint matrix. The zeros beside the triangle are not terms, since 0 × ∞ would be
// NaN.
#include <vector>

#include "eigenlift/core/expression.hpp"
#include "src/dense/backend.hpp"
#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"
#include "src/graph/sides.hpp"

namespace eigenlift::detail {
namespace {

/// A stored square times a column, which reads only the triangle.
Value square_times_column(const Value& matrix, Triangle triangle, Filling filling, const Operand& column) {
  using OnDiagonal = TrianglesJob::OnDiagonal;
  const Operand whole = operand_of(matrix);
  const Operation operation("triangular product", multiplying(whole, column));
  Device& device = operation.device();
  const Array y = allocate(device, column.type, column.rows, 1, "matmul: the result");
  Array x = resident(device, column);
  if (x.conjugated || x.row_stride != 1) x = duplicate(x);
  const Array a = resident(device, matrix);
  const View other = filling == Filling::hermitian ? a.adjoint() : View();
  const bool lower = triangle == Triangle::lower;
  const OnDiagonal on_diagonal = filling == Filling::unit_diagonal   ? OnDiagonal::ones
                                 : filling == Filling::zero_diagonal ? OnDiagonal::zeros
                                 : filling == Filling::hermitian     ? OnDiagonal::real_parts
                                                                     : OnDiagonal::stored;
  device.linalg().multiply_triangles({lower ? a : other, lower ? other : a, a.diagonal(), on_diagonal, x, y});
  return adopt(y);
}

/// Whether a factor is such a square: a block of a matrix, as it lies or transposed.
bool is_stored_square(const Value& x, const Operand& other) {
  return x.node->op == Op::stored && x.rows() == x.cols() && x.node->type == other.type && !is_line(x);
}

/// Any other triangle times a column, in one pass.
Value times_column(const Value& matrix, Triangle triangle, Filling filling, const Value& column) {
  const Operand whole = operand_of(matrix);
  const Operand factor =
      filling == Filling::unit_diagonal ? operand_of(triangular_matrix(whole, triangle, filling)) : whole;
  const Value weights = column.node->op == Op::stored ? column : copy_of(column);
  const Operand terms = operand_of(diagonal_product(operand_of(weights), factor, Each::row));
  const Filling kept = filling == Filling::zero_diagonal ? filling : Filling::zeros;
  return reduce_each(Each::row, Reduction::sum, operand_of(triangular_matrix(terms, triangle, kept)));
}

/// BLAS multiplies the zeros too, so the columns for which that matters are computed again.
Value times_matrix(const Value& matrix, Triangle triangle, Filling filling, const Value& x) {
  const auto column = [&](Index j) { return x.through({x.rows(), 1, {0, j}}); };
  const auto dense = [&] { return operand_of(triangular_matrix(operand_of(matrix), triangle, filling)); };
  if (filling == Filling::hermitian) return deferred_product(dense(), operand_of(x));
  if (x.cols() == 1) return times_column(matrix, triangle, filling, x);
  Value product = deferred_product(dense(), operand_of(x));
  if (all_finite(operand_of(x))) return product;

  const Operand result = operand_of(product);
  const Operation operation("triangular product", reading(result, result.rows, result.cols));
  Device& device = operation.device();
  const Value counts = reduce_each(Each::column, Reduction::sum, operand_of(transform(Op::is_finite, operand_of(x))));
  const std::vector<Index> finite = peek<Index>(device, resident(device, counts));
  const Array mended = computed(device, product);
  for (Index j = 0; j < x.cols(); ++j) {
    if (finite[static_cast<std::size_t>(j)] == x.rows()) continue;
    evaluate(device, times_column(matrix, triangle, filling, column(j)), mended.block(0, j, product.rows(), 1));
  }
  return adopt(mended);
}

}  // namespace

Value triangular_product(const Operand& a, const Operand& b, TriangleOn side, Triangle triangle, Filling filling) {
  check_inner_sizes("matmul", a, b);
  const Operand& square = side == TriangleOn::left ? a : b;
  if (filling == Filling::hermitian && square.rows != square.cols)
    throw ShapeError(message("selfadjointView: the matrix is ", shape(square), ", but must be square"));
  if (a.rows == 0 || a.cols == 0 || b.cols == 0) return deferred_product(a, b);
  if (side == TriangleOn::right) {
    const Triangle other = triangle == Triangle::lower ? Triangle::upper : Triangle::lower;
    return triangular_product(transposed(b), transposed(a), TriangleOn::left, other, filling).transposed();
  }
  if (b.cols == 1 && a.value && is_stored_square(*a.value, b))
    return square_times_column(*a.value, triangle, filling, b);
  return times_matrix(settled(snapshot(a)), triangle, filling, settled(snapshot(b)));
}

}  // namespace eigenlift::detail
