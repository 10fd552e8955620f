// Eigen for the CPU back end's solvers. The build renames its namespace, so that none of this meets the user's Eigen.
//
// Eigen's solvers take minutes to compile, too long to do for each instruction set. They are compiled once, and their
// inner kernels are redirected to blas.hpp, at the points where Eigen's own BLAS bindings attach.
#pragma once

#include <Eigen/Core>
#include <Eigen/Jacobi>

#include "src/cpu/linalg/blas.hpp"

#ifndef Eigen
#error "the build must give Eigen a private namespace name"
#endif

namespace eigenlift::detail::cpu {

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

template <class T>
Eigen::Map<Matrix<T>, 0, Eigen::OuterStride<>> as_matrix(const View& view) {
  return {static_cast<T*>(view.data), view.rows, view.cols,
          Eigen::OuterStride<>(view.cols == 1 ? view.rows : view.col_stride)};
}

template <class T>
Eigen::Map<Vector<T>> as_vector(const View& view) {
  return {static_cast<T*>(view.data), view.rows};
}

template <int Order, bool Conjugated = false, class T>
View as_view(const T* data, Index rows, Index cols, Index outer_stride) {
  const bool by_rows = Order == Eigen::RowMajor;
  const View view{const_cast<T*>(data),      scalar_type<T>, rows, cols, by_rows ? outer_stride : 1,
                  by_rows ? 1 : outer_stride};
  return Conjugated ? view.conjugate() : view;
}

constexpr Triangle triangle_of(int mode, bool transposed = false) {
  return ((mode & Eigen::Lower) != 0) != transposed ? Triangle::lower : Triangle::upper;
}
constexpr Diagonal diagonal_of(int mode) { return (mode & Eigen::UnitDiag) != 0 ? Diagonal::unit : Diagonal::stored; }

}  // namespace eigenlift::detail::cpu

