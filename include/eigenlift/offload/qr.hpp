// The hooks for Eigen/QR.
#pragma once

#include "eigenlift/offload/cholesky.hpp"

// What the module needs.
#include <Eigen/Householder>

#if defined(EIGENLIFT_OFFLOADS) && defined(EIGEN_QR_MODULE_H)
#pragma message "eigenlift: the solvers of Eigen/QR are not offloaded in this file, which included them first"
#elif defined(EIGENLIFT_OFFLOADS)

namespace eigenlift::detail::offload {

struct Qr {
  template <class Solver, class Input>
  static bool fill(Solver& solver, const Input& input) {
    using Matrix = typename Solver::MatrixType;
    if constexpr (may_be_large<Matrix>) {
      return offer<Matrix>(Job::qr, input, false, [&](Device& device, const View& a) {
        solver.m_qr.resize(a.rows, a.cols);
        solver.m_hCoeffs.resize(a.diagonal().rows);
        if (!qr(device, a, view_of(solver.m_qr), view_of(solver.m_hCoeffs))) return false;
        return solver.m_isInitialized = true;
      });
    }
    return false;
  }
};

}  // namespace eigenlift::detail::offload

#define EIGEN_QR_MODULE_H  // Eigen 5's headers ask for it.
#define EIGENLIFT_HEADER "Eigen/src/QR/HouseholderQR.h"
#define EIGENLIFT_MEMBERS                                                                            \
  friend struct ::eigenlift::detail::offload::Qr;                                                    \
  template <class InputType, class Own = MatrixType,                                                 \
            std::enable_if_t<::eigenlift::detail::offload::may_be_large<Own>, int> = 0>              \
  explicit HouseholderQR(MatrixBase<InputType>& a)                                                   \
      : m_qr(::eigenlift::detail::offload::storage_for<MatrixType>(a)), m_isInitialized(false) {     \
    compute(a);                                                                                      \
  }                                                                                                  \
  template <class InputType>                                                                         \
  HouseholderQR& compute(EigenBase<InputType> const& a) {                                            \
    return ::eigenlift::detail::offload::Qr::fill(*this, a.derived()) ? *this : compute_in_eigen(a); \
  }
#include "eigenlift/offload/hook_solver.hpp"
#undef EIGEN_QR_MODULE_H

#endif

#include <Eigen/QR>
