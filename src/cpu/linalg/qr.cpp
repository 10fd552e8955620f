// Householder QR. Eigen keeps the conjugates of LAPACK's scales.
#include "src/cpu/linalg/eigen.hpp"

#include <Eigen/QR>

#include "src/cpu/linalg/backend.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu {

void CpuLinalg::qr(const View& a, const View& scales) {
  for_each_member(a, a.cols, [&](Index k) {
    with_field(a.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      Eigen::Ref<Matrix<T>> matrix = as_matrix<T>(a.member(k));
      as_vector<T>(scales.member(k)) = Eigen::HouseholderQR<Eigen::Ref<Matrix<T>>>(matrix).hCoeffs().conjugate();
    });
  });
}

void CpuLinalg::form_q(const View& a, const View& scales) {
  with_field(a.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    const Matrix<T> reflectors = as_matrix<T>(a);
    as_matrix<T>(a).setIdentity();
    apply_q(as_view<Eigen::ColMajor>(reflectors.data(), a.rows, a.cols, a.rows), scales, false, a);
  });
}

void CpuLinalg::apply_q(const View& a, const View& scales, bool adjoint, const View& b) {
  for_each_member(b, a.cols, [&](Index k) {
    with_field(a.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      const Eigen::Ref<Matrix<T>> reflectors = as_matrix<T>(a.member(k));
      Eigen::Ref<Matrix<T>> sides = as_matrix<T>(b.member(k));
      const Vector<T> factors = as_vector<T>(scales.member(k));
      const auto q = Eigen::householderSequence(reflectors, factors);
      if (adjoint) {
        sides.applyOnTheLeft(q.adjoint());
      } else {
        sides.applyOnTheLeft(q);
      }
    });
  });
}

}  // namespace eigenlift::detail::cpu
