// Lets Eigen's own classes of decompositions take a GpuMatrix, as in `Eigen::LDLT<GpuMatrix<double>>`.
#pragma once

#include "eigenlift/detail/solvers/eigenvalues.hpp"
#include "eigenlift/detail/solvers/pivoted.hpp"
#include "eigenlift/detail/solvers/singular.hpp"
#include "eigenlift/detail/solvers/unpivoted.hpp"

/// @cond
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists.

#define EIGENLIFT_MATRIX eigenlift::GpuMatrix<T, Rows, Cols, Order>

/// What follows the matrix among a class's template parameters, and among its arguments.
#define EIGENLIFT_NOTHING(kind)
#define EIGENLIFT_NUMBER(kind) , kind(int) Options
#define EIGENLIFT_DECLARED(type) type
#define EIGENLIFT_PASSED(type)
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
#define EIGENLIFT_INDEX(kind) , kind(class) PermutationIndex
#define EIGENLIFT_BDC_NUMBER EIGENLIFT_NUMBER
#define EIGENLIFT_BDC_OPTIONS Options
#else
#define EIGENLIFT_INDEX EIGENLIFT_NOTHING
#define EIGENLIFT_BDC_NUMBER EIGENLIFT_NOTHING
#define EIGENLIFT_BDC_OPTIONS 0
#endif

/// The last argument is the class that does the work, which is also what the member of a matrix gives.
#define EIGENLIFT_CLASS(Name, more, ...)                                     \
  template <class T, int Rows, int Cols, int Order more(EIGENLIFT_DECLARED)> \
  class Name<EIGENLIFT_MATRIX more(EIGENLIFT_PASSED)> : public __VA_ARGS__ { \
    using Shared = __VA_ARGS__;                                              \
                                                                             \
   public:                                                                   \
    using MatrixType = EIGENLIFT_MATRIX;                                     \
    using Shared::Shared;                                                    \
    Name() = default;                                                        \
    Name(const Shared& other) : Shared(other) {}                             \
  }

/// One that also works in place. `packed` is how it then leaves its factors `f` in the matrix `a`.
#define EIGENLIFT_FACTORS(Name, more, packed, ...)                                                         \
  EIGENLIFT_CLASS(Name, more, __VA_ARGS__);                                                                \
  template <class T, int Rows, int Cols, int Order, int Alignment, class Strides more(EIGENLIFT_DECLARED)> \
  class Name<Ref<EIGENLIFT_MATRIX, Alignment, Strides> more(EIGENLIFT_PASSED)> : public __VA_ARGS__ {      \
    using Shared = __VA_ARGS__;                                                                            \
                                                                                                           \
   public:                                                                                                 \
    using MatrixType = Ref<EIGENLIFT_MATRIX, Alignment, Strides>;                                          \
    explicit Name(const MatrixType& matrix) : a(matrix) { compute(matrix); }                               \
    template <class A>                                                                                     \
    Name& compute(const EigenBase<A>& matrix) {                                                            \
      a.resize(matrix.rows(), matrix.cols());                                                              \
      const Shared& f = Shared::compute(matrix);                                                           \
      packed;                                                                                              \
      return *this;                                                                                        \
    }                                                                                                      \
                                                                                                           \
   private:                                                                                                \
    MatrixType a;                                                                                          \
  }

/// One that runs on the host mirror, and gives host matrices.
#define EIGENLIFT_HOST_CLASS(Name)                                    \
  template <class MatrixType>                                         \
  class Name;                                                         \
  template <class T, int Rows, int Cols, int Order>                   \
  class Name<EIGENLIFT_MATRIX> : public Name<Matrix<T, Rows, Cols>> { \
   public:                                                            \
    using Name<Matrix<T, Rows, Cols>>::Name;                          \
  }

// NOLINTEND(bugprone-macro-parentheses)

namespace Eigen {

EIGENLIFT_FACTORS(LLT, EIGENLIFT_NUMBER, a.template triangularView<Options>() = f.matrixLLT(),
                  eigenlift::detail::ForgivingLLT<T, Options>);
EIGENLIFT_FACTORS(PartialPivLU, EIGENLIFT_INDEX, a = f.matrixLU(), eigenlift::detail::ForgivingLU<T>);
EIGENLIFT_FACTORS(HouseholderQR, EIGENLIFT_NOTHING, a = f.matrixQR(), eigenlift::detail::ForgivingQR<T>);
EIGENLIFT_FACTORS(LDLT, EIGENLIFT_NUMBER, a.template triangularView<Options>() = f.matrixLDLT(),
                  eigenlift::detail::PivotedLDLT<T, Options>);
EIGENLIFT_FACTORS(FullPivLU, EIGENLIFT_INDEX, a = f.matrixLU(), eigenlift::detail::FullPivotLU<T>);
EIGENLIFT_FACTORS(ColPivHouseholderQR, EIGENLIFT_INDEX, a = f.matrixQR(), eigenlift::detail::ColumnPivotQR<T>);
EIGENLIFT_FACTORS(FullPivHouseholderQR, EIGENLIFT_INDEX, a = f.matrixQR(), eigenlift::detail::FullPivotQR<T>);
EIGENLIFT_FACTORS(CompleteOrthogonalDecomposition, EIGENLIFT_INDEX, a = f.matrixQTZ(),
                  eigenlift::detail::CompleteOrthogonal<T>);
EIGENLIFT_CLASS(JacobiSVD, EIGENLIFT_NUMBER,
                eigenlift::detail::SingularSolver<T, eigenlift::detail::SvdMethod::jacobi,
                                                  Options & eigenlift::detail::svd_factors>);
EIGENLIFT_CLASS(BDCSVD, EIGENLIFT_BDC_NUMBER,
                eigenlift::detail::SingularSolver<T, eigenlift::detail::SvdMethod::divide_and_conquer,
                                                  EIGENLIFT_BDC_OPTIONS & eigenlift::detail::svd_factors>);
EIGENLIFT_CLASS(SelfAdjointEigenSolver, EIGENLIFT_NOTHING, eigenlift::detail::HermitianSolver<T, Cols>);
EIGENLIFT_CLASS(GeneralizedSelfAdjointEigenSolver, EIGENLIFT_NOTHING, eigenlift::detail::GeneralizedSolver<T, Cols>);
EIGENLIFT_CLASS(EigenSolver, EIGENLIFT_NOTHING, eigenlift::detail::GeneralSolver<T, Cols, Eigen::EigenSolver>);
EIGENLIFT_CLASS(ComplexEigenSolver, EIGENLIFT_NOTHING,
                eigenlift::detail::GeneralSolver<T, Cols, Eigen::ComplexEigenSolver>);

EIGENLIFT_HOST_CLASS(Tridiagonalization);
EIGENLIFT_HOST_CLASS(HessenbergDecomposition);
EIGENLIFT_HOST_CLASS(RealSchur);
EIGENLIFT_HOST_CLASS(ComplexSchur);
EIGENLIFT_HOST_CLASS(RealQZ);
EIGENLIFT_HOST_CLASS(GeneralizedEigenSolver);

}  // namespace Eigen

#undef EIGENLIFT_HOST_CLASS
#undef EIGENLIFT_FACTORS
#undef EIGENLIFT_CLASS
#undef EIGENLIFT_BDC_OPTIONS
#undef EIGENLIFT_BDC_NUMBER
#undef EIGENLIFT_INDEX
#undef EIGENLIFT_PASSED
#undef EIGENLIFT_DECLARED
#undef EIGENLIFT_NUMBER
#undef EIGENLIFT_NOTHING
#undef EIGENLIFT_MATRIX
/// @endcond
