// What takes strips of distances, in one thread's registers, through a program and into its reduction.
//
// Such an epilogue takes `lanes` rows of `results` columns at a time. A strip's first row is a multiple of `lanes`.
#pragma once

#include <algorithm>

#include "cuda/elementwise/lanes.cuh"
#include "cuda/elementwise/tail.hpp"
#include "cuda/runtime/unrolled.cuh"
#include "src/ops/reducers.hpp"

namespace eigenlift::detail::gpu {

/// A Tail's exponential.
__device__ inline float tail_exponential(float x) { return elementary::power_of_four(x); }
__device__ inline double tail_exponential(double x) { return formula<Op::exp>(x, x); }

/// Calls `f(map)` with the function of x that a step is, unless it is an addition.
template <class T, class F>
__device__ __forceinline__ void with_map(const TailStep<T>& step, const F& f) {
  const T a = step.a;
  const T b = step.b;
  if (step.kind == TailStep<T>::affine) return f([=](T x) { return fma(x, a, b); });
  if (step.kind == TailStep<T>::quotient) return f([=](T x) { return fma(x, a, x * b); });
  f([=](T x) { return tail_exponential(x * a); });
}

/// An epilogue for a program that is all Tail, and a sum. The others use its parts.
template <class T, int Results, int Lanes>
struct TailSum {
  static constexpr int results = Results;
  static constexpr int lanes = Lanes;

  Tail<T> tail;

  __device__ __forceinline__ void consume(Strip strip, T (&x)[Results][Lanes],
                                          Accumulator (&accumulators)[Results]) const {
    map(strip, x);
    add(strip, x, accumulators);
  }

  /// Takes x through the tail's steps.
  __device__ __forceinline__ void map(Strip strip, T (&x)[Results][Lanes]) const {
#pragma unroll 1
    for (int s = 0; s < tail.size; ++s) {
      const TailStep<T>& step = tail.steps[s];
      if (step.kind == TailStep<T>::addition) {
        each(step.vector, strip, [&, sign = step.a](int i, int r, T addend) { x[i][r] = fma(addend, sign, x[i][r]); });
      } else {
        with_map(step, [&](auto f) { each(Lanes, [&](int i, int r) { x[i][r] = f(x[i][r]); }); });
      }
    }
  }

  __device__ __forceinline__ void add(Strip strip, const T (&x)[Results][Lanes],
                                      Accumulator (&accumulators)[Results]) const {
    T sums[Results][2] = {};
    const auto add_terms = [&](auto term) {
      const auto plain = [&](int i, int r) { sums[i][r % 2] += term(x[i][r]); };
      if (tail.weights == nullptr) return strip.count == Lanes ? each(Lanes, plain) : each(strip.count, plain);
      each(tail.weights, strip, [&](int i, int r, T weight) { sums[i][r % 2] += term(x[i][r]) * weight; });
    };
    tail.exponential ? add_terms([&](T a) { return tail_exponential(a * tail.factor); })
                     : add_terms([](T a) { return a; });
    repeat<Results>([&](int i) { accumulators[i].add(sums[i][0] + sums[i][1]); });
  }

 private:
  /// Calls `f(i, r)` for each result and the first `count` lanes.
  template <class F>
  static __device__ __forceinline__ void each(int count, const F& f) {
    repeat<Lanes * Results>([&](int k) {
      if (k / Results < count) f(k % Results, k / Results);
    });
  }

  /// The same with each lane's value in a vector.
  template <class F>
  static __device__ __forceinline__ void each(const T* vector, Strip strip, const F& f) {
    const T* const first = vector + strip.row;
    __builtin_assume(__isGlobal(first));
    if (strip.count < Lanes) return each(strip.count, [&](int i, int r) { f(i, r, first[r]); });
    for_each_aligned<Lanes>(first, [&](int r, T value) { repeat<Results>([&](int i) { f(i, r, value); }); });
  }
};

/// The same for a log-sum-exp.
template <int Results, int Lanes>
struct TailLogSumExp : TailSum<float, Results, Lanes> {
  __device__ __forceinline__ void consume(Strip strip, float (&x)[Results][Lanes],
                                          Accumulator (&accumulators)[Results]) const {
    this->map(strip, x);
    if (strip.count < Lanes)
      repeat<Results * Lanes>([&](int k) {
        if (k % Lanes >= strip.count) x[k / Lanes][k % Lanes] = -Format<float>::infinity;
      });
    repeat<Results>([&](int i) {
      const LogSumExp<float> reducer;
      auto state = accumulators[i].read(reducer);
      reducer.add<Lanes>(
          state, [&](int r) { return x[i][r]; }, Lanes);
      accumulators[i].write(state);
    });
  }
};

/// An epilogue for any program and reduction. It interprets the steps before the Tail.
template <class T>
class Chain {
  /// In float, so many lanes that choosing a step costs less than running it. A double's steps are long anyway.
  using Register = std::conditional_t<sizeof(T) == 4, Lanes<TypeSet::floats, 32>, Lanes<TypeSet::reals>>;

 public:
  static constexpr int results = 1;
  static constexpr int lanes = Register::size;

  explicit Chain(const Pass& pass)
      : pass_(pass),
        end_{Tail<T>(pass)},
        first_(pass.steps[0].source == Source::distance ? 1 : 0),
        rereads_(std::any_of(pass.steps + 1, pass.steps + pass.size,
                             [](const Step& step) { return step.source == Source::distance; })) {}

  __device__ __forceinline__ void consume(Strip strip, T (&x)[1][lanes], Accumulator (&accumulator)[1]) const {
    Register top;
    repeat<lanes>([&](int r) { top.set(r, x[0][r]); });
    if (first_ < end_.tail.first) interpret(strip, top);
    repeat<lanes>([&](int r) { x[0][r] = top.template get<T>(r); });
    end_.map(strip, x);
    if (end_.tail.sums) return end_.add(strip, x, accumulator);

    repeat<lanes>([&](int r) { top.set(r, x[0][r]); });
    with_reducer<Register>(pass_, [&](auto reducer) {
      const auto value = [&](int r) { return top.template get<typename decltype(reducer)::Held>(r); };
      auto state = accumulator[0].read(reducer);
      const auto add = [&](int count) {
        if constexpr (std::is_same_v<decltype(reducer), LogSumExp<T>>) {
          reducer.template add<lanes>(state, value, count);
        } else {
          reducer.merge(state,
                        reducer.template of<lanes>(value, count, strip.first(pass_.numbering), pass_.numbering.row));
        }
      };
      strip.count == lanes ? add(lanes) : add(strip.count);
      accumulator[0].write(state);
    });
  }

 private:
  __device__ __forceinline__ void interpret(Strip strip, Register& top) const {
    Register stack[Pass::max_depth + 1];
    Register& distances = stack[Pass::max_depth];
    if (rereads_) distances = top;
    int depth = 0;
#pragma unroll 1
    for (int s = first_; s < end_.tail.first; ++s) {
      Register operand{};
      if (pass_.steps[s].source == Source::distance) operand = distances;
      Interpreter<Register>::take_step(pass_, s, strip, top, operand, stack, depth);
    }
  }

  Pass pass_;
  TailSum<T, 1, lanes> end_;
  int first_;  ///< A program that starts with the distances finds them on top already.
  bool rereads_;
};

}  // namespace eigenlift::detail::gpu
