// Where a job of distances or neighbors runs.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "src/runtime/device.hpp"
#include "src/runtime/paths.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {

struct JobContext {
  Stream& stream;
  Device& device;
  PathOptions& paths;

  /// The stream's, as far as the options let it be used.
  Card card() const {
    Card card = stream.card();
    if (paths.mma_only && card.tensor_cores == TensorCores::wgmma) card.tensor_cores = TensorCores::mma;
    if (paths.one_multiprocessor) card.multiprocessors = 1;
    return card;
  }
};

/// The rows of a matrix from `first` on, or those that a list names from there on.
struct RowMap {
  const unsigned* chosen = nullptr;
  Index first = 0;

  EIGENLIFT_HOST_DEVICE Index operator[](Index i) const { return chosen == nullptr ? first + i : chosen[first + i]; }
};

}  // namespace eigenlift::detail::gpu
