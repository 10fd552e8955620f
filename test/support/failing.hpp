// Makes the library's allocations fail.
#pragma once

#include <atomic>

#include "src/runtime/veto.hpp"

namespace test {

/// While it lives, allocation number `first` fails, counting from 0, and with `lasting` so do all after it.
class FailingAllocation {
 public:
  explicit FailingAllocation(int first, bool lasting = false) {
    countdown_ = first;
    lasting_ = lasting;
    eigenlift::detail::allocation_veto = [] {
      const int left = countdown_--;
      return left == 0 || (left < 0 && lasting_);
    };
  }
  FailingAllocation(const FailingAllocation&) = delete;
  FailingAllocation& operator=(const FailingAllocation&) = delete;
  ~FailingAllocation() { eigenlift::detail::allocation_veto = nullptr; }

  /// Whether the last one met an allocation.
  static bool struck() { return countdown_ < 0; }

 private:
  static inline std::atomic<int> countdown_;
  static inline bool lasting_;
};

}  // namespace test
