// Products with a triangular matrix. The zeros beside the triangle are not terms, since 0 × ∞ would be NaN.
#include <vector>

#include "eigenlift/core/expression.hpp"
#include "src/eval/evaluate.hpp"

namespace eigenlift::detail {
namespace {

/// A triangle of `matrix` times a column, in one pass.
Value times_column(const Value& matrix, Triangle triangle, Filling filling, const Value& column) {
  const Operand whole = operand_of(matrix);
  const Operand factor =
      filling == Filling::unit_diagonal ? operand_of(triangular_matrix(whole, triangle, filling)) : whole;
  const Value weights = column.node->op == Op::stored ? column : copy_of(current_device(), column);
  const Operand terms = operand_of(diagonal_product(operand_of(weights), factor, Each::row));
  const Filling kept = filling == Filling::zero_diagonal ? filling : Filling::zeros;
  return reduce_each(Each::row, Reduction::sum, operand_of(triangular_matrix(terms, triangle, kept)));
}

/// BLAS multiplies the zeros too, so the columns for which that matters are computed again.
Value times_matrix(const Value& matrix, Triangle triangle, Filling filling, const Value& x) {
  const auto column = [&](Index j) { return x.through({x.rows(), 1, {0, j}}); };
  if (x.cols() == 1) return times_column(matrix, triangle, filling, x);
  Value product = deferred_product(operand_of(triangular_matrix(operand_of(matrix), triangle, filling)), operand_of(x));
  if (all_finite(operand_of(x))) return product;

  Device& device = current_device();
  const Value counts = reduce_each(Each::column, Reduction::sum, operand_of(transform(Op::is_finite, operand_of(x))));
  const std::vector<Index> finite = peek<Index>(device, resident(device, counts));
  product = copy_of(device, product);
  for (Index j = 0; j < x.cols(); ++j) {
    if (finite[static_cast<std::size_t>(j)] == x.rows()) continue;
    evaluate(device, times_column(matrix, triangle, filling, column(j)),
             product.node->storage.block(0, j, product.rows(), 1));
  }
  return product;
}

}  // namespace

Value triangular_product(const Operand& a, const Operand& b, TriangleOn side, Triangle triangle, Filling filling) {
  check_inner_sizes("matmul", a, b);
  if (a.rows == 0 || a.cols == 0 || b.cols == 0) return deferred_product(a, b);
  const Value left = settled(current_device(), snapshot(a));
  const Value right = settled(current_device(), snapshot(b));
  if (side == TriangleOn::left) return times_matrix(left, triangle, filling, right);
  const Triangle other = triangle == Triangle::lower ? Triangle::upper : Triangle::lower;
  return times_matrix(right.transposed(), other, filling, left.transposed()).transposed();
}

}  // namespace eigenlift::detail
