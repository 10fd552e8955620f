#include "src/runtime/float_mode.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#include <cfenv>
#endif

#include <utility>

namespace eigenlift::detail {
namespace {

#ifdef __x86_64__
// The low bits of MXCSR are no part of the mode, but record the exceptions that have occurred.
constexpr std::uint64_t standard_bits = _MM_MASK_MASK;
std::uint64_t read_mode() { return _mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK}; }
void write_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode) | (_mm_getcsr() & _MM_EXCEPT_MASK)); }
#elif defined(__aarch64__)
constexpr std::uint64_t standard_bits = 0;
std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t standard_bits = FE_TONEAREST;
std::uint64_t read_mode() { return static_cast<std::uint64_t>(std::fegetround()); }
void write_mode(std::uint64_t mode) { std::fesetround(static_cast<int>(mode)); }
#endif

/// The user's mode, while a scope has replaced it.
thread_local std::uint64_t set_aside = standard_bits;

}  // namespace

FloatModeScope::FloatModeScope(FloatMode mode) : previous_(read_mode()), previously_set_aside_(set_aside) {
  if (mode == FloatMode::users) {
    if (set_aside != standard_bits) write_mode(std::exchange(set_aside, standard_bits));
  } else if (previous_ != standard_bits) {
    set_aside = previous_;
    write_mode(standard_bits);
  }
}

FloatModeScope::~FloatModeScope() {
  if (set_aside == previously_set_aside_) return;
  set_aside = previously_set_aside_;
  write_mode(previous_);
}

}  // namespace eigenlift::detail
