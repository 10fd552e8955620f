#include "src/runtime/parallel.hpp"

#include <pthread.h>

#include "src/runtime/budget.hpp"
#include "src/runtime/fork.hpp"
#include "src/runtime/free_memory.hpp"
#include "src/runtime/worker.hpp"

namespace eigenlift::detail {
namespace {

/// How many of so many new threads may be started. OpenMP ends the process if it cannot map a stack, so the stacks get
/// at most a quarter of what the resource limits leave.
int affordable_threads(int wanted) {
  pthread_attr_t defaults;
  std::size_t stack = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  return static_cast<int>(std::min(static_cast<std::size_t>(wanted), left_by_rlimits() / 4 / (stack + 1)));
}

/// The size of team to start for so many workers. GCC's runtime ends the threads that a smaller team leaves over, and
/// making them again takes longer than most jobs, so a thread's teams only grow.
int team_for(int workers, int most) {
  thread_local int team = 1;
  team = std::min(team, std::max(workers, most));
  if (workers > team) team += affordable_threads(workers - team);
  return team;
}

void run_region(int workers, int most, const std::function<void(int)>& member) {
  const FloatModeScope inherited(FloatMode::users);  // By new threads, which the user's own regions will share.
#pragma omp parallel num_threads(team_for(workers, most))
  if (const int worker = omp_get_thread_num(); worker < workers) {
    const FloatModeScope standard;
    member(worker);
  }
}

/// GCC's runtime keeps a team for each thread that starts regions. The thread that came through a fork would wait for
/// ever for its own, which did not. So a new thread starts the regions in its place. Null if none can be started.
Worker* stand_in() {
  static Worker* worker = nullptr;  // Never destroyed, since after another fork it has no thread to join.
  static int made_after = 0;
  try {
    if (made_after != forks_survived()) worker = new Worker();
  } catch (const Shortage&) {
    return nullptr;
  }
  made_after = forks_survived();
  return worker;
}

}  // namespace

bool lead_teams(const std::function<void()>& task) {
  if (forks_survived() == 0) {
    task();
    return true;
  }
  const FloatModeScope standard;
  Worker* const worker = stand_in();
  if (worker != nullptr) worker->start(task).get();
  return worker != nullptr;
}

void run_team(int workers, const std::function<void(int)>& member) {
  const auto region = [&, most = omp_get_max_threads()] { run_region(workers, most, member); };
  if (lead_teams(std::cref(region))) return;
  const FloatModeScope standard;
  member(0);
}

}  // namespace eigenlift::detail
