#include "src/cpu/linalg/widened.hpp"

#include <Eigen/SVD>
#include <limits>

#include "src/cpu/linalg/backend.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// Whether U S Vᴴ acts as A does on one fixed vector, and U and V keep its length. Eigen's divide and conquer can
/// lose accuracy on clustered values and still report success.
template <class Wide>
bool passes_residual_test(const Matrix<Wide>& a, const Eigen::BDCSVD<Matrix<Wide>>& svd) {
  const Index n = a.cols();
  const double tolerance = 10 * static_cast<double>(a.rows() + 4) * std::numeric_limits<double>::epsilon();
  const Vector<double>& values = svd.singularValues();
  if (!svd.computeU()) return std::abs(values.norm() - a.norm()) <= tolerance * a.norm();
  const Vector<Wide> probe =
      Vector<double>::LinSpaced(n, 1, static_cast<double>(n)).array().sin().matrix().normalized().cast<Wide>();
  const auto keeps = [&](const Matrix<Wide>& q) {
    const Vector<Wide> image = q * probe;
    return (q.adjoint() * image - probe).norm() <= tolerance;
  };
  const Vector<Wide> right = svd.matrixV() * probe;
  const Vector<Wide> scaled = values.cwiseProduct(probe);
  return (a * right - svd.matrixU() * scaled).norm() <= tolerance * values[0] && keeps(svd.matrixU()) &&
         keeps(svd.matrixV());
}

}  // namespace

bool CpuLinalg::svd(Driver driver, const View& a, const View& values, const View& u, const View& v) {
  return with_widened(a, [&](auto matrix) {
    // The largest entry is near 1. Eigen's complex rotations go wrong where squares underflow, and dropping entries
    // this small changes no result by a rounding.
    using Wide = typename decltype(matrix)::Scalar;
    for (Wide& entry : matrix.reshaped()) entry = std::norm(entry) < 1e-60 ? 0 : entry;
    Eigen::BDCSVD<decltype(matrix)> svd;
    if (driver == Driver::careful) svd.setSwitchSize(std::numeric_limits<int>::max());  // Jacobi's method throughout.
      // Eigen 5 prefers these options as template arguments, which 3.4 lacks and which would double the code.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    svd.compute(matrix, u.empty() ? 0 : Eigen::ComputeThinU | Eigen::ComputeThinV);
#pragma GCC diagnostic pop
    if (svd.info() != Eigen::Success || !passes_residual_test(matrix, svd)) return false;
    return narrow_into(svd.singularValues(), values) &&
           (u.empty() || (narrow_into(svd.matrixU(), u) && narrow_into(svd.matrixV(), v)));
  });
}

}  // namespace eigenlift::detail::cpu
