// Eigen's product kernels. They are called below its expressions, which would triple the time to compile this.
#include <Eigen/Core>
#include <Eigen/Jacobi>

#include "src/cpu/kernels/kernels.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu::EIGENLIFT_ISA {
namespace {

using Eigen::ColMajor;
using Eigen::Dynamic;
using Eigen::RowMajor;

/// An operand whose storage order and conjugation are known at compile time.
template <class T, int Order, bool Conjugated>
struct Factor {
  static constexpr int order = Order;
  static constexpr bool conjugated = Conjugated;
  const T* data;
  Index stride;
};

template <class T, class F>
void with_factor(const View& view, F f) {
  const T* data = static_cast<const T*>(view.data);
  const bool by_columns = view.row_stride == 1 || (view.rows == 1 && view.col_stride != 1);
  if constexpr (is_complex<T>) {
    if (view.conjugated && by_columns) return f(Factor<T, ColMajor, true>{data, view.col_stride});
    if (view.conjugated) return f(Factor<T, RowMajor, true>{data, view.row_stride});
  }
  if (by_columns) return f(Factor<T, ColMajor, false>{data, view.col_stride});
  return f(Factor<T, RowMajor, false>{data, view.row_stride});
}

/// y += alpha a x, unless the vector that Eigen's kernel runs along has gaps.
template <class T>
bool multiply_vector(T alpha, const View& a, const View& x, const View& y) {
  bool done = false;
  with_factor<T>(a, [&](auto matrix) {
    using A = decltype(matrix);
    using MatrixMapper = Eigen::internal::const_blas_data_mapper<T, Index, A::order>;
    using VectorMapper = Eigen::internal::const_blas_data_mapper<T, Index, A::order == ColMajor ? RowMajor : ColMajor>;
    done = (A::order == ColMajor ? y : x).row_stride == 1 && !x.conjugated;
    if (!done) return;
    Eigen::internal::general_matrix_vector_product<Index, T, MatrixMapper, A::order, A::conjugated, T, VectorMapper,
                                                   false>::run(a.rows, a.cols, MatrixMapper(matrix.data, matrix.stride),
                                                               VectorMapper(static_cast<const T*>(x.data),
                                                                            x.row_stride),
                                                               static_cast<T*>(y.data), y.row_stride, alpha);
  });
  return done;
}

template <class T>
void multiply_as(T alpha, const View& a, const View& b, const View& c) {
  if (c.cols == 1 && multiply_vector(alpha, a, b, c)) return;
  if (c.rows == 1 && multiply_vector(alpha, b.transposed(), a.transposed(), c.transposed())) return;
  Eigen::internal::gemm_blocking_space<ColMajor, T, T, Dynamic, Dynamic, Dynamic> blocking(c.rows, c.cols, a.cols, 1,
                                                                                           true);
  with_factor<T>(a, [&](auto left) {
    with_factor<T>(b, [&](auto right) {
      using A = decltype(left);
      using B = decltype(right);
      Eigen::internal::general_matrix_matrix_product<Index, T, A::order, A::conjugated, T, B::order, B::conjugated,
                                                     ColMajor, 1>::run(c.rows, c.cols, a.cols, left.data, left.stride,
                                                                       right.data, right.stride,
                                                                       static_cast<T*>(c.data), 1, c.col_stride, alpha,
                                                                       blocking);
    });
  });
}

}  // namespace

void multiply(Number alpha, const View& a, const View& b, const View& c) {
  with_field(c.type, [&](auto tag) { multiply_as(alpha.as<typename decltype(tag)::type>(), a, b, c); });
}

void rotate(double* x, double* y, Index size, double c, double s) {
  Eigen::Map<Eigen::VectorXd> first(x, size);
  Eigen::Map<Eigen::VectorXd> second(y, size);
  Eigen::internal::apply_rotation_in_the_plane(first, second, Eigen::JacobiRotation<double>(c, s));
}

}  // namespace eigenlift::detail::cpu::EIGENLIFT_ISA
