// A thread's memory for the distance kernels.
#pragma once

#include <algorithm>
#include <vector>

#include "src/cpu/kernels/kernels.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/parallel.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::cpu {

class Scratch {
 public:
  /// For blocks of up to height × width of these points. It has no memory until `reserve`.
  Scratch(const View& points, Index height, Index width) {
    const auto padded = [](Index n) { return round_up(n, DistanceBlock::widest_panel); };
    const Index depth = std::min(points.cols, DistanceBlock::deepest_chunk);
    point_bytes_ = (padded(height) + padded(width)) * depth * size_of(points.type);
    bytes_ = point_bytes_ + 2 * padded(height) * padded(width) * DistanceBlock::largest_state;
  }

  /// False if the host has no room.
  bool reserve() {
    memory_ = allocate_host(static_cast<std::size_t>(bytes_));
    return memory_ != nullptr;
  }

  /// The last two arguments are a DistanceBlock's.
  void compute(const DistanceJob& job, Index member, const Window& tile, Index* counts = nullptr, double ceiling = 0) {
    auto* const start = static_cast<std::byte*>(memory_.get());
    const auto kernel = job.metric.bits > 0 ? kernels().bit_distances : kernels().distances;
    kernel(job, {member, tile.origin.row, tile.origin.col, tile.rows, tile.cols, start, start + point_bytes_, counts,
                 ceiling});
  }

 private:
  Index point_bytes_;
  Index bytes_;
  Block memory_;
};

/// Calls `body(task, scratch)` for each task, with a copy of `empty` for each thread. No task can fail for want of it:
/// the first thread's is allocated before any starts, and another thread that gets none takes no task.
template <class Body>
void parallel_for_with(const Scratch& empty, Index tasks, int threads, const Body& body) {
  std::vector<Scratch> scratch(static_cast<std::size_t>(threads), empty);
  const auto reserve = [&](int worker) { return scratch[static_cast<std::size_t>(worker)].reserve(); };
  if (!reserve(0)) throw Shortage("the host has no room for the scratch memory of a distance kernel");
  parallel_for(tasks, threads, reserve,
               [&](Index task, int worker) { body(task, scratch[static_cast<std::size_t>(worker)]); });
}

/// Roughly what one thread takes for the distances between n and m points.
inline double distance_nanoseconds(Index n, Index m, Index d) {
  return 0.05 * static_cast<double>(n + 8) * static_cast<double>(m + 8) * static_cast<double>(d + 8);
}

}  // namespace eigenlift::detail::cpu
