// The members of a device object that make a decomposition. eigenlift.hpp defines the classes.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "eigenlift/detail/rotations.hpp"

namespace eigenlift {

template <class T>
class LLT;
template <class T>
class LU;
template <class T>
class QR;

namespace detail {

template <class T>
class ForgivingLU;
template <class T, int UpLo>
class PivotedLDLT;
template <class T>
class FullPivotLU;
template <class T>
class ColumnPivotQR;
template <class T>
class FullPivotQR;
template <class T>
class CompleteOrthogonal;

enum class SvdMethod { jacobi, divide_and_conquer };
template <class T, SvdMethod Method, int Options = 0>
class SingularSolver;

/// The order of the eigenvalues of a complex matrix in Eigen.
template <class Values>
std::vector<Index> by_ascending_size(const Values& values) {
  const auto sizes = values.cwiseAbs().to_host();
  std::vector<Index> order(static_cast<std::size_t>(sizes.size()));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return sizes[a] < sizes[b]; });
  return order;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names. Eigen 5 may be given an index type.
#define EIGENLIFT_SOLVER(name, ...)       \
  template <class PermutationIndex = int> \
  auto name() const {                     \
    return __VA_ARGS__(*this);            \
  }
#define EIGENLIFT_SVD(name, method)                              \
  template <int Options = 0>                                     \
  auto name(unsigned options = Options) const {                  \
    return SingularSolver<T, SvdMethod::method>(*this, options); \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <class T, int Rows, int Cols, class Kind, Writable How>
class SolverMembers : public Rotations<T, Rows, Cols, Kind, How> {
 public:
  using Rotations<T, Rows, Cols, Kind, How>::Rotations;

  EIGENLIFT_SOLVER(llt, LLT<T>)
  EIGENLIFT_SOLVER(ldlt, PivotedLDLT<T, Eigen::Lower>)
  EIGENLIFT_SOLVER(lu, ForgivingLU<T>)
  EIGENLIFT_SOLVER(partialPivLu, LU<T>)
  EIGENLIFT_SOLVER(fullPivLu, FullPivotLU<T>)
  EIGENLIFT_SOLVER(householderQr, QR<T>)
  EIGENLIFT_SOLVER(colPivHouseholderQr, ColumnPivotQR<T>)
  EIGENLIFT_SOLVER(fullPivHouseholderQr, FullPivotQR<T>)
  EIGENLIFT_SOLVER(completeOrthogonalDecomposition, CompleteOrthogonal<T>)
  EIGENLIFT_SVD(jacobiSvd, jacobi)
  EIGENLIFT_SVD(bdcSvd, divide_and_conquer)

  T determinant() const { return partialPivLu().determinant(); }
  auto inverse() const {
    if constexpr (is_array<Kind>) {
      return this->cwiseInverse();
    } else {
      return Following<T, Rows, Cols, Kind, order_for<Rows, Cols, Kind>>(place_of(partialPivLu().inverse()));
    }
  }

  auto eigenvalues() const {
    using Values = GpuMatrix<std::complex<RealOf<T>>, Rows, 1>;
    if (!this->allFinite()) return Values(Values::Constant(this->rows(), Eigen::NumTraits<RealOf<T>>::quiet_NaN()));
    Values values(general_spectrum(to_operand(*this), false).values);
    if constexpr (is_complex<T>) values = values(by_ascending_size(values));
    return values;
  }
  RealOf<T> operatorNorm() const { return bdcSvd().singularValues().template lpNorm<Eigen::Infinity>(); }
};

#undef EIGENLIFT_SVD
#undef EIGENLIFT_SOLVER

}  // namespace detail
}  // namespace eigenlift
