// The processor's mode of floating-point arithmetic, which belongs to each thread.
#pragma once

#include <cstdint>

namespace eigenlift::detail {

enum class FloatMode {
  standard,  ///< Rounds to nearest, keeps subnormal numbers and traps nothing, as our error bounds assume.
  users      ///< As the user left it. A program that is linked with -ffast-math flushes subnormal numbers to zero.
};

/// Puts this thread in a mode for its scope. It costs nanoseconds, unless the mode changes.
class FloatModeScope {
 public:
  explicit FloatModeScope(FloatMode mode = FloatMode::standard);
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope();

 private:
  std::uint64_t previous_;
  std::uint64_t previously_set_aside_;
};

}  // namespace eigenlift::detail
