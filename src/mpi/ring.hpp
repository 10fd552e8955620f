// Passes every rank's points round the ring of ranks, block by block, through host memory.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "src/mpi/messages.hpp"
#include "src/mpi/partition.hpp"
#include "src/points/point_set.hpp"
#include "src/runtime/worker.hpp"

namespace eigenlift::detail {

/// In each round every rank puts one block of its share on the ring, and each block then makes size − 1 hops. While a
/// rank works on a block it sends that on, and receives the next.
class Ring {
 public:
  /// Is given a block on the device and the global index of its first point. It queues all its work on that block,
  /// and may run on another thread.
  using Visitor = std::function<void(const Array& block, Index first_index)>;

  /// `share` is this rank's points, and `height` the rows of a full block, which is the same on every rank.
  Ring(Team& team, const Partition& partition, Device& device, const Input& share, Index height);

  /// Collective. Shows each block of all ranks to `visit`, if that is not null. A rank that meets an error keeps
  /// passing blocks on, since the others wait for them, and throws at the end.
  void circulate(const Visitor& visit);

 private:
  /// A block's stay on this rank.
  struct Hop {
    Index step;    ///< round × size + hops.
    int hops;      ///< 0 for a block of our own.
    int origin;    ///< The rank that owns it.
    Index offset;  ///< Of its first row in that rank's share.
    View buffer;   ///< Its place on the host, column by column.
  };

  std::optional<Hop> hop_from(Index step, std::size_t slot) const;
  bool travels_on(const Hop& hop) const { return hop.hops + 1 < team_.size(); }

  bool share_is_on_host() const { return share_.where == Input::Where::host; }

  View on_host(const Hop& hop) const;
  Array on_device(const Hop& hop);
  void fetch_own(const Hop& own);
  void pack(const Hop& own);
  void work(const std::optional<Hop>& hop, const std::optional<Hop>& next, const Visitor& visit);
  void beside_messages(const std::function<void()>& task);

  Team& team_;
  const Partition& partition_;
  Device& device_;
  const Input& share_;
  Index height_;

  std::array<Block, 2> buffers_;  ///< One is received into while the other is sent.
  Messages messages_;
  DoubleBuffer uploads_;

  // For a share that is on the device.
  Array own_block_;
  Mark own_block_is_ready_;

  /// Computes while the caller's thread, the only one that MPI may allow, tends the messages. A lone rank has none.
  std::optional<Worker> worker_;
};

}  // namespace eigenlift::detail
