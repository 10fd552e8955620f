// Turns the narrow scalars in words into floats, for any launcher.
#pragma once

#include <cstdint>

#include "eigenlift/core/view.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

template <Narrow From>
class WidenKernel {
 public:
  WidenKernel(const View& words, const View& points) : words_(words), points_(points) {}

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    const auto word = bit_cast<std::uint32_t>(words_.data[i + j / each * words_.col_stride]);
    points_.data[i + j * points_.col_stride] = lowest_of(word >> static_cast<unsigned>(j % each * (32 / each)));
  }

 private:
  static constexpr int each = per_word(From);

  static EIGENLIFT_HOST_DEVICE float lowest_of(std::uint32_t word) {
    if constexpr (From == Narrow::uint8) {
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
};

}  // namespace eigenlift::detail
