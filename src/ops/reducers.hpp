// What each reduction computes, for both back ends.
//
// A reducer has a State, whose zero bytes stand for no coefficients. It provides:
//   of<Width>(value, count, position, step)   the state of value(0) … value(count − 1), with 0 < count ≤ Width
//   merge(state, other)                       adds the coefficients of one state to another
//   result(state)
// A back end merges in an order that depends on the shape alone, so results are repeatable.
#pragma once

#include "src/ops/interpreter.hpp"

namespace eigenlift::detail {

/// Adds Width terms in pairs, from term(First) on.
template <int Width, int First = 0, class Term>
EIGENLIFT_HOST_DEVICE auto pairwise_sum(const Term& term) {
  if constexpr (Width == 1) {
    return term(First);
  } else {
    return pairwise_sum<Width / 2, First>(term) + pairwise_sum<Width / 2, First + Width / 2>(term);
  }
}

/// Sums coefficients that are held as T into a Result.
template <class T, class Result = T>
struct Sum {
  using Held = T;
  struct ComplexSum {
    WideSum real;
    WideSum imag;
  };
  using State = std::conditional_t<has_parts<T>, ComplexSum, std::conditional_t<std::is_integral_v<T>, T, WideSum>>;

  template <int Width, class Get>
  EIGENLIFT_HOST_DEVICE State of(const Get& value, int count, Index /*position*/ = 0, Index /*step*/ = 0) const {
    const T sum = pairwise_sum<Width>([&](int r) { return r < count ? value(r) : T(0); });
    if constexpr (has_parts<T>) {
      return {{sum.real(), 0}, {sum.imag(), 0}};
    } else if constexpr (std::is_integral_v<T>) {
      return sum;
    } else {
      return {sum, 0};
    }
  }

  EIGENLIFT_HOST_DEVICE void merge(State& state, const State& other) const {
    if constexpr (has_parts<T>) {
      state.real.add(other.real);
      state.imag.add(other.imag);
    } else if constexpr (std::is_integral_v<T>) {
      state += other;
    } else {
      state.add(other);
    }
  }

  EIGENLIFT_HOST_DEVICE Result result(const State& state) const {
    if constexpr (has_parts<T>) {
      return T(typename T::value_type(state.real.value()), typename T::value_type(state.imag.value()));
    } else if constexpr (std::is_integral_v<T>) {
      return state;
    } else {
      return static_cast<Result>(state.value());
    }
  }
};

/// A double has digits enough for any number of floats, and takes half the room of a WideSum.
struct FloatSum {
  using State = double;

  template <int Width, class Get>
  EIGENLIFT_HOST_DEVICE double of(const Get& value, int /*count*/) const {
    return value(0);
  }
  static EIGENLIFT_HOST_DEVICE void merge(double& state, double other) { state += other; }
  static EIGENLIFT_HOST_DEVICE float result(double state) { return static_cast<float>(state); }
};

/// For terms that come one at a time.
template <class T>
using TermSum = std::conditional_t<std::is_same_v<T, float>, FloatSum, Sum<T>>;

/// The minimum or maximum, and where it first occurs.
template <class T>
struct Extremum {
  using Held = T;
  struct State {
    T value;
    Index ordinal;  ///< The position, counted from 1.
  };

  EIGENLIFT_HOST_DEVICE Extremum(bool largest, bool nan_wins)
      : reversal_(!largest                ? 0
                  : std::is_integral_v<T> ? ones
                                          : ~(ones >> 1)),
        nan_wins_(nan_wins ? ones : 0) {}

  template <int Width, class Get>
  EIGENLIFT_HOST_DEVICE State of(const Get& value, int count, Index position, Index step) const {
    T best = value(0);
    int lane = 0;
    EIGENLIFT_UNROLL
    for (int r = 1; r < Width; ++r) {
      const T candidate = r < count ? value(r) : best;
      const bool better = beats(candidate, best);
      best = better ? candidate : best;
      lane = better ? r : lane;
    }
    return {best, 1 + position + lane * step};
  }

  EIGENLIFT_HOST_DEVICE void merge(State& state, const State& other) const {
    if (other.ordinal == 0) return;
    if (state.ordinal == 0 || beats(other.value, state.value) ||
        (other.ordinal < state.ordinal && !beats(state.value, other.value)))
      state = other;
  }

  EIGENLIFT_HOST_DEVICE T result(const State& state) const { return state.value; }

 private:
  using Bits = typename Format<T>::Bits;
  static constexpr Bits ones = ~Bits{0};

  EIGENLIFT_HOST_DEVICE bool beats(T a, T b) const {
    const auto x = bit_cast<Bits>(a);
    const auto y = bit_cast<Bits>(b);
    const bool no_better = bit_cast<T>(x ^ reversal_) >= bit_cast<T>(y ^ reversal_);  // False if either is NaN.
    const T decisive = bit_cast<T>((y & nan_wins_) | (x & ~nan_wins_));
    const bool is_number = decisive == decisive;  // NOLINT(misc-redundant-expression)
    return !no_better & is_number;
  }

  // Masks, since a choice by a bool would keep a CPU's loop scalar.
  Bits reversal_;  ///< Turns the order of the numbers round, for a maximum.
  Bits nan_wins_;
};

/// log Σ exp(x), kept as a shift and the sum of exp(x − shift), in which no term exceeds 1. The terms that are 1
/// are added apart from the rest, which they would round away: the result for (0, −20) is all rest.
template <class T>
struct LogSumExp {
  using Held = T;
  struct State {
    double shift;
    WideSum sum;
  };

