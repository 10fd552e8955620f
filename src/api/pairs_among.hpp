// The length of a condensed result.
#pragma once

#include "src/runtime/message.hpp"

namespace eigenlift::detail {

/// n(n − 1)/2. Throws OutOfMemory, naming `purpose`, if that overflows.
inline Index pairs_among(Index n, const char* purpose) {
  Index pairs = 0;
  if (n % 2 == 0 ? __builtin_mul_overflow(n / 2, n - 1, &pairs) : __builtin_mul_overflow(n, n / 2, &pairs))
    throw OutOfMemory(
        message(purpose, " is too large: the number of pairs among ", n, " points overflows a 64-bit size"));
  return pairs;
}

}  // namespace eigenlift::detail
