#include "src/runtime/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <thread>

namespace eigenlift::detail {
namespace {

/// How many locks of a Mutex are held or awaited, or `forking`. A fork that waits keeps no thread from locking, so
/// locks may nest in any way that is safe without it.
std::atomic<int> locks = 0;
constexpr int forking = -1;
/// This thread's share of them. With any it cannot wait: the CUDA driver may fork as it starts, to run another program.
thread_local int own_locks = 0;

int generation = 0;
thread_local bool survivor = false;
std::atomic<bool> cuda_started = false;
bool cuda_lost = false;

void before_fork() {
  if (own_locks > 0) return;
  for (int none = 0; !locks.compare_exchange_weak(none, forking); none = 0) std::this_thread::yield();
}

void in_parent() {
  if (own_locks == 0) locks = 0;
}

void in_child() {
  locks = own_locks;
  ++generation;
  survivor = true;
  cuda_lost = cuda_started;
}

/// Comes before the constructors of the user's global objects.
[[gnu::constructor(101)]] void watch_for_forks() { pthread_atfork(before_fork, in_parent, in_child); }

}  // namespace

void Mutex::lock() {
  for (int seen = locks; seen == forking || !locks.compare_exchange_weak(seen, seen + 1); seen = locks) {
    if (seen == forking) std::this_thread::yield();
  }
  ++own_locks;
  mutex_.lock();
}

void Mutex::unlock() {
  mutex_.unlock();
  --own_locks;
  --locks;
}

int forks_survived() { return survivor ? generation : 0; }

void note_cuda_started() { cuda_started = true; }

bool cuda_lost_to_fork() { return cuda_lost; }

}  // namespace eigenlift::detail
