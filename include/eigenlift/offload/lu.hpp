// The hooks for Eigen/LU.
#pragma once

#include "eigenlift/offload/core.hpp"

#if defined(EIGENLIFT_OFFLOADS) && defined(EIGEN_LU_MODULE_H)
#pragma message "eigenlift: the solvers of Eigen/LU are not offloaded in this file, which included them first"
#elif defined(EIGENLIFT_OFFLOADS)

namespace eigenlift::detail::offload {

struct Lu {
  template <class Solver, class Input>
  static bool fill(Solver& solver, const Input& input) {
    using Matrix = typename Solver::MatrixType;
    if constexpr (may_be_large<Matrix> && is_storable<typename Solver::TranspositionType::StorageIndex>) {
      return offer<Matrix>(Job::lu, input, false, [&](Device& device, const View& a) {
        auto& swaps = solver.m_rowsTranspositions;
        solver.m_lu.resize(a.rows, a.cols);
        swaps.resize(a.rows);
        double norm = 0;
        if (!lu(device, a, view_of(solver.m_lu), view_of(swaps.indices()), norm)) return false;
        solver.m_l1_norm = static_cast<typename Solver::RealScalar>(norm);
        solver.m_p = swaps;
        bool odd = false;
        for (Eigen::Index k = 0; k < swaps.size(); ++k) odd = odd != (swaps[k] != k);
        solver.m_det_p = odd ? -1 : 1;
        return solver.m_isInitialized = true;
      });
    }
    return false;
  }
};

}  // namespace eigenlift::detail::offload

#define EIGEN_LU_MODULE_H  // Eigen 5's headers ask for it.
#define EIGENLIFT_HEADER "Eigen/src/LU/PartialPivLU.h"
#define EIGENLIFT_MEMBERS                                                                            \
  friend struct ::eigenlift::detail::offload::Lu;                                                    \
  template <class InputType, class Own = MatrixType,                                                 \
            std::enable_if_t<::eigenlift::detail::offload::may_be_large<Own>, int> = 0>              \
  explicit PartialPivLU(MatrixBase<InputType>& a)                                                    \
      : m_lu(::eigenlift::detail::offload::storage_for<MatrixType>(a)), m_isInitialized(false) {     \
    compute(a);                                                                                      \
  }                                                                                                  \
  template <class InputType>                                                                         \
  PartialPivLU& compute(EigenBase<InputType> const& a) {                                             \
    return ::eigenlift::detail::offload::Lu::fill(*this, a.derived()) ? *this : compute_in_eigen(a); \
  }
#include "eigenlift/offload/hook_solver.hpp"
#undef EIGEN_LU_MODULE_H

#endif

#include <Eigen/LU>