  template <int Width, class Get>
  EIGENLIFT_HOST_DEVICE State of(const Get& value, int count, Index /*position*/, Index /*step*/) const {
    State state{};
    add<Width>(state, value, count);
    return state;
  }

  /// The same as merging with the result of `of`, but it rescales only for a new maximum.
  template <int Width, class Get>
  EIGENLIFT_HOST_DEVICE void add(State& state, const Get& value, int count) const {
    constexpr T most = Format<T>::largest;
    const auto x = [&](int r) { return r < count ? value(r) : -Format<T>::infinity; };
    T tops[4] = {-most, -most, -most, -most};  // A finite shift keeps infinities from meeting each other.
    EIGENLIFT_UNROLL
    for (int r = 0; r < Width; ++r) tops[r % 4] = raised(tops[r % 4], x(r));
    const T top = smaller(raised(raised(tops[0], tops[1]), raised(tops[2], tops[3])), most);
    const T shift = state.sum.high == 0 ? top : raised(top, T(state.shift));
    if (state.sum.high != 0 && shift > state.shift) state.sum = state.sum.times(elementary::exp(state.shift - shift));
    state.shift = shift;
#ifdef __CUDA_ARCH__
    // A plain sum is off by a few roundings of 1, which only a result near 0 would show, and only if it counts there.
    const T plain = pairwise_sum<Width>([&](int r) { return elementary::rough_exp(x(r) - shift); });
    const bool near_zero = fabs(shift) <= T(0.25) && plain <= T(1.25) && state.sum.high <= 1.25;
    if (!near_zero || 64 * plain <= (state.sum.high - 1) + state.sum.low) return state.sum.add(plain);
#endif
    state.sum.add(pairwise_sum<Width>([&](int r) { return x(r) == shift ? T(1) : T(0); }));
    state.sum.add(pairwise_sum<Width>([&](int r) {
      const T term = elementary::exp(x(r) - shift);
      return x(r) == shift ? T(0) : term;
    }));
  }

  EIGENLIFT_HOST_DEVICE void merge(State& state, State other) const {
    if (other.sum.high == 0) return;
    if (state.sum.high == 0) {
      state = other;
    } else if (other.shift > state.shift) {
      // A running sum may be rescaled at every turn, so only this factor needs more than the precision of a term.
      state = {other.shift, state.sum.times(elementary::exp(state.shift - other.shift))};
      state.sum.add(other.sum);
    } else {
      state.sum.add(other.sum.times(elementary::exp(T(other.shift) - T(state.shift))));
    }
  }

  EIGENLIFT_HOST_DEVICE T result(const State& state) const {
    const double sum = state.sum.value();
    const double rounded_away = sum >= 1 && sum < 2 ? ((state.sum.high - sum) + state.sum.low) / sum : 0;
    return static_cast<T>(state.shift + (elementary::log(sum) + rounded_away));
  }

 private:
  /// Both forms pass over a NaN. The first is one instruction on a GPU, and the second on a CPU.
  static EIGENLIFT_HOST_DEVICE T raised(T shift, T x) {
#ifdef __CUDA_ARCH__
    return fmax(shift, x);
#else
    return larger(shift, x);
#endif
  }
};

/// Calls `f(reducer)` with the one that closes a pass.
template <class Lanes, class F>
EIGENLIFT_HOST_DEVICE void with_reducer(const Pass& pass, F f) {
  if (pass.type == ScalarType::boolean) return f(Sum<float, Index>());
  with_held<Lanes>(pass.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    if constexpr (std::is_floating_point_v<T>) {
      if (pass.reduction == Reduction::logsumexp) return f(LogSumExp<T>());
    }
    if constexpr (!has_parts<T>) {
      if (pass.reduction != Reduction::sum)
        return f(Extremum<T>{pass.reduction == Reduction::max, pass.nans == Nans::win});
    }
    f(Sum<T>());
  });
}

/// Room for any reducer's state.
struct alignas(16) Accumulator {
  std::uint64_t words[4];

  template <class Reducer>
  EIGENLIFT_HOST_DEVICE typename Reducer::State read(const Reducer& /*reducer*/) const {
    typename Reducer::State state;
    memcpy(&state, words, sizeof(state));
    return state;
  }
  template <class State>
  EIGENLIFT_HOST_DEVICE void write(const State& state) {
    static_assert(sizeof(state) <= sizeof(words));
    memcpy(words, &state, sizeof(state));
  }
  template <class Reducer>
  EIGENLIFT_HOST_DEVICE void merge(const Reducer& reducer, const typename Reducer::State& other) {
    auto state = read(reducer);
    reducer.merge(state, other);
    write(state);
  }
  /// To a real Sum. A double has digits enough for any number of floats.
  EIGENLIFT_HOST_DEVICE void add(float part) { write(read(Sum<float>()).high + double{part}); }
  EIGENLIFT_HOST_DEVICE void add(double part) { merge(Sum<double>(), {part, 0}); }
};

/// Stores result number k of a pass.
template <class Reducer>
EIGENLIFT_HOST_DEVICE void deliver(const Pass& pass, const Reducer& reducer, typename Reducer::State state, Index k) {
  constexpr bool locates = std::is_same_v<Reducer, Extremum<typename Reducer::Held>>;
  if constexpr (locates) state.ordinal += pass.first_position;
  if (pass.carried != nullptr) {
    pass.carried[k].merge(reducer, state);
    state = pass.carried[k].read(reducer);
  }
  k += pass.first_result;
  if (pass.out != nullptr) static_cast<decltype(reducer.result(state))*>(pass.out)[k] = reducer.result(state);
  if constexpr (locates) {
    if (pass.positions != nullptr) pass.positions[k] = state.ordinal - 1;
  }
}

}  // namespace eigenlift::detail
