// Lets a context force its device or its choice of path, and see what was chosen. It is for tests and benchmarks.
#pragma once

#include <array>
#include <optional>

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

/// The arithmetic that gives a job's distances at the first attempt.
enum class Tier { split_half, full_double, direct };

/// What is not set is left to the planner.
struct PathOptions {
  std::optional<bool> tensor_cores = std::nullopt;  ///< Whether to take them wherever they are possible.
  bool mma_only = false;                            ///< Use mma.sync even on Hopper.
  std::optional<Tier> tier = std::nullopt;          ///< A search skips its first round if this is split_half.
  std::optional<bool> split = std::nullopt;         ///< Whether principal directions are split off.
  bool one_multiprocessor = false;                  ///< Give it every tile.
  std::optional<Index> slices = std::nullopt;       ///< Into how many the coordinates are cut, where they may be.
  /// Searches take a tree wherever they can, and a group may make this many visits. With 0 they take none.
  std::optional<Index> tree_visits = std::nullopt;
  bool no_lapack = false;                       ///< The CPU finds spectra with Eigen's solvers.
  std::optional<bool> compiles = std::nullopt;  ///< Whether every formula that can be compiled is, or none.

  /// Stands in for the back end.
  std::shared_ptr<Device> (*make_device)(const ContextOptions&) = nullptr;

  bool reports = false;  ///< Calls wait for the device, and fill in the rest.

  /// Of the last call that multiplied on tensor cores.
  struct Outcome {
    Tier tier;
    bool split;
    Index doubtful;  ///< The pairs left to the direct arithmetic by a product.
  };
  std::optional<Outcome> outcome = std::nullopt;

  /// The queries that the last search left after its first round, and after its second.
  std::optional<std::array<Index, 2>> unsettled = std::nullopt;
  /// The queries that the last tree left to the direct search.
  std::optional<Index> left_by_tree = std::nullopt;
  /// The jobs of kernels that were compiled at run time.
  Index compiled_jobs = 0;
};

}  // namespace eigenlift::detail
