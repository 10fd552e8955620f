#include "src/runtime/worker.hpp"

#include <omp.h>

#include <system_error>
#include <utility>

#include "src/runtime/budget.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {

Worker::Worker() {
  try {
    thread_ = std::thread([this, scope = thread_scope(), threads = omp_get_max_threads()] {
      thread_scope() = {scope.context, nullptr, scope.trace};
      omp_set_num_threads(threads);
      serve();
    });
  } catch (const std::system_error& error) {
    throw Shortage(message("the host cannot start a thread: ", error.what()));
  }
}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

std::future<void> Worker::start(const std::function<void()>& task) {
  const std::lock_guard lock(mutex_);
  pending_ = std::packaged_task<void()>(std::cref(task));
  changed_.notify_one();
  return pending_.get_future();
}

void Worker::serve() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return pending_.valid() || closing_; });
    if (closing_) return;
    std::packaged_task<void()> task = std::exchange(pending_, {});
    lock.unlock();
    task();
  }
}

}  // namespace eigenlift::detail
