// GpuMatrix and GpuArray as arguments of Eigen's class templates.
#pragma once

#include "eigenlift/detail/references.hpp"
#include "eigenlift/gpu_base.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.

#define EIGENLIFT_PLAIN(Name) eigenlift::Name<T, Rows, Cols, Options>
#define EIGENLIFT_PARAMETERS class T, int Rows, int Cols, int Options
#define EIGENLIFT_KIND(Xpr) eigenlift::detail::PlainKind<Rows, Cols, Options, Xpr>

/// `Outer` is a Ref or a Map. Its implicit assignment writes through it.
#define EIGENLIFT_VIEW_CLASS(Outer, Name, Xpr, qualifier, How)                                                    \
  template <EIGENLIFT_PARAMETERS, int Alignment, class Strides>                                                   \
  class Outer<qualifier EIGENLIFT_PLAIN(Name), Alignment, Strides>                                                \
      : public eigenlift::detail::Outer##To<T, Rows, Cols, EIGENLIFT_KIND(Xpr), eigenlift::detail::Writable::How, \
                                            Strides> {                                                            \
   public:                                                                                                        \
    using Base = typename Outer::Outer##To;                                                                       \
    using Base::Base;                                                                                             \
    using Base::operator=;                                                                                        \
  }

#define EIGENLIFT_REFUSE(...)                                                                                    \
  class __VA_ARGS__ {                                                                                            \
    static_assert(sizeof(T) == 0,                                                                                \
                  "Eigen's expression types cannot name a device matrix: write auto, Eigen::Ref<GpuMatrix<T>>, " \
                  "or MatrixBase<D> with D deduced");                                                            \
  }

/// Deriving from PlainObjectBase lets a function template take one for its output, and resize it.
#define EIGENLIFT_SPECIALIZE(Name, Xpr, XprBase)                                               \
  template <EIGENLIFT_PARAMETERS>                                                              \
  struct internal::traits<EIGENLIFT_PLAIN(Name)>                                               \
      : traits<eigenlift::detail::Leaf<T, Rows, Cols, EIGENLIFT_KIND(Xpr)>> {};                \
  template <EIGENLIFT_PARAMETERS>                                                              \
  struct internal::evaluator<EIGENLIFT_PLAIN(Name)>                                            \
      : evaluator<eigenlift::detail::Leaf<T, Rows, Cols, EIGENLIFT_KIND(Xpr)>> {};             \
  template <EIGENLIFT_PARAMETERS>                                                              \
  class PlainObjectBase<EIGENLIFT_PLAIN(Name)>                                                 \
      : public eigenlift::GpuBase<EIGENLIFT_PLAIN(Name), T, Rows, Cols, EIGENLIFT_KIND(Xpr)> { \
    using Shared = typename PlainObjectBase::GpuBase;                                          \
                                                                                               \
   public:                                                                                     \
    using Shared::Shared;                                                                      \
    using Shared::operator=;                                                                   \
  };                                                                                           \
  EIGENLIFT_VIEW_CLASS(Ref, Name, Xpr, , fully);                                               \
  EIGENLIFT_VIEW_CLASS(Ref, Name, Xpr, const, no);                                             \
  EIGENLIFT_VIEW_CLASS(Map, Name, Xpr, , fully);                                               \
  EIGENLIFT_VIEW_CLASS(Map, Name, Xpr, const, no);                                             \
  template <EIGENLIFT_PARAMETERS>                                                              \
  EIGENLIFT_REFUSE(XprBase<EIGENLIFT_PLAIN(Name)>);                                            \
  template <EIGENLIFT_PARAMETERS>                                                              \
  EIGENLIFT_REFUSE(Transpose<EIGENLIFT_PLAIN(Name)>);                                          \
  template <EIGENLIFT_PARAMETERS, int M, int N, bool Inner>                                    \
  EIGENLIFT_REFUSE(Block<EIGENLIFT_PLAIN(Name), M, N, Inner>);                                 \
  template <EIGENLIFT_PARAMETERS, int M, int N, bool Inner>                                    \
  EIGENLIFT_REFUSE(Block<const EIGENLIFT_PLAIN(Name), M, N, Inner>)

// NOLINTEND(bugprone-macro-parentheses)

namespace Eigen {
EIGENLIFT_SPECIALIZE(GpuMatrix, MatrixXpr, MatrixBase);
EIGENLIFT_SPECIALIZE(GpuArray, ArrayXpr, ArrayBase);
}  // namespace Eigen

#undef EIGENLIFT_SPECIALIZE
#undef EIGENLIFT_REFUSE
#undef EIGENLIFT_VIEW_CLASS
#undef EIGENLIFT_KIND
#undef EIGENLIFT_PARAMETERS
#undef EIGENLIFT_PLAIN
#undef EIGENLIFT_ACCESSORS
#undef EIGENLIFT_ACCESSOR
