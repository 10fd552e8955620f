#include "src/cpu/linalg/openblas.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "src/runtime/fork.hpp"
#include "src/runtime/free_memory.hpp"
#include "src/runtime/parallel.hpp"

namespace eigenlift::detail::cpu::openblas {
namespace {

/// OpenBLAS has one number of threads for the whole process, and a result's bits depend on it. So calls on one thread
/// each run side by side, and a call on more runs alone. The user's own number holds between them.
class Library {
 public:
  explicit Library(void* handle) : handle_(handle) {}

  void* find(const char* name) const { return dlsym(handle_, name); }
  int most_threads() const { return most_threads_; }

  void enter(int threads) {
    const std::lock_guard first_in_line(turnstile_);
    std::unique_lock lock(mutex_);
    left_.wait(lock, [&] { return callers_ == 0 || (threads == 1 && threads_ == 1); });
    if (callers_++ > 0) return;
    users_threads_ = get_threads_();
    set_threads_(threads_ = threads);
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    if (--callers_ > 0) return;
    set_threads_(users_threads_);
    left_.notify_one();
  }

  /// OpenBLAS ends its threads before a fork, and hangs if they are in use.
  void close() {
    turnstile_.lock();
    std::unique_lock lock(mutex_);
    left_.wait(lock, [&] { return callers_ == 0; });
  }
  void reopen() { turnstile_.unlock(); }

 private:
  void* const handle_;
  int (*const get_threads_)() = reinterpret_cast<int (*)()>(find("openblas_get_num_threads"));
  void (*const set_threads_)(int) = reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"));
  const int most_threads_ = get_threads_();

  std::mutex turnstile_;  ///< Held by the one thread that waits, so that later ones cannot starve it.
  std::mutex mutex_;
  std::condition_variable left_;
  int callers_ = 0;
  int threads_ = 0;
  int users_threads_ = 0;
};

Library* loaded = nullptr;  // Outlives every global object.

void load() {
  const FloatModeScope inherited;  // By its threads.
  void* const handle = dlopen(EIGENLIFT_OPENBLAS, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return;
  loaded = new Library(handle);
  // The last to be registered is the first to run, so this comes before OpenBLAS's own.
  pthread_atfork([] { loaded->close(); }, [] { loaded->reopen(); }, [] { loaded->reopen(); });
}

}  // namespace

bool is_usable() {
  // It maps a buffer for each thread, and ends the process or spins if it cannot.
  constexpr std::size_t bytes_per_thread = std::size_t{256} << 20;
  static const std::size_t cores = std::thread::hardware_concurrency();
  if (*EIGENLIFT_OPENBLAS == '\0' || left_by_rlimits() / bytes_per_thread <= cores) return false;
  static Mutex mutex;
  static bool tried = false;
  const std::lock_guard lock(mutex);
  if (!std::exchange(tried, true)) load();
  return loaded != nullptr;
}

void* routine(const char* name) { return loaded->find(name); }

bool run(int threads, const std::function<void()>& task) {
  threads = std::clamp(threads, 1, loaded->most_threads());
  return lead_teams([&] {
    const FloatModeScope standard;
    const int team = omp_get_max_threads();  // A build of OpenBLAS on OpenMP follows this, and sets it.
    loaded->enter(threads);
    omp_set_num_threads(threads);
    task();
    loaded->leave();
    omp_set_num_threads(team);
  });
}

}  // namespace eigenlift::detail::cpu::openblas
