// Matrix products, transposes and vector reductions, in any storage order.
#pragma once

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/gpu_batch.hpp"

namespace eigenlift {

/// A (n × k) times B (k × m): a GpuMatrix, or a GpuBatch if either is one. Throws ShapeError.
template <class A, class B, detail::IfMatricesOrBatches<A, B> = 0>
auto matmul(const A& a, const B& b) {
  using T = detail::LinalgScalar<A, B>;
  const detail::Operand left = detail::to_operand(a);
  const detail::Operand right = detail::to_operand(b);
  return detail::matrix_or_batch<T, A, B>(detail::product(left, right), left, right, left.rows);
}

/// C = alpha A B + beta C, where C is a GpuMatrix or a view of one. With beta = 0, C is not read.
/// Throws ShapeError unless C already has the product's shape.
template <class A, class B, class T, int Rows, int Cols, class Kind, detail::Writable How>
void gemm(typename A::Scalar alpha, const Eigen::DenseBase<A>& a, const Eigen::DenseBase<B>& b, typename A::Scalar beta,
          detail::Handle<T, Rows, Cols, Kind, How>& c) {
  static_assert(How != detail::Writable::no, "the destination must be writable");
  using Scalar = detail::LinalgScalar<A, B, GpuMatrix<T>>;
  detail::accumulate_product(detail::Number::of<Scalar>(alpha), detail::to_operand(a), detail::to_operand(b),
                             detail::Number::of<Scalar>(beta), place_of(c));
}
/// The same into a temporary view, such as `C.topRows(n)`.
template <class A, class B, class T, int Rows, int Cols, class Kind, detail::Writable How>
void gemm(typename A::Scalar alpha, const Eigen::DenseBase<A>& a, const Eigen::DenseBase<B>& b, typename A::Scalar beta,
          detail::Handle<T, Rows, Cols, Kind, How>&& c) {
  eigenlift::gemm(alpha, a, b, beta, c);
}

/// Σ|re| + |im| over all coefficients, as in BLAS.
template <class X>
auto asum(const Eigen::DenseBase<X>& x) {
  return detail::RealOf<detail::LinalgScalar<X>>(detail::absolute_sum(detail::to_operand(x)));
}

/// Σ conj(x) y, as in Eigen. Throws ShapeError unless they are vectors of one length, or have one shape.
template <class X, class Y>
auto dot(const Eigen::DenseBase<X>& x, const Eigen::DenseBase<Y>& y) {
  return detail::narrowed<detail::LinalgScalar<X, Y>>(
      detail::inner_product(detail::to_operand(x), detail::to_operand(y)));
}

/// The Euclidean or Frobenius norm, with no overflow or underflow on the way.
template <class X>
auto norm(const Eigen::DenseBase<X>& x) {
  return detail::RealOf<detail::LinalgScalar<X>>(detail::euclidean_norm(detail::to_operand(x)));
}

/// The transpose as a matrix of its own. The member `transpose()` is a view, and costs nothing.
template <class A>
auto transpose(const Eigen::DenseBase<A>& a) {
  return GpuMatrix<detail::LinalgScalar<A>>(detail::transposed_copy(detail::to_operand(a), false));
}

/// The conjugate transpose as a matrix of its own.
template <class A>
auto adjoint(const Eigen::DenseBase<A>& a) {
  return GpuMatrix<detail::LinalgScalar<A>>(detail::transposed_copy(detail::to_operand(a), true));
}

}  // namespace eigenlift
