// A metric of the user's own, as NVRTC compiles it into the direct main loop.
#pragma once

#include "cuda/jit/steps.cuh"
#include "cuda/pairs/direct/store.cuh"

namespace eigenlift::detail::gpu {

/// All that the host fills in.
template <class T>
struct CustomOperands : Summed<T> {
  const T* weights;
  Pass of_term;
  Pass of_finish;
};

/// `Term` and `Finish` are the structs of two Programs. The term is `Size` steps long.
template <class T, class Term, class Finish, bool Weighted, bool Swapped, int Size>
struct CompiledMetric : CustomOperands<T> {
  static constexpr bool weighted = Weighted;
  static constexpr bool costly = Size > 4;

  __device__ __forceinline__ void step(T& sum, T x, T y, T weight = 1) const {
    const T arguments[] = {Swapped ? y : x, Swapped ? x : y};
    const T term = Term::at({this->of_term, 0, 0}, arguments);
    sum = apply_step<Op::add, T>(sum, Weighted ? term * weight : term);
  }
  __device__ __forceinline__ T finish(T sum) const { return Finish::at({this->of_finish, 0, 0}, &sum); }
};

}  // namespace eigenlift::detail::gpu
