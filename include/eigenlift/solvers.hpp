// Linear systems. Each function throws ShapeError for shapes that do not fit, and NumericalError for non-finite
// input, a failed factorization or a solution that overflows.
#pragma once

#include <optional>

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/factors.hpp"
#include "eigenlift/gpu_batch.hpp"

namespace eigenlift {
namespace detail {

template <class A, class B>
auto solve_with(Method method, const A& a, const B& b) {
  const Operand matrix = to_operand(a);
  const Operand sides = to_operand(b);
  return matrix_or_batch<LinalgScalar<A, B>, A, B>(solve_square(method, matrix, sides), matrix, sides, matrix.rows);
}

}  // namespace detail

/// X with A X = B, by Cholesky. A is Hermitian positive definite, and only its lower triangle is read.
/// The result is a GpuMatrix, or a GpuBatch if either argument is one.
template <class A, class B, detail::IfMatricesOrBatches<A, B> = 0>
auto solve_spd(const A& a, const B& b) {
  return detail::solve_with(detail::Method::cholesky, a, b);
}

/// X with A X = B, by LU with partial pivoting, or by QR where that is not stable. Only an exactly zero pivot counts
/// as singular.
/// The result is a GpuMatrix, or a GpuBatch if either argument is one.
template <class A, class B, detail::IfMatricesOrBatches<A, B> = 0>
auto solve(const A& a, const B& b) {
  return detail::solve_with(detail::Method::lu, a, b);
}

/// The X of least norm among those that minimize |A X − B|, for an m × n A of any rank.
/// Singular values below `cutoff` times the largest count as zero, and `rank` receives the number of the others.
/// The default cutoff is ε min(m, n), and at least 64 times double's ε. Throws ArgumentError for a negative one or NaN.
template <class A, class B>
auto lstsq(const Eigen::DenseBase<A>& a, const Eigen::DenseBase<B>& b, std::optional<double> cutoff = {},
           Eigen::Index* rank = nullptr) {
  return GpuMatrix<detail::LinalgScalar<A, B>>(
      detail::solve_least_squares(detail::to_operand(a), detail::to_operand(b), cutoff, rank));
}

/// What `solve_cg` found.
template <class T>
struct CgResult {
  GpuMatrix<T> x;           ///< The solution, or the last iterate.
  Eigen::Index iterations;  ///< Each is one product with A.
  double residual;          ///< The largest |b − A x| / |b| of any column, computed from x.
  bool converged;           ///< Whether that is within the tolerance.
};

/// X with A X = B by conjugate gradients, for all columns at once. A is Hermitian positive definite. It may be lazy,
/// and is only multiplied. No convergence is reported in the result. Throws NumericalError for a value that is not
/// finite or a direction in which A is not positive, and ArgumentError for a negative option.
template <class A, class B>
auto solve_cg(const Eigen::DenseBase<A>& a, const Eigen::DenseBase<B>& b, const CgOptions& options = {}) {
  using T = detail::LinalgScalar<A, B>;
  detail::Iterated found = detail::conjugate_gradients(detail::to_operand(a), detail::to_operand(b), options);
  return CgResult<T>{GpuMatrix<T>(std::move(found.x)), found.iterations, found.residual, found.converged};
}

/// The inverse of a square matrix, by LU.
template <class A>
auto inverse(const Eigen::DenseBase<A>& a) {
  return GpuMatrix<detail::LinalgScalar<A>>(detail::invert(detail::to_operand(a)));
}

}  // namespace eigenlift
