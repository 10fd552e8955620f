#include "src/graph/host_copy.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "eigenlift/core/errors.hpp"
#include "src/graph/excerpts.hpp"
#include "src/graph/sides.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/fork.hpp"

namespace eigenlift::detail {
namespace {

/// The host copies whose pages can be protected, by their ends.
struct PagedCopies {
  static PagedCopies& all() {
    static auto* const copies = new PagedCopies();  // A global matrix may outlive any static object.
    return *copies;
  }
  static std::uintptr_t end_of(const View& memory) {
    return reinterpret_cast<std::uintptr_t>(memory.data) + memory.bytes();
  }

  struct Entry {
    std::uintptr_t start;
    std::weak_ptr<Node> node;
  };
  Mutex mutex;
  std::map<std::uintptr_t, Entry> entries;
  std::atomic<std::size_t> count = 0;  ///< So that most programs take no lock.
};

void list_pages(const View& memory, const std::shared_ptr<Node>& node) {
  PagedCopies& copies = PagedCopies::all();
  const std::lock_guard lock(copies.mutex);
  copies.entries[PagedCopies::end_of(memory)] = {reinterpret_cast<std::uintptr_t>(memory.data), node};
  copies.count = copies.entries.size();
}

void unlist_pages(const View& memory) {
  PagedCopies& copies = PagedCopies::all();
  const std::lock_guard lock(copies.mutex);
  copies.entries.erase(PagedCopies::end_of(memory));
  copies.count = copies.entries.size();
}

std::shared_ptr<Node> owner_of_page(std::uintptr_t address) {
  PagedCopies& copies = PagedCopies::all();
  if (copies.count == 0) return nullptr;
  const std::lock_guard lock(copies.mutex);
  const auto next = copies.entries.upper_bound(address);
  return next != copies.entries.end() && next->second.start <= address ? next->second.node.lock() : nullptr;
}

void set_protection(HostCopy& copy, Protection protection) {
  if (copy.pinned || copy.protection == protection) return;
  protect(copy.memory.data, copy.memory.bytes(), protection);
  copy.protection = protection;
}

/// Lets the library write to a host copy.
template <class Write>
void unprotected(Storage& storage, const Write& write) {
  set_protection(*storage.host_copy, Protection::read_write);
  try {
    write(storage.host_copy->memory);
  } catch (...) {
    adjust_protection(storage);
    throw;
  }
  adjust_protection(storage);
}

Array allocate_on_host(const Node& node, bool by_rows) {
  Array memory = allocate(current_context().host_side(), node.type, node.rows, node.cols, "a matrix's host copy");
  if (by_rows && node.rows > 1 && node.cols > 1) {
    memory.row_stride = node.cols;
    memory.col_stride = 1;
  }
  return memory;
}

/// Throws HostFallback before anything has changed.
void count_any_fallback(Node& node, const Pointer& wanted) {
  if (!needs_download(*node.storage)) return;
  count_host_fallback(wanted.operation, node.rows, node.cols);
  node.storage->counted = true;
}

/// What a node that is about to be read through `memory` keeps of its copy on a device.
Array device_copy_beside(const Array& memory, const Array& on_device, bool shared) {
  if (share_memory(memory.device(), on_device.device())) return aliased(memory, on_device.device());
  try {
    return shared ? duplicate(on_device) : on_device;
  } catch (const OutOfMemory&) {
    return {};
  }
}

}  // namespace

HostCopy::~HostCopy() {
  if (memory.bytes() > most_unpaged_bytes) unlist_pages(memory);
  try {
    set_protection(*this, Protection::read_write);
  } catch (const std::exception&) {
    new std::shared_ptr<Buffer>(memory.buffer);  // Keeps the pages from the pool.
  }
}

std::shared_ptr<Node> attach_host_copy(const std::shared_ptr<Node>& node, bool shared, Gates& gates, bool by_rows,
                                       const Pointer& wanted) {
  const std::lock_guard lock(node->mutex);
  Storage& old = *node->storage;
  count_any_fallback(*node, wanted);

  // Memory that is the host's already, and this matrix's alone, becomes the host copy where it lies.
  const Array& values = old.is_on_host() ? old.on_host : old.on_device;
  Device& side = current_context().host_side();
  const bool stays = !shared && values.buffer && share_memory(values.device(), side) &&
                     values.data == values.buffer->data() &&
                     (by_rows ? values.transposed() : View(values)).contiguous();
  const Array memory = stays ? aliased(values, side) : allocate_on_host(*node, by_rows);
  if (!old.blank) {
    transfer(values, memory);
  } else if (!stays) {
    fill(side, memory, {});
  }

  const bool keeps_device_copy = old.is_on_device() && !(shared && wanted.writes);
  Array on_device = keeps_device_copy ? device_copy_beside(memory, old.on_device, shared) : Array();
  auto copy = std::make_unique<HostCopy>(memory, gates);
  copy->pinned = memory.bytes() <= most_unpaged_bytes;
  std::shared_ptr<Node> owner = shared ? make_node(Op::stored, node->type, node->rows, node->cols).node : node;
  if (!copy->pinned) list_pages(memory, owner);
  Storage& storage = *owner->storage;
  storage.blank = old.blank;
  storage.counted = old.counted;
  storage.on_host = memory;
  storage.on_device = std::move(on_device);
  storage.host_copy = std::move(copy);
  owner->access = Access::ours;
  owner->shareable = false;
  move_gates(storage, &gates);
  return owner;
}

void note_visit(HostCopy& copy) {
  const std::uintptr_t me = Gates::this_thread();
  copy.visitor = copy.visitor == Gates::nobody || copy.visitor == me ? me : Gates::everybody;
}

void open_host_copy(Node& node, const Pointer& wanted) {
  std::unique_lock lock(node.mutex);
  Storage& storage = *node.storage;
  HostCopy& copy = *storage.host_copy;
  count_any_fallback(node, wanted);
  // Once it is pinned, nothing stops the writable pointers that were taken before.
  const bool loosens = wanted.writes || (wanted.pins && !copy.pinned && copy.writable);
  if (loosens) clear_for_write(node, {node.rows, node.cols}, lock);
  bring_to_host(node);
  if (loosens) {
    drop_device_copy(storage);
    copy.writable = true;
    storage.blank = false;
    node.access = Access::ours;
  }
  adjust_protection(storage);
  copy.pinned = copy.pinned || wanted.pins;
  copy.spent = 0;

  note_visit(copy);
  Gates& gates = *copy.gates;
  Gates::write(gates.pinned, copy.pinned);
  Gates::write(gates.readers, copy.visitor);
  if (wanted.writes) Gates::write(gates.writers, copy.visitor);
}

void pin_any_host_copy(const void* address, const Pointer& wanted) {
  const std::shared_ptr<Node> node = owner_of_page(reinterpret_cast<std::uintptr_t>(address));
  if (!node) return;
  const OperationScope scope(wanted.operation, current_context().host_side());
  open_host_copy(*node, wanted);
}

void detach_host_copy(Node& node) {
  Storage& storage = *node.storage;
  if (!storage.host_copy) return;
  if (storage.is_on_host() && !storage.on_host.contiguous()) {
    const Array by_columns = duplicate(storage.on_host);
    if (storage.is_aliased()) storage.on_device = aliased(by_columns, storage.on_device.device());
    storage.on_host = by_columns;
  }
  if (storage.host_copy->unseen && storage.is_on_device()) storage.on_host = {};
  close_gates(storage);
  if (Gates* const gates = storage.host_copy->gates) Gates::write(gates->pinned, false);
  storage.host_copy.reset();
  node.shareable = true;
}

void move_gates(Storage& storage, Gates* gates) {
  if (!storage.host_copy) return;
  close_gates(storage);
  storage.host_copy->gates = gates;
  if (gates != nullptr) Gates::write(gates->data, storage.host_copy->memory.data);
}

void close_write_gate(Storage& storage) {
  if (storage.host_copy && storage.host_copy->gates != nullptr)
    Gates::write(storage.host_copy->gates->writers, Gates::nobody);
}

void close_gates(Storage& storage) {
  close_write_gate(storage);
  if (storage.host_copy && storage.host_copy->gates != nullptr)
    Gates::write(storage.host_copy->gates->readers, Gates::nobody);
}

void refresh_host_copy(Node& node) {
  Storage& storage = *node.storage;
  unprotected(storage, [&](const Array& memory) {
    storage.blank ? fill(memory.device(), memory, {}) : transfer(storage.on_device, memory);
    storage.on_host = memory;
    const HostCopy& copy = *storage.host_copy;
    if (!copy.pinned || !copy.writable) return;
    // It is loose again, after the user's own device code has had it.
    storage.on_device = {};
    storage.blank = false;
    node.access = Access::ours;
  });
}

void write_host_copy(Node& node, const Window& window, const Array& values) {
  const Array arrived = transferred(values, current_context().host_side());
  unprotected(*node.storage, [&](const Array& memory) { transfer(arrived, memory.showing(windowed(memory, window))); });
}

bool may_protect(const Node& node, const Window& window) {
  const std::uintptr_t visitor = node.storage->host_copy->visitor;
  return covers(window, node) || visitor == Gates::nobody || visitor == Gates::this_thread();
}

bool deserves_whole(Node& node, const Window& window) {
  const Index size = distinct_size(window);
  return may_protect(node, window) &&
         (2 * size > node.size() || (node.storage->host_copy->spent += size) > node.size());
}

void guard_host_copy(Node& node, const Window& window) {
  Storage& storage = *node.storage;
  if (!storage.host_copy) return;
  if (storage.is_loose()) set_protection(*storage.host_copy, Protection::read);
  if (!covers(window, node) || storage.host_copy->visitor != Gates::everybody) return;
  // Nobody may write while all of it is read, so the threads that have been here are done.
  close_gates(storage);
  storage.host_copy->visitor = Gates::nobody;
}

void adjust_protection(Storage& storage) {
  if (!storage.host_copy) return;
  HostCopy& copy = *storage.host_copy;
  const auto is_guarded = [](const Node* excerpt) { return excerpt->excerpt == Excerpt::guarded; };
  const auto is_relied_on = [&] {
    return (storage.is_on_device() && !storage.is_aliased()) ||
           std::any_of(storage.excerpts.begin(), storage.excerpts.end(), is_guarded);
  };
  if (!storage.is_on_host()) close_gates(storage);
  set_protection(copy, !storage.is_on_host()             ? Protection::none
                       : copy.writable && is_relied_on() ? Protection::read
                                                         : Protection::read_write);
}

bool needs_shadow(const Storage& storage, const Device& device) {
  // The CPU back end needs none, but counts as a GPU does where that costs little.
  return storage.host_copy->pinned &&
         (!share_memory(storage.on_host.device(), device) || storage.on_host.bytes() <= most_unpaged_bytes);
}

std::shared_ptr<Node> shadow_of(Node& node, const Window& window) {
  HostCopy& copy = *node.storage->host_copy;
  if (copy.shadow && equal_on_host(windowed(copy.memory, window), windowed(copy.shadow->storage->on_host, window)))
    return copy.shadow;
  if (!deserves_whole(node, window)) return nullptr;
  copy.shadow.reset();
  const Array values = allocate_on_host(node, !copy.memory.contiguous());
  transfer(copy.memory, values);
  copy.shadow = adopt(values).node;
  copy.shadow->shareable = false;  // It must keep its place on the host.
  copy.spent = 0;
  return copy.shadow;
}

View users_memory(const Value& value) {
  if (value.node->op != Op::stored || value.rows() == 0 || value.cols() == 0) return {};
  const Stored stored(value);
  const Storage& storage = stored.storage();
  if (storage.host_copy) return stored.view(storage.host_copy->memory);
  if (stored.node().access == Access::ours) return {};
  return stored.view(storage.is_on_host() ? storage.on_host : storage.on_device);
}

}  // namespace eigenlift::detail
