// A thread that works in place of the caller's.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace eigenlift::detail {

/// It has the context and the number of OpenMP threads of the thread that made it. It outlasts its tasks because a new
/// thread would have to start an OpenMP team of its own.
class Worker {
 public:
  /// Throws Shortage if no thread can be started.
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// The task before must have ended, and this one must last until it has.
  std::future<void> start(const std::function<void()>& task);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::packaged_task<void()> pending_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace eigenlift::detail
