// One thread's part of a pass. The code is compiled for each instruction set (see kernels/kernels.hpp).
#pragma once

#include <complex>

#include "src/ops/reducers.hpp"

namespace eigenlift::detail::cpu {

struct Piece {
  /// The most results of a reduction along rows that a piece keeps open.
  static constexpr Index most_open = 1024;

  const Pass& pass;
  Index row;
  Index col;
  Index height;
  Index width;
  bool along_rows;       ///< The pass has been transposed, so its reduction runs along rows instead.
  Accumulator* tallies;  ///< For the piece's results, if they are partial.
};

/// A register that points to its memory, so that moves cost nothing. Owner keeps instruction sets apart.
template <TypeSet Scalars, class Owner>
class Lanes {
 public:
  template <class Real>
  using Complex = std::complex<Real>;
  static constexpr TypeSet types = Scalars;

  /// Long enough to pay for decoding a step, and short enough that the registers in use stay in the L1 cache.
  static constexpr int size = Scalars == TypeSet::all ? 64 : 256;

  /// Each type has its own array, so that a cast needs no second register.
  struct alignas(64) Memory {
    float floats[size];
    double doubles[size];
    Index indices[size];
    float complex_floats[Scalars == TypeSet::all ? 2 * size : 1];
    double complex_doubles[Scalars == TypeSet::all ? 2 * size : 1];
  };

  Memory* memory;

  template <class T>
  EIGENLIFT_HOST_DEVICE T get(int r) const {
    if constexpr (has_parts<T>) {
      return {array<T>()[2 * r], array<T>()[2 * r + 1]};
    } else {
      return array<T>()[r];
    }
  }
  template <class T>
  EIGENLIFT_HOST_DEVICE void set(int r, T value) {
    if constexpr (has_parts<T>) {
      array<T>()[2 * r] = value.real();
      array<T>()[2 * r + 1] = value.imag();
    } else {
      array<T>()[r] = value;
    }
  }

  EIGENLIFT_HOST_DEVICE void take(Lanes& other) { swap(other); }
  EIGENLIFT_HOST_DEVICE void swap(Lanes& other) noexcept {
    Memory* const mine = memory;
    memory = other.memory;
    other.memory = mine;
  }

  template <class F>
  static EIGENLIFT_HOST_DEVICE void for_each(int count, const F& f) {
#pragma omp simd
    for (int r = 0; r < count; ++r) f(r);
  }

  template <class T>
  EIGENLIFT_HOST_DEVICE void load(int count, const T* first, Index stride) {
    for_each(count, [&](int r) { set<HeldAs<T>>(r, first[r * stride]); });
  }
  template <class T>
  EIGENLIFT_HOST_DEVICE void store(int count, T* first, Index stride) const {
    for_each(count, [&](int r) { first[r * stride] = static_cast<T>(get<HeldAs<T>>(r)); });
  }

 private:
  template <class T>
  EIGENLIFT_HOST_DEVICE auto* array() const {
    if constexpr (std::is_same_v<T, float>) return memory->floats;
    if constexpr (std::is_same_v<T, double>) return memory->doubles;
    if constexpr (std::is_same_v<T, Index>) return memory->indices;
    if constexpr (std::is_same_v<T, Complex<float>>) return memory->complex_floats;
    if constexpr (std::is_same_v<T, Complex<double>>) return memory->complex_doubles;
  }
};

template <class Register>
class PieceEvaluator {
 public:
  explicit PieceEvaluator(const Piece& piece) : piece_(piece), pass_(piece.pass) {
    for (int k = 0; k < registers; ++k) registers_[k].memory = memory_ + k;
  }

  void run() {
    if (pass_.reduction == Reduction::none) return store();
    with_reducer<Register>(pass_,
                           [&](auto reducer) { piece_.along_rows ? reduce_rows(reducer) : reduce_columns(reducer); });
  }

 private:
  /// How many coefficients a reducer takes at once.
  static constexpr int group = 16;
  static constexpr int registers = group + 1 + Pass::max_depth;

  /// Leaves a strip, counted from the piece's corner, in one of the first `group` registers.
  __attribute__((noinline)) Strip evaluate(Index i, Index j, int destination) {
    const Strip strip{piece_.row + i, piece_.col + j, 1, int(smaller<Index>(Register::size, piece_.height - i))};
    Interpreter<Register>::run(pass_, strip, registers_[destination], registers_[group], registers_ + group + 1);
    return strip;
  }

