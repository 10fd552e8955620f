// The kernels that NVRTC compiles for one metric and one program.
#pragma once

#include "cuda/jit/steps.cuh"
#include "cuda/pairs/direct/short_loop.cuh"
#include "cuda/runtime/warp.cuh"
#include "src/metrics/differences.hpp"
#include "src/metrics/powers.hpp"

namespace eigenlift::detail::gpu {

template <class Metric>
struct Only {
  Metric metric;

  template <class F>
  __device__ __forceinline__ void visit(F f) const {
    f(metric);
  }
};

/// The one argument of such a kernel.
template <class Metric, class T = typename Metric::Scalar>
struct CompiledJob {
  short_loop::Arguments<T, Only<Metric>> pairs;
  Pass pass;
  void* partial;    ///< The results of each row of blocks: Accumulators of a sum, or doubles that a product adds to.
  const T* factor;  ///< Of a product, by rows. Zeros fill its last strip.
};

/// Replaces distances by the program's values, or by 0 past the strip's end.
template <class Program, class T, int Results, int Lanes>
__device__ __forceinline__ void evaluate_strip(const Pass& pass, Strip strip, T (&x)[Results][Lanes]) {
  repeat<Lanes * Results>([&](int k) {
    const int r = k / Results;
    const int i = k % Results;
    const Operands operands{pass, strip.row + smaller(r, strip.count - 1),
                            smaller<Index>(strip.col + i * short_loop::threads, pass.cols - 1)};
    const T value = Program::at(operands, x[i][r]);
    x[i][r] = r < strip.count ? value : T(0);
  });
}

template <class Program, int Results, int Lanes>
struct CompiledSum {
  static constexpr int results = Results;
  static constexpr int lanes = Lanes;
  const Pass& pass;

  template <class T>
  __device__ __forceinline__ void consume(Strip strip, T (&x)[Results][Lanes], Accumulator (&sums)[Results]) const {
    evaluate_strip<Program>(pass, strip, x);
    repeat<Results>([&](int i) { sums[i].add(pairwise_sum<Lanes>([&](int r) { return x[i][r]; })); });
  }
};

/// With a `Width` of 0 it sums the program's values down each column. Otherwise it multiplies them by so many columns
/// of the factor, and each stage's sums go into doubles, so that their error does not grow with the length.
template <class Program, int Results, int Lanes, int Width, class Metric, class T>
__device__ __forceinline__ void run_compiled(const CompiledJob<Metric, T>& job) {
  if constexpr (Width == 0) {
    short_loop::reduce(job.pairs, CompiledSum<Program, Results, Lanes>{job.pass},
                       static_cast<Accumulator*>(job.partial));
  } else {
    T sums[Results][Width] = {};
    const auto consume = [&](Strip strip, T(&x)[Results][Lanes]) {
      evaluate_strip<Program>(job.pass, strip, x);
      const T* const rows = job.factor + strip.row * Width;
      __builtin_assume(__isGlobal(rows));
      repeat<Lanes>([&](int r) {
        for_each_aligned<Width>(rows + r * Width, [&](int c, T factor) {
          repeat<Results>([&](int i) { sums[i][c] += x[i][r] * factor; });
        });
      });
    };
    const auto end_stage = [&] {
      const Index cols = job.pairs.cols;
      short_loop::for_each_result<Results>(cols, [&](int i, Index col) {
        double* total = static_cast<double*>(job.partial) + blockIdx.y * cols * Width + col;
        repeat<Width>([&](int c) {
          *total += sums[i][c];
          total += cols;
          sums[i][c] = 0;
        });
      });
    };
    short_loop::run<Results, Lanes>(job.pairs, consume, end_stage);
  }
}

}  // namespace eigenlift::detail::gpu
