// LAPACK's kinds of test matrix and its scaled residuals, in complex long double whatever the scalar under test.
#pragma once

#include <string>
#include <vector>

#include "test/support/matrices.hpp"

namespace test {

using Exact = Matrix<std::complex<long double>>;

/// LAPACK's limits on a scaled residual.
constexpr double product_limit = 16;
constexpr double solver_limit = 30;
constexpr double general_eigen_limit = 20;
constexpr double svd_limit = 50;
constexpr double hermitian_eigen_limit = 60;

/// LAPACK's sizes.
constexpr Index small_sizes[] = {0, 1, 2, 3, 5, 10, 50};

struct Precision {
  long double epsilon;
  long double smallest;
  bool complex;
};

template <class T>
constexpr Precision precision{std::numeric_limits<Real<T>>::epsilon(), std::numeric_limits<Real<T>>::min(),
                              Eigen::NumTraits<T>::IsComplex};

struct Sample {
  std::string kind;
  Exact matrix;
};

/// Identity, diagonal, triangular, clustered, three condition numbers, and near underflow and overflow.
std::vector<Sample> full_rank_samples(Index rows, Index cols, Precision precision);
/// The Hermitian positive definite ones of those kinds.
std::vector<Sample> definite_samples(Index n, Precision precision);
/// The full-rank samples, with zero, Jordan and rank-deficient matrices.
std::vector<Sample> all_samples(Index rows, Index cols, Precision precision);

/// Constant, low-rank and nearly diagonal matrices, in whose reduction ever smaller numbers remain. Square ones are
/// Hermitian.
std::vector<Sample> degenerate_samples(Index rows, Index cols, Precision precision);
/// Sizes for those. Which of them a library gets wrong follows no pattern, so a GPU is given many.
std::vector<Index> swept_sizes();

/// U diag(values) Vᴴ, for random orthonormal U and V.
Exact with_singular_values(Index rows, Index cols, const std::vector<long double>& values, bool complex);

Exact times(const Exact& a, const Exact& b);
Exact adjoint(const Exact& a);
Exact diagonal(const Exact& values);
long double norm(const Exact& a);

/// |a − b| / scale in the 1-norm: 0 if they are equal, and infinity if their shapes differ or either has a NaN.
double residual(const Exact& a, const Exact& b, long double scale);
/// |I − QᴴQ| / (n ε).
double orthogonality(const Exact& q, Precision precision);

/// Any host or device matrix, exactly.
template <class T>
Exact widen(const Matrix<T>& a) {
  Exact wide(a.rows(), a.cols());
  for (Index k = 0; k < a.size(); ++k) wide(k) = a(k);
  return wide;
}
template <class X>
Exact exact(const X& x) {
  return widen(Matrix<typename X::Scalar>(x));
}

template <class T>
Matrix<T> rounded(const Exact& a) {
  Matrix<T> narrow(a.rows(), a.cols());
  for (Index k = 0; k < a.size(); ++k) {
    if constexpr (Eigen::NumTraits<T>::IsComplex) {
      narrow(k) = T(a(k));
    } else {
      narrow(k) = T(a(k).real());
    }
  }
  return narrow;
}

/// A matrix in either storage order, with NaN between its rows or columns. Both orders have one type, which keeps
/// the tests' compile time down.
template <class T>
class Stored {
 public:
  Stored(const Matrix<T>& a, bool by_rows)
      : rows_(a.rows()),
        cols_(a.cols()),
        by_rows_(by_rows),
        memory_(Matrix<T>::Constant((by_rows ? cols_ : rows_) + 1, by_rows ? rows_ : cols_, quiet_nan<T>)) {
    for (Index k = 0; k < a.size(); ++k)
      (by_rows ? memory_(k / rows_, k % rows_) : memory_(k % rows_, k / rows_)) = a(k);
  }
  auto operator*() const {
    using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    return Eigen::Map<const Matrix<T>, 0, Stride>(memory_.data(), rows_, cols_,
                                                  by_rows_ ? Stride(1, cols_ + 1) : Stride(rows_ + 1, 1));
  }

 private:
  Index rows_;
  Index cols_;
  bool by_rows_;
  Matrix<T> memory_;
};

}  // namespace test
