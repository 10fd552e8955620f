// What a forked child has lost: every thread but one, and CUDA.
#pragma once

#include <mutex>

namespace eigenlift::detail {

/// 0, except on the thread that came through a `fork` into this process. There it is more than in any ancestor.
int forks_survived();

/// Records that the CUDA driver has been started in this process.
void note_cuda_started();

/// Whether this process was forked from one that had started CUDA, which rules CUDA out for good.
bool cuda_lost_to_fork();

/// `fork` waits until no thread holds one of these, so the child finds each unlocked, and what it guards whole.
class Mutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace eigenlift::detail
