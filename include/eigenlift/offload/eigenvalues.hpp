// The hooks for Eigen/Eigenvalues.
#pragma once

#include "eigenlift/offload/geometry.hpp"

#if defined(EIGENLIFT_OFFLOADS) && defined(EIGEN_EIGENVALUES_MODULE_H)
#pragma message "eigenlift: the solvers of Eigen/Eigenvalues are not offloaded in this file, which included them first"
#elif defined(EIGENLIFT_OFFLOADS)

namespace eigenlift::detail::offload {

struct Eigenvalues {
  template <class Solver, class Input>
  static bool fill(Solver& solver, Job job, const Input& input, bool vectors) {
    using Matrix = typename Solver::MatrixType;
    if constexpr (may_be_large<Matrix>) {
      return offer<Matrix>(job, input, vectors, [&](Device& device, const View& a) {
        solver.m_eivalues.resize(a.rows);
        if (vectors) solver.m_eivec.resize(a.rows, a.cols);
        const View right = vectors ? view_of(solver.m_eivec) : View();
        if (!(job == Job::eigh ? eigh : eig)(device, a, view_of(solver.m_eivalues), right)) return false;
        solver.m_eigenvectorsOk = vectors;
        solver.m_info = Eigen::Success;
        return solver.m_isInitialized = true;
      });
    }
    return false;
  }
};

}  // namespace eigenlift::detail::offload

#define EIGEN_EIGENVALUES_MODULE_H  // Eigen 5's headers ask for it.
#include <Eigen/src/Eigenvalues/RealSchur.h>
#include <Eigen/src/Eigenvalues/Tridiagonalization.h>

#define EIGENLIFT_HEADER "Eigen/src/Eigenvalues/SelfAdjointEigenSolver.h"
#define EIGENLIFT_MEMBERS                                                                                              \
  friend struct ::eigenlift::detail::offload::Eigenvalues;                                                             \
  template <class InputType>                                                                                           \
  SelfAdjointEigenSolver& compute(EigenBase<InputType> const& a, int options = ComputeEigenvectors) {                  \
    namespace offload = ::eigenlift::detail::offload;                                                                  \
    const bool vectors = (options & ComputeEigenvectors) != 0;                                                         \
    return offload::Eigenvalues::fill(*this, offload::Job::eigh, a.derived(), vectors) ? *this                         \
                                                                                       : compute_in_eigen(a, options); \
  }
#include "eigenlift/offload/hook_solver.hpp"

// Only Eigen's own iteration can say whether it ends within a limit that the user has tightened.
#define EIGENLIFT_HEADER "Eigen/src/Eigenvalues/EigenSolver.h"
#define EIGENLIFT_MEMBERS                                                                                  \
  friend struct ::eigenlift::detail::offload::Eigenvalues;                                                 \
  template <class InputType>                                                                               \
  EigenSolver& compute(EigenBase<InputType> const& a, bool vectors = true) {                               \
    namespace offload = ::eigenlift::detail::offload;                                                      \
    const Index limit = getMaxIterations();                                                                \
    const bool is_limited = limit >= 0 && limit < RealSchur<MatrixType>::m_maxIterationsPerRow * a.rows(); \
    return !is_limited && offload::Eigenvalues::fill(*this, offload::Job::eig, a.derived(), vectors)       \
               ? *this                                                                                     \
               : compute_in_eigen(a, vectors);                                                             \
  }
#include "eigenlift/offload/hook_solver.hpp"
#undef EIGEN_EIGENVALUES_MODULE_H

#endif

#include <Eigen/Eigenvalues>
