// A metric of the user's own, as a struct for kernels that NVRTC compiles.
#pragma once

#include "cuda/jit/steps.cuh"
#include "src/metrics/protocol.hpp"

namespace eigenlift::detail::gpu {

/// All that the host fills in. `Steps` is an array or a pointer.
template <class T, class Steps>
struct CustomOperands : Summed<T> {
  const T* weights;
  Steps operands;
};

/// `Term` and `Finish` are the structs of two Programs. The term is `Size` steps long.
template <class T, class Steps, class Term, class Finish, bool Weighted, bool Swapped, int Size>
struct CompiledMetric : CustomOperands<T, Steps> {
  static constexpr bool weighted = Weighted;
  static constexpr bool costly = Size > 4;

  __device__ __forceinline__ void step(T& sum, T x, T y, T weight = 1) const {
    const T arguments[] = {Swapped ? y : x, Swapped ? x : y};
    const T term = Term::at({this->operands, 0, 0}, arguments);
    sum = apply_step<Op::add, T>(sum, Weighted ? term * weight : term);
  }
  __device__ __forceinline__ T finish(T sum) const { return Finish::at({this->operands, 0, 0}, &sum); }
};

}  // namespace eigenlift::detail::gpu
