// What a matrix shares with its views, and writing in place for the functions that have a destination.
#pragma once

#include <initializer_list>

#include "src/eval/evaluate.hpp"

namespace eigenlift::detail {

/// Holds a matrix's present node. The mutex guards both pointers.
struct Slot : Gates {
  Slot(std::shared_ptr<Node> first, bool row_major)
      : Gates(first->rows, first->cols, row_major), node(std::move(first)) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot();

  /// Whether another matrix or an expression holds the node, which must then keep its values.
  bool is_shared() const { return node->shareable && node.use_count() > (lent ? 2 : 1); }
  bool has_host_copy() const { return !node->shareable; }

  /// The node for a use of a part. Such uses count as one, so threads that work on different rows copy nothing.
  const std::shared_ptr<Node>& lend();

  /// Puts another node in the slot, which must have no host copy.
  void reset(std::shared_ptr<Node> other);

  /// Replaces a shared node by a copy on a device.
  void make_exclusive(Device& device);

  std::mutex mutex;
  std::shared_ptr<Node> node;
  std::shared_ptr<Node> lent;
};

/// Null for an expression, and for the user's own memory.
inline Slot* slot_of(const Place& place) { return static_cast<Slot*>(place.gates()); }

/// Readies the arguments of a write: evaluates those on the host, and copies any that lie in the destination's memory.
void detach_from(const Place& destination, std::initializer_list<Operand*> sources);

/// Calls `write` with the memory behind a place that is not empty, which overlaps none of `sources` by then. It is on
/// the current device, unless it is the user's own memory somewhere else.
void write_in_place(const Place& place, std::initializer_list<Operand*> sources, bool reads_old,
                    const std::function<void(const Array&)>& write);

}  // namespace eigenlift::detail
