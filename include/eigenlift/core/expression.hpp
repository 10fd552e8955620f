// Building expressions and reducing them. An expression holds its operands' present values, and is computed at each
// use. Every function throws ShapeError for shapes that do not fit, before it uploads anything.
#pragma once

#include <cstdint>

#include "eigenlift/core/graph.hpp"

namespace eigenlift::detail {

/// The argument's present value, which later writes do not reach.
Value snapshot(const Operand& x);

Value constant(ScalarType type, Index rows, Index cols, Number number);
Value identity(ScalarType type, Index rows, Index cols);

/// These are stored at once. The second is a column.
Value random_matrix(ScalarType type, Index rows, Index cols, std::uint64_t seed);
Value evenly_spaced(ScalarType type, Index size, Number low, Number high);

/// Coefficient-wise steps. Where a real operand meets a complex one, it becomes complex.
Value transform(Op op, const Operand& x);
Value combine(Op op, const Operand& a, const Operand& b);
Value convert(ScalarType type, const Operand& x);
Value choose(const Operand& condition, const Operand& then, const Operand& otherwise);

/// Copies of x, `down` below each other and `across` side by side.
Value replicate(const Operand& x, Index down, Index across);

/// Copies of x with its rows or columns in the opposite order, and with its coefficients in another shape, column by
/// column.
Value reversed(const Operand& x, bool rows, bool cols);
Value reshaped(const Operand& x, Index rows, Index cols);

/// What a partial reduction or a broadcast treats as one vector.
enum class Each { column, row };

/// The rows × cols matrix of which each column or row is `vector`.
Value broadcast(const Operand& vector, Each each, Index rows, Index cols);

/// What stands beside a triangle, and on its diagonal if not its own entries.
enum class Filling {
  zeros,
  stored_zeros,   ///< The matrix has them already.
  unit_diagonal,  ///< Zeros, and ones on the diagonal.
  zero_diagonal,
  adjoint,
  hermitian  ///< Its adjoint, and the real parts on the diagonal.
};

/// Dense forms of structured matrices.
Value diagonal_matrix(const Operand& vector);
Value triangular_matrix(const Operand& x, Triangle triangle, Filling filling);

/// The coefficients of `inside` in a triangle, with or without the diagonal, and those of `outside` elsewhere.
Value overlay(const Operand& inside, const Operand& outside, Triangle triangle, bool with_diagonal);

/// a b, which waits to learn its destination and its scale.
Value deferred_product(const Operand& a, const Operand& b);

/// diag(vector) x if `each` is a column, and x diag(vector) if it is a row.
Value diagonal_product(const Operand& vector, const Operand& x, Each each);

enum class TriangleOn { left, right };

/// a b, where the factor on one side is given by a triangle. Zeros beside it multiply nothing, so an infinity in the
/// other factor reaches only the sums that it is a term of. Unless that is a vector, the host waits to look for one.
Value triangular_product(const Operand& a, const Operand& b, TriangleOn side, Triangle triangle, Filling filling);

struct Reduced {
  Number value;    ///< Of the operand's type, except that a sum of bools is an Index.
  Index position;  ///< Of the first minimum or maximum, counted column by column.
};

/// Reduces all coefficients, and waits for the answer. No coefficients have no minimum or maximum.
Reduced reduce(Reduction reduction, const Operand& x, Nans nans = Nans::win);

/// Reduces each column into a row vector, or each row into a column vector.
Value reduce_each(Each each, Reduction reduction, const Operand& x);

/// The product of each column or row.
Value product_of_each(Each each, const Operand& x);

/// Whether real or complex numbers have no infinity or NaN among them. Waits for the answer.
bool all_finite(const Operand& x);

/// Means of real or complex numbers, also where their sum overflows. The host waits to learn whether it does.
Number mean_of(const Operand& x);
Value mean_of_each(Each each, const Operand& x);

/// The column of each row's first minimum or maximum, with NaN last.
Value locate_in_rows(Reduction reduction, const Operand& x);

/// Σ conj(x) y over two vectors of one length.
Number conjugate_dot(const Operand& x, const Operand& y);

/// Σ |x|² over real or complex numbers, which overflows where the squares do.
Number squared_sum(const Operand& x);

/// Shorter ways to the same results, which loops over small views feel.
Place combine(Op op, const Place& a, const Place& b);
Number squared_sum(const Place& x);

/// The coefficient of a 1 × 1 matrix, as a scalar result.
Number only_coefficient(const Operand& x);

/// These throw ArgumentError for an index that names no row.
Value gather(const Operand& x, const Operand& indices);
/// The same for `x(indices, all)` or `x(all, indices)`, which throw ShapeError as any other index does.
Value pick(const Operand& x, Each each, const Operand& indices);
Value scatter_add(const Operand& x, const Operand& indices, Index rows);
/// The rows that each row of `indices` names, stacked.
Value gather_members(const Operand& x, const Operand& indices);
/// The places of a vector's true coefficients.
Value true_places(const Operand& mask);

// These take batches, and give their members stacked.

/// A batch of one is repeated.
Value combine_members(Op op, const Operand& a, const Operand& b);
Value transposed_members(const Operand& batch);
Value centered_members(const Operand& batch);

}  // namespace eigenlift::detail
