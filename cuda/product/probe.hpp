// Lets a test force the choices of the matrix-product path, and see what it did. It needs no CUDA header.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace eigenlift::detail::gpu {

/// The arithmetic that gives a job's distances at the first attempt.
enum class Tier { split_half, full_double, direct };

struct Probe {
  bool any_size = false;    ///< Take the path even where it does not pay.
  bool warp_tiles = false;  ///< Use mma.sync even on Hopper.
  std::optional<Tier> tier = std::nullopt;
  std::optional<bool> split = std::nullopt;  ///< Whether principal directions are split off.
  bool one_multiprocessor = false;           ///< Give it every tile.

  /// Of the last call that took the path.
  struct Outcome {
    Tier tier;
    bool split;
    std::ptrdiff_t doubtful;  ///< The pairs left to the direct arithmetic by a product.
  };
  std::optional<Outcome> outcome = std::nullopt;

  /// The queries that the last search left after its first round, and after its second. It skips the first round if
  /// the tier is split_half.
  std::optional<std::array<std::ptrdiff_t, 2>> unsettled = std::nullopt;
};

/// While this is set, the thread's calls wait for the device.
inline thread_local Probe* probe = nullptr;

}  // namespace eigenlift::detail::gpu
