// Turns the narrow scalars in words into floats, for any launcher.
#pragma once

#include <cstdint>

#include "eigenlift/core/view.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

/// A call takes a word. `ByRows` the words form one long column, and a call takes enough for a vector of floats.
template <Narrow From, bool ByRows>
class WidenKernel {
 public:
  WidenKernel(const View& words, const View& points) : words_(words), points_(points), size_(words.size()) {}

  static Extent extent(const View& words) {
    return {ByRows ? divide_up(words.size(), taken) : words.rows, ByRows ? 1 : words.cols, 1, 0.25 * each * taken};
  }

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    Floats floats;
    EIGENLIFT_UNROLL
    for (unsigned e = 0; e < each * taken; ++e) {
      const Index place = ByRows ? smaller(i * taken + e / each, size_ - 1) : i + j * words_.col_stride;
      const unsigned shift = From == Narrow::bit ? e ^ 7U : e % each * (32 / each);
      floats.values[e] = lowest_of(bit_cast<std::uint32_t>(words_.data[place]) >> shift);
      if constexpr (!ByRows) points_.data[i + (j * each + e) * points_.col_stride] = floats.values[e];
    }
    if constexpr (ByRows) {
      if ((i + 1) * taken <= size_) {
        reinterpret_cast<Floats*>(points_.data)[i] = floats;
      } else {
        for (unsigned e = 0; e < each; ++e) points_.data[i * taken * each + e] = floats.values[e];
      }
    }
  }

 private:
  static constexpr unsigned each = per_word(From);
  static constexpr unsigned taken = ByRows && each == 2 ? 2 : 1;
  struct alignas(16) Floats {
    float values[each * taken];
  };

  static EIGENLIFT_HOST_DEVICE float lowest_of(std::uint32_t word) {
    if constexpr (From == Narrow::bit) {
      return static_cast<float>(static_cast<int>(word & 1));
    } else if constexpr (From == Narrow::uint8) {
      return static_cast<float>(static_cast<int>(word & 0xff));
    } else if constexpr (From == Narrow::int8) {
      return static_cast<float>(static_cast<int>((word & 0xff) ^ 0x80) - 0x80);
    } else if constexpr (From == Narrow::bfloat16) {
      return bit_cast<float>(word << 16);
    } else {
      // The exponent's bias grows by 112, and by as much again for infinity and NaN. A subnormal half takes the
      // exponent of the least normal one, and then loses the leading 1 that came with it.
      constexpr std::uint32_t unit = 1 << 23;
      const int size = static_cast<int>(word & 0x7fff);
      const std::uint32_t subnormal = 0U - (size < 0x400);  // Masks, since a branch would keep a loop scalar.
      const std::uint32_t special = 0U - (size >= 0x7c00);
      const std::uint32_t raised = 112 * unit + (subnormal & unit) + (special & 112 * unit);
      const float value = bit_cast<float>(((word & 0x7fff) << 13) + raised) - bit_cast<float>(subnormal & 113 * unit);
      return bit_cast<float>(bit_cast<std::uint32_t>(value) | (word & 0x8000) << 16);
    }
  }

  Strided<const float> words_;
  Strided<float> points_;
  Index size_;
};

}  // namespace eigenlift::detail