namespace Eigen::internal {

namespace lift = eigenlift::detail::cpu;
using eigenlift::detail::Number;

template <class T, int OrderA, bool ConjA, int OrderB, bool ConjB>
struct general_matrix_matrix_product<Index, T, OrderA, ConjA, T, OrderB, ConjB, ColMajor, 1> {
  using Traits = gebp_traits<T, T>;
  static void run(Index rows, Index cols, Index depth, const T* a, Index lda, const T* b, Index ldb, T* c,
                  Index /*increment*/, Index ldc, T alpha, level3_blocking<T, T>& /*blocking*/,
                  GemmParallelInfo<Index>* /*info*/ = nullptr) {
    lift::multiply(Number::of(alpha), lift::as_view<OrderA, ConjA>(a, rows, depth, lda),
                   lift::as_view<OrderB, ConjB>(b, depth, cols, ldb), lift::as_view<ColMajor>(c, rows, cols, ldc));
  }
};

template <class T, int Order, bool ConjA, bool ConjX>
struct LiftedVectorProduct {
  template <class MatrixMapper, class VectorMapper>
  static void run(Index rows, Index cols, const MatrixMapper& a, const VectorMapper& x, T* y, Index increment,
                  T alpha) {
    lift::multiply(Number::of(alpha), lift::as_view<Order, ConjA>(a.data(), rows, cols, a.stride()),
                   lift::as_view<RowMajor, ConjX>(x.data(), cols, 1, x.stride()),
                   lift::as_view<RowMajor>(y, rows, 1, increment));
  }
};
template <class T, bool ConjA, bool ConjX>
struct general_matrix_vector_product<Index, T, const_blas_data_mapper<T, Index, ColMajor>, ColMajor, ConjA, T,
                                     const_blas_data_mapper<T, Index, RowMajor>, ConjX, Specialized>
    : LiftedVectorProduct<T, ColMajor, ConjA, ConjX> {};
template <class T, bool ConjA, bool ConjX>
struct general_matrix_vector_product<Index, T, const_blas_data_mapper<T, Index, RowMajor>, RowMajor, ConjA, T,
                                     const_blas_data_mapper<T, Index, ColMajor>, ConjX, Specialized>
    : LiftedVectorProduct<T, RowMajor, ConjA, ConjX> {};

template <class T, int OrderA, bool ConjA, int OrderB, bool ConjB, int Mode>
struct general_matrix_matrix_triangular_product<Index, T, OrderA, ConjA, T, OrderB, ConjB, ColMajor, 1, Mode,
                                                Specialized> {
  static void run(Index size, Index depth, const T* a, Index lda, const T* b, Index ldb, T* c, Index /*increment*/,
                  Index ldc, const T& alpha, level3_blocking<T, T>& /*blocking*/) {
    lift::multiply_into_triangle(Number::of(alpha), lift::as_view<OrderA, ConjA>(a, size, depth, lda),
                                 lift::as_view<OrderB, ConjB>(b, depth, size, ldb),
                                 lift::as_view<ColMajor>(c, size, size, ldc), lift::triangle_of(Mode));
  }
};

template <class T, int Mode, int OrderA, bool ConjA, int OrderB, bool ConjB>
struct product_triangular_matrix_matrix<T, Index, Mode, true, OrderA, ConjA, OrderB, ConjB, ColMajor, 1, Specialized> {
  static_assert((Mode & ZeroDiag) == 0);
  static void run(Index rows, Index cols, Index depth, const T* a, Index lda, const T* b, Index ldb, T* c,
                  Index /*increment*/, Index ldc, const T& alpha, level3_blocking<T, T>& /*blocking*/) {
    lift::multiply_triangular(Number::of(alpha), lift::as_view<OrderA, ConjA>(a, rows, depth, lda),
                              lift::triangle_of(Mode), lift::diagonal_of(Mode),
                              lift::as_view<OrderB, ConjB>(b, depth, cols, ldb),
                              lift::as_view<ColMajor>(c, rows, cols, ldc));
  }
};

template <class T, int Mode, bool Conj, int Order>
struct triangular_solve_matrix<T, Index, OnTheLeft, Mode, Conj, Order, ColMajor, 1> {
  static void run(Index size, Index sides, const T* a, Index lda, T* b, Index /*increment*/, Index ldb,
                  level3_blocking<T, T>& /*blocking*/) {
    lift::solve_triangular(lift::as_view<Order, Conj>(a, size, size, lda), lift::triangle_of(Mode),
                           lift::diagonal_of(Mode), lift::as_view<ColMajor>(b, size, sides, ldb));
  }
};
template <class T, int Mode, bool Conj, int Order>
struct triangular_solve_matrix<T, Index, OnTheRight, Mode, Conj, Order, ColMajor, 1> {
  static void run(Index size, Index sides, const T* a, Index lda, T* b, Index /*increment*/, Index ldb,
                  level3_blocking<T, T>& /*blocking*/) {
    lift::solve_triangular(lift::as_view<Order, Conj>(a, size, size, lda).transposed(), lift::triangle_of(Mode, true),
                           lift::diagonal_of(Mode), lift::as_view<ColMajor>(b, sides, size, ldb).transposed());
  }
};

/// A real rotation treats a complex vector as a real one of twice the length.
template <class T>
struct LiftedRotation {
  static void run(T* x, Index x_stride, T* y, Index y_stride, Index size, double c, double s) {
    if (x_stride != 1 || y_stride != 1)
      return apply_rotation_in_the_plane_selector<T, double, 0, 0, false>::run(x, x_stride, y, y_stride, size, c, s);
    lift::rotate(reinterpret_cast<double*>(x), reinterpret_cast<double*>(y), NumTraits<T>::IsComplex ? 2 * size : size,
                 c, s);
  }
};
template <int Alignment>
struct apply_rotation_in_the_plane_selector<double, double, Dynamic, Alignment, true> : LiftedRotation<double> {};
template <int Alignment>
struct apply_rotation_in_the_plane_selector<std::complex<double>, double, Dynamic, Alignment, false>
    : LiftedRotation<std::complex<double>> {};

/// Eigen's vectorized complex division squares the divisor, which overflows for a large pivot. The scalar one scales.
template <class Real>
struct functor_traits<div_assign_op<std::complex<Real>, std::complex<Real>>> {
  enum { Cost = 16 * NumTraits<Real>::MulCost, PacketAccess = 0 };
};

}  // namespace Eigen::internal
