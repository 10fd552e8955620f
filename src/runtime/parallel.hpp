// Host threads.
#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>

#include "eigenlift/core/view.hpp"
#include "src/runtime/float_mode.hpp"

namespace eigenlift::detail {

/// How many threads a job deserves that would take one about `nanoseconds`.
inline int threads_for(double nanoseconds) {
  constexpr double least_share = 20'000;  // Waking a thread costs a few microseconds.
  const double most = omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
  return static_cast<int>(std::clamp(nanoseconds / least_share, 1.0, most));
}

/// Calls `task` on a thread that can start parallel regions, which is this one unless it came through a fork. Returns
/// false if there is none.
bool lead_teams(const std::function<void()>& task);

/// Calls `member(worker)`, which must not throw, on up to `workers` threads in the standard float mode. Worker 0 is
/// always among them. This is the library's only parallel region.
void run_team(int workers, const std::function<void(int)>& member);

/// Calls `body(task, worker)` for each task, with `worker` below `threads`, and rethrows the first exception. Each
/// worker but 0 first calls `joins(worker)`, and leaves the tasks to the others if that is false.
/// One thread runs the tasks outside any parallel region, so that they can start their own.
template <class Joins, class Body>
void parallel_for(Index tasks, int threads, const Joins& joins, const Body& body) {
  if (threads <= 1 || tasks <= 1) {
    const FloatModeScope standard;
    for (Index task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  constexpr Index claims_per_thread = 64;  // Enough to balance uneven tasks, too few to contend for.
  const Index claim = std::max<Index>(1, tasks / (threads * claims_per_thread));
  std::atomic<Index> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  const auto member = [&](int worker) {
    try {
      if (next >= tasks || (worker > 0 && !joins(worker))) return;
      while (next < tasks && !failed) {
        const Index first = next.fetch_add(claim);
        for (Index task = first; task < std::min(first + claim, tasks); ++task) body(task, worker);
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };
  run_team(threads, std::cref(member));
  if (error) std::rethrow_exception(error);
}

/// The same with every worker.
template <class Body>
void parallel_for(Index tasks, int threads, const Body& body) {
  const auto always = [](int /*worker*/) { return true; };
  parallel_for(tasks, threads, always, body);
}

}  // namespace eigenlift::detail
