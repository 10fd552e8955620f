// Passes every rank's points round the ring of ranks, block by block, through host memory.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "src/distance/blocks.hpp"
#include "src/mpi/census.hpp"
#include "src/mpi/messages.hpp"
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
  Ring(Team& team, const Census& census, Device& device, const Operand& share, Index height);

  /// Collective. Shows each block of all ranks to `visit`, if that is not null. A rank that meets an error keeps
  /// passing blocks on, since the others wait for them, and throws at the end.
  void circulate(const Visitor& visit);

 private:
  /// A block's stay on this rank.
  struct Stop {
    Index step;    ///< round × size + hops.
    int hops;      ///< 0 for a block of our own.
    int origin;    ///< The rank that owns it.
    Index offset;  ///< Of its first row in that rank's share.
    View buffer;   ///< Its place on the host, column by column.
  };

  std::optional<Stop> stop_from(Index step, std::size_t turn) const;
  bool travels_on(const Stop& stop) const { return stop.hops + 1 < team_.size(); }

  View on_host(const Stop& stop) const;
  Array on_device(const Stop& stop);
  void claim(const Stop& own);
  void pack(const Stop& own);
  void work(const std::optional<Stop>& stop, const std::optional<Stop>& next, const Visitor& visit);
  void beside_messages(const std::function<void()>& task);

  Team& team_;
  const Census& census_;
  Device& device_;
  const Operand& share_;
  Index height_;

  std::array<Block, 2> buffers_;  ///< Stops take turns in them.
  Messages messages_;
  Stages stages_;

  // For a share that is on the device.
  PointBlocks own_blocks_;
  Array claimed_;
  Mark claimed_is_ready_;

  /// Computes while the caller's thread, the only one that MPI may allow, tends the messages. A lone rank has none.
  std::optional<Worker> worker_;
};

}  // namespace eigenlift::detail
