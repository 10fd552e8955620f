// A mutex that a forked child can use.
#pragma once

#include <mutex>

namespace eigenlift::detail {

/// `fork` waits until no thread holds one of these, so the child finds each unlocked, and what it guards whole.
class Mutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace eigenlift::detail
