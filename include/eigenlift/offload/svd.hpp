// The hooks for Eigen/SVD.
#pragma once

#include "eigenlift/offload/qr.hpp"

#if defined(EIGENLIFT_OFFLOADS) && defined(EIGEN_SVD_MODULE_H)
#pragma message "eigenlift: the solvers of Eigen/SVD are not offloaded in this file, which included them first"
#elif defined(EIGENLIFT_OFFLOADS)

namespace eigenlift::detail::offload {

struct Svd {
  template <class Solver, class Input>
  static bool fill(Solver& solver, Job job, const Input& input, unsigned options) {
    using Matrix = typename Solver::MatrixType;
    if constexpr (may_be_large<Matrix>) {
      constexpr unsigned factors =
          Eigen::ComputeFullU | Eigen::ComputeThinU | Eigen::ComputeFullV | Eigen::ComputeThinV;
      return offer<Matrix>(job, input, (options & factors) != 0, [&](Device& device, const View& a) {
        // This sizes only the results. Eigen's own code must not take its workspaces for sized too.
        solver.Solver::Base::allocate(a.rows, a.cols, options);
        solver.m_isAllocated = false;
        auto& values = solver.m_singularValues;
        if (!svd(device, a, job == Job::jacobi_svd, view_of(values), view_of(solver.m_matrixU),
                 view_of(solver.m_matrixV)))
          return false;
        Eigen::Index& nonzero = solver.m_nonzeroSingularValues = values.size();
        while (nonzero > 0 && values[nonzero - 1] == 0) --nonzero;
        solver.m_info = Eigen::Success;
        return solver.m_isInitialized = true;
      });
    }
    return false;
  }
};

}  // namespace eigenlift::detail::offload

#define EIGEN_SVD_MODULE_H  // Eigen 5's headers ask for it.
   // clang-format off
#include <Eigen/src/misc/RealSvd2x2.h>
#include <Eigen/src/SVD/UpperBidiagonalization.h>
#include <Eigen/src/SVD/SVDBase.h>
   // clang-format on
#ifdef EIGEN_BDCSVD_DEBUG_VERBOSE
#include <iostream>  // Before the hooks' macros.
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define EIGENLIFT_COMPUTE(job)                                                                                        \
  return ::eigenlift::detail::offload::Svd::fill(*this, ::eigenlift::detail::offload::Job::job, a.derived(), options) \
             ? *this                                                                                                  \
             : compute_in_eigen(a.derived(), options)
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
#define EIGENLIFT_HOOKS_COMPUTE_IMPL
#define EIGENLIFT_SVD_MEMBERS(Class, job)                                \
  friend struct ::eigenlift::detail::offload::Svd;                       \
  template <class InputType>                                             \
  Class& compute_impl(EigenBase<InputType> const& a, unsigned options) { \
    EIGENLIFT_COMPUTE(job);                                              \
  }
#else
#define EIGENLIFT_SVD_MEMBERS(Class, job)                                           \
  friend struct ::eigenlift::detail::offload::Svd;                                  \
  Class& compute(MatrixType const& a, unsigned options) { EIGENLIFT_COMPUTE(job); } \
  Class& compute(MatrixType const& a) { return compute(a, this->m_computationOptions); }
#endif
// NOLINTEND(bugprone-macro-parentheses)

#define EIGENLIFT_HEADER "Eigen/src/SVD/JacobiSVD.h"
#define EIGENLIFT_MEMBERS EIGENLIFT_SVD_MEMBERS(JacobiSVD, jacobi_svd)
#include "eigenlift/offload/hook_solver.hpp"

#define EIGENLIFT_HEADER "Eigen/src/SVD/BDCSVD.h"
#define EIGENLIFT_MEMBERS EIGENLIFT_SVD_MEMBERS(BDCSVD, svd)
#include "eigenlift/offload/hook_solver.hpp"

#undef EIGENLIFT_SVD_MEMBERS
#undef EIGENLIFT_HOOKS_COMPUTE_IMPL
#undef EIGENLIFT_COMPUTE
#undef EIGEN_SVD_MODULE_H

#endif

#include <Eigen/SVD>
