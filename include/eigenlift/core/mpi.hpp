// The compiled half of eigenlift/mpi.hpp.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <utility>

#include "eigenlift/core/graph.hpp"
#include "eigenlift/core/metric.hpp"

namespace eigenlift {
namespace mpi {

/// How points travel between ranks. Where ranks differ, the smallest value holds.
struct Options {
  /// The most that a block of points takes, unless one point takes more. Each rank has two on the host and two on its
  /// device. The default is long beside a kernel's launch and a message's latency, and short beside a GPU's memory.
  std::size_t block_bytes = std::size_t{32} << 20;
  /// Anything longer is sent in pieces. MPI counts in `int`, so more than 2³¹ − 1 is taken as that.
  std::size_t message_bytes = std::size_t{1} << 30;
};

/// Moves this process's default context to the GPU numbered by its rank on the node, modulo the number of GPUs. It is
/// collective, and does nothing the second time or under a ScopedContext. `cdist` and `knn` start with it; call it
/// sooner if you make device matrices before them, or pass them only a part of a node's ranks.
void select_gpu(MPI_Comm comm);

}  // namespace mpi

namespace detail {

/// The ranks of one collective call.
class Team;

/// Runs `work` on each rank of `comm`. If it throws on any, this throws on all. `function` is for errors.
void run_together(const char* function, MPI_Comm comm, const std::function<void(Team&)>& work);

Value ring_distances(Team& team, const Operand& x, const Operand& y, const MetricDefinition& metric,
                     const mpi::Options& options);

/// The indices and the distances.
std::pair<Value, Value> ring_nearest(Team& team, const Operand& queries, const Operand& points, Index k,
                                     const MetricDefinition& metric, const mpi::Options& options);

}  // namespace detail
}  // namespace eigenlift
