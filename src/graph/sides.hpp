// Moving a stored node's coefficients between the two sides, and what that costs.
#pragma once

#include "src/graph/node.hpp"

namespace eigenlift::detail {

/// A stored matrix of zeros that has no memory yet.
Value make_blank(ScalarType type, Index rows, Index cols);

/// A contiguous copy on the same device.
Array duplicate(const Array& array);

/// Whether a transfer between two devices needs no copy: one is the CPU back end, and the other a host side.
bool share_memory(const Device& a, const Device& b);

/// The same memory as an array of `device`.
Array aliased(const Array& array, Device& device);

/// Copies between any two devices, and counts a change of sides in the current context.
void transfer(const Array& from, const Array& to);

/// The same into new memory, unless the devices share theirs.
Array transferred(const Array& array, Device& device);

/// Of a large transfer.
inline constexpr double bytes_per_nanosecond = 20;

/// Roughly the nanoseconds that a transfer of so many coefficients takes.
double transfer_time(ScalarType type, Index size, bool to_host);

/// What a move of a whole node to the side that lacks it is still reckoned to cost. The time that work has lost by its
/// absence is taken off, so a node moves once staying has cost as much as moving. An upload is made sooner than that,
/// in the hope of more large work, unless the host has written over the earlier ones.
double price_of_moving(const Node& node, bool to_host);

/// A window on a stored node or a computed product, in `device`'s memory and in the layout that it has there.
Array stored_on(Device& device, const Value& value);

// For these the caller holds the node's lock.

/// Makes the whole node present on a side.
void bring_to_host(Node& node);
void bring_to_device(Node& node, Device& device);

/// Before the host writes.
void drop_device_copy(Storage& storage);

/// Whether the host side lacks the values, or would if the device were a GPU.
bool needs_download(const Storage& storage);

}  // namespace eigenlift::detail
