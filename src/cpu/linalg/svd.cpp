#include "src/cpu/linalg/widened.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <algorithm>
#include <functional>
#include <limits>

#include "src/cpu/linalg/backend.hpp"
#include "src/cpu/linalg/lapack.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// Below this many columns, BDCSVD uses Jacobi's method.
constexpr Index least_divided = 16;

/// Eigen's divide and conquer can turn repeated values into wrong ones with the same sum of squares, which only a test
/// of the vectors would show. So values alone come from QR iteration: a bidiagonal matrix's are the positive
/// eigenvalues of the tridiagonal one that has a zero diagonal, and beside it the bidiagonal's entries in turn.
template <class Wide>
bool values_by_iteration(const Matrix<Wide>& a, const View& values) {
  const Index n = a.cols();
  const Matrix<double> band = Eigen::internal::UpperBidiagonalization<Matrix<Wide>>(a).bidiagonal().toDenseMatrix();
  Vector<double> beside(2 * n - 1);
  for (Index k = 0; k < beside.size(); ++k) beside[k] = band(k / 2, (k + 1) / 2);
  Eigen::SelfAdjointEigenSolver<Matrix<double>> solver;
  solver.computeFromTridiagonal(Vector<double>::Zero(2 * n), beside, Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success || !solver.eigenvalues().allFinite()) return false;
  Vector<double> found = solver.eigenvalues().tail(n).cwiseAbs();
  std::sort(found.begin(), found.end(), std::greater<>());
  return narrow_into(found, values);
}

}  // namespace

bool CpuLinalg::svd(Driver driver, const View& a, const View& values, const View& u, const View& v) {
  if (driver == Driver::fast && lapack::serves(a)) return lapack::svd(a, values, u, v);
  return with_widened(a, [&](auto matrix) {
    // The largest entry is near 1. Eigen's complex rotations go wrong where squares underflow, and dropping entries
    // this small changes no result by a rounding.
    using Wide = typename decltype(matrix)::Scalar;
    for (Wide& entry : matrix.reshaped()) entry = std::norm(entry) < 1e-60 ? 0 : entry;
    if (driver == Driver::fast && u.empty() && a.cols >= least_divided) return values_by_iteration(matrix, values);
    Eigen::BDCSVD<decltype(matrix)> svd;
    if (driver == Driver::careful) svd.setSwitchSize(std::numeric_limits<int>::max());  // Jacobi's method throughout.
      // Eigen 5 prefers these options as template arguments, which 3.4 lacks and which would double the code.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    svd.compute(matrix, u.empty() ? 0 : Eigen::ComputeThinU | Eigen::ComputeThinV);
#pragma GCC diagnostic pop
    if (svd.info() != Eigen::Success) return false;
    return narrow_into(svd.singularValues(), values) &&
           (u.empty() || (narrow_into(svd.matrixU(), u) && narrow_into(svd.matrixV(), v)));
  });
}

}  // namespace eigenlift::detail::cpu