  void store() {
    for (Index j = 0; j < piece_.width; ++j) {
      for (Index i = 0; i < piece_.height; i += Register::size) {
        const Strip strip = evaluate(i, j, 0);
        Interpreter<Register>::store(pass_, strip, registers_[0]);
      }
    }
  }

  /// A strip's groups interleave, so that neighboring groups read neighboring lanes.
  template <class Reducer>
  void reduce_columns(const Reducer& reducer) {
    const Index step = pass_.numbering.row;
    for (Index j = 0; j < piece_.width; ++j) {
      typename Reducer::State state{};
      for (Index i = 0; i < piece_.height; i += Register::size) {
        const Strip strip = evaluate(i, j, 0);
        const Index position = strip.first(pass_.numbering);
        const auto value = [&](int r) { return registers_[0].template get<typename Reducer::Held>(r); };
        const int groups = strip.count / group;
        const int whole = groups * group;
        merge_groups(
            reducer, groups, [&](int r, int k) { return value(r + k * groups); }, position, {step, groups * step},
            &state, 0);
        reducer.merge(state, partial_group(
                                 reducer, [&](int r) { return value(whole + r); }, strip.count - whole,
                                 position + whole * step, step));
      }
      close(reducer, state, piece_.col, j);
    }
  }

  template <class Reducer>
  void reduce_rows(const Reducer& reducer) {
    typename Reducer::State states[Piece::most_open];
    for (Index i = 0; i < piece_.height; ++i) states[i] = {};
    const Strides numbering = pass_.numbering;
    for (Index j = 0; j < piece_.width; j += group) {
      const auto count = static_cast<int>(smaller<Index>(group, piece_.width - j));
      for (Index i = 0; i < piece_.height; i += Register::size) {
        const Strip strip = evaluate(i, j, 0);
        for (int k = 1; k < count; ++k) evaluate(i, j + k, k);
        const Index position = strip.first(numbering);
        const auto value = [&](int r, int k) { return registers_[k].template get<typename Reducer::Held>(r); };
        if (count == group) {
          merge_groups(reducer, strip.count, value, position, numbering, states + i, 1);
          continue;
        }
        for (int r = 0; r < strip.count; ++r) {
          reducer.merge(states[i + r], partial_group(
                                           reducer, [&](int k) { return value(r, k); }, count,
                                           position + r * numbering.row, numbering.col));
        }
      }
    }
    for (Index i = 0; i < piece_.height; ++i) close(reducer, states[i], piece_.row, i);
  }

  /// Merges group r, whose k-th coefficient is `value(r, k)`, into `states[r * stride]`. A merge may branch, so the
  /// groups are reduced first, in vector code.
  template <class Reducer, class Get>
  static EIGENLIFT_HOST_DEVICE void merge_groups(const Reducer reducer, int groups, const Get& value, Index position,
                                                 Strides numbering, typename Reducer::State* states, int stride) {
    typename Reducer::State parts[Register::size];
    Register::for_each(groups, [&](int r) {
      parts[r] = reducer.template of<group>([&](int k) { return value(r, k); }, group, position + r * numbering.row,
                                            numbering.col);
    });
    for (int r = 0; r < groups; ++r) reducer.merge(states[r * stride], parts[r]);
  }

  /// Fewer than `group` coefficients, a few at a time.
  template <class Reducer, class Get>
  static EIGENLIFT_HOST_DEVICE auto partial_group(const Reducer& reducer, const Get& value, int count, Index position,
                                                  Index step) {
    constexpr int few = 4;
    typename Reducer::State state{};
    for (int first = 0; first < count; first += few) {
      reducer.merge(state, reducer.template of<few>([&](int r) { return value(first + r); },
                                                    smaller(few, count - first), position + first * step, step));
    }
    return state;
  }

  template <class Reducer>
  void close(const Reducer& reducer, const typename Reducer::State& state, Index first, Index k) {
    piece_.tallies != nullptr ? piece_.tallies[k].write(state) : deliver(pass_, reducer, state, first + k);
  }

  const Piece& piece_;
  const Pass& pass_;
  Register registers_[registers];
  typename Register::Memory memory_[registers];
};

}  // namespace eigenlift::detail::cpu
