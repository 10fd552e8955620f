// The hooks for Eigen/Cholesky.
#pragma once

#include "eigenlift/offload/core.hpp"

// What the module needs.
#include <Eigen/Jacobi>

#if defined(EIGENLIFT_OFFLOADS) && defined(EIGEN_CHOLESKY_MODULE_H)
#pragma message "eigenlift: the solvers of Eigen/Cholesky are not offloaded in this file, which included them first"
#elif defined(EIGENLIFT_OFFLOADS)

namespace eigenlift::detail::offload {

struct Cholesky {
  template <class Solver, class Input>
  static bool fill(Solver& llt, const Input& input) {
    using Matrix = typename Solver::MatrixType;
    if constexpr (may_be_large<Matrix>) {
      return offer<Matrix>(Job::cholesky, input, false, [&](Device& device, const View& a) {
        llt.m_matrix.resize(a.rows, a.cols);
        const auto lower = [](const View& x) { return int{Solver::UpLo} == Eigen::Lower ? x : x.transposed(); };
        double norm = 0;
        if (!cholesky(device, lower(a), lower(view_of(llt.m_matrix)), norm)) return false;
        llt.m_l1_norm = static_cast<typename Solver::RealScalar>(norm);
        llt.m_info = Eigen::Success;
        return llt.m_isInitialized = true;
      });
    }
    return false;
  }
};

}  // namespace eigenlift::detail::offload

#define EIGEN_CHOLESKY_MODULE_H  // Eigen 5's headers ask for it.
#define EIGENLIFT_HEADER "Eigen/src/Cholesky/LLT.h"
#define EIGENLIFT_MEMBERS                                                                                  \
  friend struct ::eigenlift::detail::offload::Cholesky;                                                    \
  template <class InputType, class Own = MatrixType,                                                       \
            std::enable_if_t<::eigenlift::detail::offload::may_be_large<Own>, int> = 0>                    \
  explicit LLT(MatrixBase<InputType>& a)                                                                   \
      : m_matrix(::eigenlift::detail::offload::storage_for<MatrixType>(a)), m_isInitialized(false) {       \
    compute(a);                                                                                            \
  }                                                                                                        \
  template <class InputType>                                                                               \
  LLT& compute(EigenBase<InputType> const& a) {                                                            \
    return ::eigenlift::detail::offload::Cholesky::fill(*this, a.derived()) ? *this : compute_in_eigen(a); \
  }
#include "eigenlift/offload/hook_solver.hpp"
#undef EIGEN_CHOLESKY_MODULE_H

#endif

#include <Eigen/Cholesky>
