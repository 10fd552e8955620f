// What lets `G(i, j)` find a coefficient without a call.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

/// What kind of pointer into a matrix is wanted, and for what.
struct Pointer {
  static constexpr const char* coefficient = "coefficient access";

  const char* operation;
  bool writes;
  bool pins;  ///< It must stay current whatever the device does.
};

/// Says who may use a matrix's host copy as it is. Anyone else has to ask the library first. A gate names a thread so
/// that the library learns when there are several, since it must not protect pages under another thread's hands.
struct Gates {
  static constexpr std::uintptr_t nobody = 0;
  static constexpr std::uintptr_t everybody = 1;
  static std::uintptr_t this_thread() { return (std::uintptr_t)pthread_self(); }  // An integer or a pointer.

  Gates(Index height, Index width, bool row_major) : rows(height), cols(width), by_rows(row_major) {}

  bool admit(std::uintptr_t thread, bool writes) const {
    const std::uintptr_t admitted = (writes ? writers : readers).load(std::memory_order_acquire);
    return admitted == thread || admitted == everybody;
  }

  std::atomic<std::uintptr_t> readers = nobody;
  std::atomic<std::uintptr_t> writers = nobody;
  std::atomic<bool> pinned = false;
  void* data = nullptr;
  const Index rows;
  const Index cols;
  bool by_rows;
};

}  // namespace eigenlift::detail
