// Lets a test make allocations fail, or bypass the pool.
#pragma once

#include <atomic>

namespace eigenlift::detail {

/// If set, it is asked before each lease from a pool and each block of host memory, on whichever thread needs it.
inline std::atomic<bool (*)()> allocation_veto = nullptr;

inline bool allocation_is_vetoed() {
  const auto veto = allocation_veto.load();
  return veto != nullptr && veto();
}

/// If set, each lease is a new, unwritten block of exactly its size, as compute-sanitizer needs to see faults.
inline std::atomic<bool> pooling_veto = false;

}  // namespace eigenlift::detail
