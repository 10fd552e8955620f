// Whether this file's Eigen can be hooked, and how a hook asks whether to take its work.
#pragma once

#include <Eigen/Core>

#if defined(EIGEN_USE_BLAS) || defined(EIGEN_USE_LAPACKE)
#pragma message "eigenlift: offload is off in this file, since Eigen uses a BLAS or LAPACKE here"
#elif defined(EIGEN_GPUCC) || defined(EIGEN_USE_SYCL)
#pragma message "eigenlift: offload is off in this file, since it is also compiled for a device"
#elif !(EIGEN_WORLD_VERSION == 3 && ((EIGEN_MAJOR_VERSION == 4 && EIGEN_MINOR_VERSION < 90) || \
                                     (EIGEN_MAJOR_VERSION == 5 && EIGEN_MINOR_VERSION == 0)))
#pragma message "eigenlift: offload is off, since it knows only Eigen 3.4 and 5.0"
#else
#define EIGENLIFT_OFFLOADS

#include "eigenlift/core/offload.hpp"
#include "eigenlift/detail/strided.hpp"

namespace eigenlift::detail::offload {

/// Whether X is a dense matrix of one of the four scalars, with no bound on either side.
template <class X, class Scalar = typename X::Scalar>
inline constexpr bool may_be_large =
    (is_real<Scalar> || is_complex<Scalar>)&&std::is_same_v<typename X::Scalar, Scalar>&& X::MaxRowsAtCompileTime
    == Eigen::Dynamic&& X::MaxColsAtCompileTime == Eigen::Dynamic;

/// Out of line, so that small work pays only for the test in `device_for`.
template <class Scalar>
EIGEN_DONT_INLINE Device* ask(Job job, Index rows, Index cols, Index depth, bool more) {
#ifdef EIGEN_RUNTIME_NO_MALLOC
  if (!Eigen::internal::is_malloc_allowed()) return nullptr;
#endif
#ifdef __OPTIMIZE__
  constexpr bool optimized = true;
#else
  constexpr bool optimized = false;
#endif
  return choose({job, scalar_type<Scalar>, rows, cols, depth, more},
                {sizeof(typename Eigen::internal::packet_traits<Scalar>::type), Eigen::nbThreads(), optimized});
}

/// Null if Eigen should do the work.
template <class Scalar>
EIGEN_STRONG_INLINE Device* device_for(Job job, Index rows, Index cols, Index depth, bool more) {
  const bool is_small = work_of({job, {}, rows, cols, depth, more}) <= least_work.load(std::memory_order_relaxed);
  return is_small ? nullptr : ask<Scalar>(job, rows, cols, depth, more);
}

/// Calls `decompose(device, view)` if a solver's input is worth it, and returns whether that succeeded. An input that
/// does not lie in memory is computed first.
template <class Matrix, class Input, class Decompose>
bool offer(Job job, const Input& a, bool vectors, const Decompose& decompose) {
  using Scalar = typename Matrix::Scalar;
  const bool fits = a.rows() == a.cols() || job == Job::qr || job == Job::svd || job == Job::jacobi_svd;
  const Index shorter = a.rows() < a.cols() ? a.rows() : a.cols();
  Device* const device = fits ? device_for<Scalar>(job, a.rows(), a.cols(), shorter, vectors) : nullptr;
  if (device == nullptr) return false;
  if constexpr (std::is_base_of_v<Eigen::MatrixBase<Input>, Input> && is_strided<Input> &&
                std::is_same_v<typename Input::Scalar, Scalar>) {
    return decompose(*device, view_of(a));
  } else {
    typename Matrix::PlainObject plain;
    plain = a;
    return decompose(*device, view_of(plain));
  }
}

/// Eigen's factorizations copy a matrix that is not const before they call `compute`, or never call it. A hook adds a
/// constructor that is a better match, and starts from this: no storage, or the user's if it works in place.
template <class Matrix, class Input>
Matrix storage_for(Eigen::MatrixBase<Input>& a) {
  if constexpr (std::is_same_v<Matrix, typename Matrix::PlainObject>) {
    return Matrix();
  } else {
    return Matrix(a.derived());
  }
}

}  // namespace eigenlift::detail::offload

#endif
