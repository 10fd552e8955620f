// What lets `G(i, j)` find a coefficient without a call.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "eigenlift/core/view.hpp"

#if defined(__SANITIZE_THREAD__)
#define EIGENLIFT_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define EIGENLIFT_THREAD_SANITIZER
#endif
#endif

namespace eigenlift::detail {

inline constexpr const char* coefficient_access = "coefficient access";

/// Tells the compiler that the other branch is not worth a register.
[[gnu::always_inline]] inline bool usually(bool condition) {
  return __builtin_expect_with_probability(condition, 1, 0.9999);
}

/// Says who may use a matrix's host copy as it is. Anyone else has to ask the library first. A gate names a thread so
/// that the library learns when there are several, since it must not protect pages under another thread's hands.
struct Gates {
  static constexpr std::uintptr_t nobody = 0;
  static constexpr std::uintptr_t everybody = 1;
  static std::uintptr_t this_thread() { return (std::uintptr_t)pthread_self(); }  // An integer or a pointer.

  Gates(Index height, Index width, bool row_major) : rows(height), cols(width), by_rows(row_major) {}

  /// The host copy, or null unless the gate admits this thread.
  void* pass(std::uintptr_t thread, bool writes) const {
    const std::uintptr_t admitted = read(writes ? writers : readers);
    return usually(admitted == thread || admitted == everybody) ? read(data) : nullptr;
  }

  /// Even a relaxed atomic load keeps a compiler from moving any other load out of a loop, which costs a fifth more.
  /// A plain one will do where loads stay in order: a thread that misses the closing of a gate has not synchronized
  /// with the one that closed it, and so works on other coefficients.
  template <class T>
  static T read(const T& word) {
#if defined(__x86_64__) && !defined(EIGENLIFT_THREAD_SANITIZER)
    return word;
#else
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
#endif
  }
  template <class T>
  static void write(T& word, T value) {
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
  }

  std::uintptr_t readers = nobody;
  std::uintptr_t writers = nobody;
  bool pinned = false;
  void* data = nullptr;
  const Index rows;
  const Index cols;
  bool by_rows;
};

}  // namespace eigenlift::detail
