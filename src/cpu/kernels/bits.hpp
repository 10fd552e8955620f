// Counts the bits that points share, with AVX2. It has no instruction for that, but looks up 32 half bytes at once.
#pragma once

#include <immintrin.h>

#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu::EIGENLIFT_ISA {

/// Takes the steps of Boolean for a tile, over panels of so many words.
template <class Count, int Rows, int Cols, class T>
EIGENLIFT_HOST_DEVICE void count_shared_bits(Count (&counts)[Cols][Rows], const T* x, const T* y, Index depth) {
  constexpr Index most_words = 31;  // Their counts fit a byte.
  constexpr int lanes = sizeof(__m256i) / sizeof(T);
  using Bytes = unsigned char __attribute__((vector_size(32)));
  using Counts = std::conditional_t<sizeof(T) == 4, __v8si, __v4di>;
  const __m256i ones_in = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  const auto count = [&](__m256i nibbles) { return Bytes(_mm256_shuffle_epi8(ones_in, nibbles)); };
  const __m256i low_half = _mm256_set1_epi8(15);
  for (int r = 0; r < Rows; r += lanes) {
    for (Index first = 0; first < depth; first += most_words) {
      Bytes sums[Cols] = {};
      for (Index k = first; k < smaller(first + most_words, depth); ++k) {
        const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(x + k * Rows + r));
        const __m256i low = words & low_half;
        const __m256i high = _mm256_srli_epi16(words, 4) & low_half;
        EIGENLIFT_UNROLL
        for (int c = 0; c < Cols; ++c) {
          const auto other = __m256i(Counts{} + bit_cast<Count>(y[k * Cols + c]));
          sums[c] += count(low & other) + count(high & _mm256_srli_epi16(other, 4));
        }
      }
      EIGENLIFT_UNROLL
      for (int c = 0; c < Cols; ++c) {
        const auto bytes = __m256i(sums[c]);
        const __m256i wide =
            sizeof(T) == 4 ? _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1)), _mm256_set1_epi16(1))
                           : _mm256_sad_epu8(bytes, _mm256_setzero_si256());
        auto* const total = reinterpret_cast<__m256i*>(counts[c] + r);
        _mm256_storeu_si256(total, __m256i(Counts(_mm256_loadu_si256(total)) + Counts(wide)));
      }
    }
  }
}

}  // namespace eigenlift::detail::cpu::EIGENLIFT_ISA
