// Changing a stored node that no other matrix shares, so that both sides stay right.
#pragma once

#include "src/graph/node.hpp"

namespace eigenlift::detail {

/// A write to a window. It holds no lock while it lasts, so threads may write different windows at once.
class Write {
 public:
  /// With `reads_old` false, the target may start with any values.
  Write(Value destination, Device& device, bool reads_old);
  Write(const Write&) = delete;
  Write& operator=(const Write&) = delete;
  ~Write();

  /// The memory to write, on the device.
  const Array& target() const { return target_; }

  /// Passes the new values on to the node's other copy, and to any that was made in the meantime.
  void finish();

 private:
  Array start_on_host(Device& side);
  Array start_on_device(Device& device, bool reads_old);
  Array part_of(const Array& whole) const { return whole.showing(windowed(whole, destination_)); }

  const Value destination_;
  Node& node_ = *destination_.node;
  Storage& storage_ = *node_.storage;
  bool goes_through_ = false;  ///< The device writes, and the host copy has yet to be told.
  Array target_;
};

/// Whether a device can write over all of a node with no transfer before it and no copy for an excerpt.
bool is_ready_for(Node& node, const Device& device);

/// Gives a node that has a host copy the values in new memory, which it may keep.
void overwrite(Node& node, const Array& values);

/// Records that a node has just been filled with zeros.
void mark_blank(Node& node);

/// Column-major memory in a device's address space, for the user's own code.
Array lend_to_device(Node& node, Device& device, bool for_writing);

}  // namespace eigenlift::detail
