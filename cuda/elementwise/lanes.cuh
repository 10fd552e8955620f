// A register of the interpreter, in one thread's own registers (see src/ops/interpreter.hpp).
#pragma once

#include <thrust/complex.h>

#include "src/ops/interpreter.hpp"

namespace eigenlift::detail::gpu {

/// 64 bytes a thread keep the memory bus full. Complex steps are long, so their code is repeated less.
template <TypeSet Scalars, int Size = Scalars == TypeSet::floats  ? 16
                                      : Scalars == TypeSet::reals ? 8
                                                                  : 2>
class Lanes {
 public:
  template <class Real>
  using Complex = thrust::complex<Real>;
  static constexpr TypeSet types = Scalars;
  static constexpr int size = Size;

  template <class T>
  EIGENLIFT_HOST_DEVICE T get(int r) const {
    if constexpr (has_parts<T>) {
      using Real = typename T::value_type;
      return T(read<Real>(words_[r]), read<Real>(words_[r] + sizeof(Real) / sizeof(Word)));
    } else {
      return read<T>(words_[r]);
    }
  }
  template <class T>
  EIGENLIFT_HOST_DEVICE void set(int r, T value) {
    if constexpr (has_parts<T>) {
      write(words_[r], value.real());
      write(words_[r] + sizeof(value.real()) / sizeof(Word), value.imag());
    } else {
      write(words_[r], value);
    }
  }

  EIGENLIFT_HOST_DEVICE void take(const Lanes& other) { *this = other; }
  EIGENLIFT_HOST_DEVICE void swap(Lanes& other) {
#ifdef __CUDA_ARCH__
    asm volatile("");  // Keeps this behind its branch, where the compiler would select every lane at every step.
#endif
    const Lanes mine = *this;
    *this = other;
    other = mine;
  }

  template <class F>
  static EIGENLIFT_HOST_DEVICE void for_each(int /*count*/, const F& f) {
    EIGENLIFT_UNROLL
    for (int r = 0; r < size; ++r) f(r);
  }

  template <class T>
  EIGENLIFT_HOST_DEVICE void load(int count, const T* first, Index stride) {
    if (count < size) *this = {};
    walk(count, first, stride, [&](int r, T value) { set<HeldAs<T>>(r, value); });
  }
  template <class T>
  EIGENLIFT_HOST_DEVICE void store(int count, T* first, Index stride) const {
    walk(count, first, stride, [&](int r, T& place) { place = static_cast<T>(get<HeldAs<T>>(r)); });
  }

 private:
  using Word = std::uint32_t;
  static constexpr int width = Scalars == TypeSet::floats ? 1 : Scalars == TypeSet::reals ? 2 : 4;

  /// A full strip needs no test for each lane.
  template <class T, class F>
  static EIGENLIFT_HOST_DEVICE void walk(int count, T* at, Index stride, const F& f) {
    const auto visit = [&](int present) {
      EIGENLIFT_UNROLL
      for (int r = 0; r < size; ++r, at += stride) {
        if (r < present) f(r, *at);
      }
    };
    count == size ? visit(size) : visit(count);
  }

  template <class T>
  static EIGENLIFT_HOST_DEVICE T read(const Word* words) {
    if constexpr (sizeof(T) == sizeof(Word)) {
      return bit_cast<T>(words[0]);
    } else {
      return bit_cast<T>(std::uint64_t{words[1]} << 32 | words[0]);
    }
  }
  template <class T>
  static EIGENLIFT_HOST_DEVICE void write(Word* words, T value) {
    if constexpr (sizeof(T) == sizeof(Word)) {
      words[0] = bit_cast<Word>(value);
    } else {
      words[0] = static_cast<Word>(bit_cast<std::uint64_t>(value));
      words[1] = static_cast<Word>(bit_cast<std::uint64_t>(value) >> 32);
    }
  }

  Word words_[size][width];
};

}  // namespace eigenlift::detail::gpu
