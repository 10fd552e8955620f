// Where the coefficients of a stored node are: on a device, on the host side, or on both.
// doc/internals/placement.md describes the states.
#pragma once

#include <thread>
#include <vector>

#include "eigenlift/core/graph.hpp"
#include "src/runtime/array.hpp"
#include "src/runtime/host_memory.hpp"

namespace eigenlift::detail {

/// The memory into which the user holds pointers. It stays at one address for as long as its matrix has its shape.
struct HostCopy {
  HostCopy(Array array, Gates& matrix_gates) : memory(std::move(array)), gates(&matrix_gates) {}
  HostCopy(const HostCopy&) = delete;
  HostCopy& operator=(const HostCopy&) = delete;
  ~HostCopy();

  const Array memory;
  Gates* gates;  ///< Null once the matrix is gone.
  Protection protection = Protection::read_write;

  bool pinned = false;    ///< It must always be current, and is never protected.
  bool writable = false;  ///< Some of the pointers are not const.
  bool unseen = false;    ///< The CPU back end has written it in place, so a GPU would now have to download.

  std::uintptr_t visitor = Gates::nobody;  ///< Who has taken pointers or written since the last use of it all.
  Index spent = 0;  ///< The coefficients that have travelled in parts since a pointer was last taken.

  /// Of a pinned copy that is writable: a node with the values that it had at its last use.
  std::shared_ptr<Node> shadow;
};

/// A read through an excerpt that has not finished. A write to its window waits for it.
struct Reading {
  std::weak_ptr<void> token;
  std::thread::id thread;
  Window window;
};

/// The node's mutex guards all of it.
struct Storage {
  Array& side_of(const Device& device) { return device.is_host_side ? on_host : on_device; }
  bool is_on_host() const { return on_host.buffer != nullptr; }
  bool is_on_device() const { return on_device.buffer != nullptr; }

  /// The CPU back end shares its memory with the host side.
  bool is_aliased() const { return is_on_host() && is_on_device() && on_host.data == on_device.data; }

  /// Whether a pointer of the user's could change the coefficients at any moment.
  bool is_loose() const {
    return host_copy && host_copy->writable && host_copy->protection == Protection::read_write && is_on_host();
  }

  // Each has the present values, or no buffer. An excerpt has neither, and a blank node needs neither.
  Array on_host;
  Array on_device;
  bool blank = false;    ///< All zeros, which either side can make without a transfer.
  bool counted = false;  ///< These values have been counted as a host fallback.
  std::unique_ptr<HostCopy> host_copy;

  // See `price_of_moving`.
  double regret = 0;       ///< The nanoseconds that work has lost because the node was missing on a side.
  double patience = 0.25;  ///< The share of an upload's time that must be lost first.
  double upkeep = 0;       ///< The nanoseconds spent on keeping `on_device` current since it was last read.

  std::vector<Node*> excerpts;
  std::vector<Reading> readings;

  // Of an excerpt. They change only under the source's mutex, and `source` under this node's too.
  Value source;
  std::optional<std::size_t> position;  ///< Among the source's excerpts.
};

}  // namespace eigenlift::detail
