// The end of a program that closes with a sum or a log-sum-exp, as far as it has the steps that kernel methods share.
// No wait for memory hides the interpreter in a kernel that computes its distances, so there these get code of their
// own.
#pragma once

#include <optional>

#include "src/ops/pass.hpp"

namespace eigenlift::detail::gpu {

template <class T>
struct TailStep {
  enum Kind {
    affine,       ///< a x + b, where a is ±1 or b is 0, so that it rounds as the program's step does.
    quotient,     ///< a x + b x, where a + b is a reciprocal in twice the precision.
    exponential,  ///< exp(a x); in float, 4 to the power of a x.
    addition      ///< x + a × vector, where a is ±1.
  };

  Kind kind;
  T a;
  T b = 0;
  const T* vector = nullptr;  ///< Like the weights, an aligned column that all columns share.
};

/// A quotient, unless a part of the reciprocal would leave the normal range.
template <class T>
std::optional<TailStep<T>> division_by(T divisor);

template <class T>
struct Tail {
  static constexpr int most_steps = 6;

  int first;  ///< The program's steps before this one give x.
  int size = 0;
  TailStep<T> steps[most_steps] = {};

  // A sum takes in its last steps as it adds: Σ weights × exp(factor × x), of which either part may be missing.
  bool sums = false;
  bool exponential = false;
  T factor = 1;  ///< As `a` in an exponential step.
  const T* weights = nullptr;

  explicit Tail(const Pass& pass);

  /// Whether it is a sum in which x is the distance itself.
  bool is_whole_sum() const { return sums && first == 1; }
  bool adds_vectors() const;
};

}  // namespace eigenlift::detail::gpu
