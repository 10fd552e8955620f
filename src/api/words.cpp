// Packs narrow points on the host. Here it is vectorized, whatever the user's flags.
#include <algorithm>

#include "eigenlift/core/distance.hpp"

namespace eigenlift::detail {
namespace {

/// The last word repeats the last column.
template <class Bits>
void interleave(const void* scalars, Index rows, Index cols, Index col_stride, std::uint32_t* words) {
  constexpr Index each = 4 / sizeof(Bits);
  for (Index first = 0; first < cols; first += each, words += rows) {
    const auto column = [&](Index e) {
      return static_cast<const Bits*>(scalars) + std::min(first + e, cols - 1) * col_stride;
    };
    const Bits* const a = column(0);
    const Bits* const b = column(1);
    const Bits* const c = column(2);
    const Bits* const d = column(3);
#pragma omp simd
    for (Index i = 0; i < rows; ++i) {
      const auto part = [i](const Bits* from, unsigned shift) { return std::uint32_t{from[i]} << shift; };
      words[i] = each == 4 ? part(a, 0) | part(b, 8) | part(c, 16) | part(d, 24) : part(a, 0) | part(b, 16);
    }
  }
}

}  // namespace

void interleave_columns(Narrow narrow, const void* scalars, Index rows, Index cols, Index col_stride,
                        std::uint32_t* words) {
  (per_word(narrow) == 4 ? interleave<std::uint8_t> : interleave<std::uint16_t>)(scalars, rows, cols, col_stride,
                                                                                 words);
}

}  // namespace eigenlift::detail
