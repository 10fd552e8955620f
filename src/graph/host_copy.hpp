// Keeping the user's pointers into a matrix honest: each is current, or its pages are protected.
// Unless a function takes the lock as an argument or says otherwise, the caller holds the node's.
#pragma once

#include "src/graph/node.hpp"

namespace eigenlift::detail {

/// What kind of pointer into a matrix is wanted, and for what.
struct Pointer {
  const char* operation;
  bool writes;
  bool pins;  ///< It must stay current whatever the device does.
};

inline bool is_pinned(const Storage& storage) { return storage.host_copy && storage.host_copy->pinned; }

/// Gives a matrix a host copy, and returns the node that has it: a new one if the old is shared. It takes the lock.
std::shared_ptr<Node> attach_host_copy(const std::shared_ptr<Node>& node, bool shared, Gates& gates, bool by_rows,
                                       const Pointer& wanted);

/// Records that this thread may be in the middle of an access, so that no other protects the pages for a part.
void note_visit(HostCopy& copy);

/// Makes the host copy current, and opens its gates to this thread. It takes the lock.
void open_host_copy(Node& node, const Pointer& wanted);

/// The same for the matrix, if any, whose pages have this address. It takes the lock.
void pin_any_host_copy(const void* address, const Pointer& wanted);

/// Makes the node an ordinary one again.
void detach_host_copy(Node& node);

/// Closes the gates, and moves them to those of another matrix, or to none.
void move_gates(Storage& storage, Gates* gates);

/// Makes the next access to a coefficient come to the library.
void close_write_gate(Storage& storage);
void close_gates(Storage& storage);

/// Downloads into a host copy that is not current.
void refresh_host_copy(Node& node);

/// Writes a window of a host copy that is current. A failed transfer leaves it as it was.
void write_host_copy(Node& node, const Window& window, const Array& values);

/// Whether using a window may protect all the pages: no other thread can be in the middle of a write beside it.
bool may_protect(const Node& node, const Window& window);

/// Whether the use of a window of a loose node justifies dealing with all of it. Small parts do, once they add up.
bool deserves_whole(Node& node, const Window& window);

/// Before something comes to rely on a window's values, forbids writes through the user's pointers.
void guard_host_copy(Node& node, const Window& window);

/// Allows the user's pointers as much as is safe.
void adjust_protection(Storage& storage);

/// Whether a loose node can reach a device only by way of its shadow.
bool needs_shadow(const Storage& storage, const Device& device);

/// A node that never changes, and has the present values in a window of a pinned node. Null if a copy of the window
/// alone is cheaper.
std::shared_ptr<Node> shadow_of(Node& node, const Window& window);

/// The memory of a value if the user can have pointers into it, and otherwise an empty view. It takes the lock.
View users_memory(const Value& value);

}  // namespace eigenlift::detail
