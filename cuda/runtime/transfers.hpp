// Copies between pageable host memory and the GPU.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "cuda/runtime/stream.hpp"
#include "src/ops/backend.hpp"

namespace eigenlift::detail::gpu {

/// A matrix goes piece by piece through pinned buffers, two for each host thread, since one thread copies at a
/// fraction of the link's speed. The host copies a piece in its own storage order. The GPU reads or writes the pinned
/// buffer in whatever layout it needs, so no repacking takes device memory.
class Transfers {
 public:
  Transfers(Stream& stream, ElementwiseBackend& elementwise) : stream_(stream), elementwise_(elementwise) {}

  void upload(const View& from_host, const View& to_device);
  void download(const View& from_device, const View& to_host);

 private:
  struct Stage {
    Owned<void*, cudaFreeHost> memory;
    Owned<cudaEvent_t, cudaEventDestroy> idle;  ///< Recorded after the GPU's last use of the memory.
  };
  struct Lane {
    std::array<Stage, 2> stages;
    std::size_t uses = 0;

    /// The stage that was used longest ago, made at first use.
    Stage& next();
  };
  class Pieces;

  /// Queues a copy between a stage and the device.
  void move(const View& from, const View& to);

  /// Calls `body(lane, first, end)` on as many threads as the pieces deserve. Each takes a stretch of them, since
  /// threads that touch one fresh huge page together each clear it.
  template <class Body>
  void spread(const Pieces& pieces, const Body& body);

  Stream& stream_;
  ElementwiseBackend& elementwise_;
  std::mutex mutex_;
  std::vector<Lane> lanes_;
};

}  // namespace eigenlift::detail::gpu
