#include "src/graph/writes.hpp"

#include <utility>

#include "eigenlift/core/errors.hpp"
#include "src/graph/excerpts.hpp"
#include "src/graph/host_copy.hpp"
#include "src/graph/sides.hpp"

namespace eigenlift::detail {
namespace {

/// Whether a device's write to a window is passed on to the host copy at once, where it might instead make it stale.
bool goes_through(Node& node, const Window& window) {
  const Storage& storage = *node.storage;
  if (node.access == Access::mapped) return true;
  if (!storage.host_copy || !storage.is_on_host() || storage.host_copy->unseen) return false;
  return storage.host_copy->pinned || !deserves_whole(node, window);
}

}  // namespace

Write::Write(Value destination, Device& device, bool reads_old) : destination_(std::move(destination)) {
  std::unique_lock lock(node_.mutex);
  // Any excerpt may be keeping the pages protected.
  const bool protects =
      storage_.host_copy && storage_.host_copy->writable && (storage_.is_on_host() || device.is_host_side);
  clear_for_write(node_, protects ? Window{node_.rows, node_.cols} : destination_.window, lock);
  target_ = device.is_host_side ? start_on_host(device) : start_on_device(device, reads_old);
  if (storage_.host_copy && spans_meet(target_, storage_.host_copy->memory)) note_visit(*storage_.host_copy);
  storage_.blank = storage_.counted = false;
  if (!reads_old && covers(destination_.window, node_)) storage_.regret = 0;
}

Array Write::start_on_host(Device& side) {
  bring_to_host(node_);
  // Small writes follow to the device until they have taken as long as one upload of it all would.
  const auto time = [&](Index size) { return transfer_time(node_.type, size, false); };
  storage_.upkeep += time(destination_.rows() * destination_.cols());
  if (storage_.upkeep >= time(node_.size()) || (storage_.host_copy && storage_.host_copy->writable))
    drop_device_copy(storage_);
  adjust_protection(storage_);
  return aliased(part_of(storage_.on_host), side);
}

Array Write::start_on_device(Device& device, bool reads_old) {
  if (node_.access == Access::borrowed && !storage_.on_device.is_on(device)) {
    storage_.on_device.device().synchronize();
    storage_.on_device.buffer = std::make_shared<Buffer>(device);
  }
  if (is_pinned(storage_) && !storage_.is_on_host()) bring_to_host(node_);
  close_gates(storage_);
  if (!goes_through(node_, destination_.window)) {
    bring_to_device(node_, device);
    HostCopy* const copy = storage_.host_copy.get();
    if (copy != nullptr) {
      copy->unseen = storage_.is_aliased();
      copy->visitor = Gates::nobody;
    }
    if (copy == nullptr || !copy->unseen) storage_.on_host = {};
    adjust_protection(storage_);
    return part_of(storage_.on_device);
  }

  goes_through_ = true;
  if (!storage_.on_device.is_on(device)) storage_.on_device = {};
  adjust_protection(storage_);
  if (storage_.is_on_device()) return part_of(storage_.on_device);
  const Array old = part_of(storage_.on_host);
  if (reads_old) return transferred(old, device);
  if (share_memory(old.device(), device)) return aliased(old, device);
  return allocate(device, old.type, old.rows, old.cols, "the values to assign");
}

void Write::finish() {
  const std::lock_guard lock(node_.mutex);
  const auto is_target = [&](const Array& whole) { return part_of(whole).data == target_.data; };
  if (storage_.is_on_host() && (goes_through_ || !is_target(storage_.on_host))) {
    storage_.host_copy ? write_host_copy(node_, destination_.window, target_)
                       : transfer(target_, part_of(storage_.on_host));
  }
  goes_through_ = false;
  if (!storage_.is_on_device() || (is_target(storage_.on_device) && !target_.device().is_host_side)) return;
  try {
    transfer(target_, part_of(storage_.on_device));
  } catch (const Error&) {
    if (!storage_.is_on_host()) throw;
    storage_.on_device = {};  // The write has succeeded on the host.
  }
}

Write::~Write() {
  if (!goes_through_) return;
  const std::lock_guard lock(node_.mutex);
  if (storage_.is_on_host()) storage_.on_device = {};  // The host copy still has the old values.
}

bool is_ready_for(Node& node, const Device& device) {
  const std::lock_guard lock(node.mutex);
  const Storage& storage = *node.storage;
  if (!storage.excerpts.empty()) return false;
  if (device.is_host_side) return storage.is_on_host();
  return storage.on_device.is_on(device) ||
         (storage.host_copy && storage.is_on_host() && share_memory(storage.on_host.device(), device));
}

void overwrite(Node& node, const Array& values) {
  std::unique_lock lock(node.mutex);
  Storage& storage = *node.storage;
  HostCopy& copy = *storage.host_copy;
  Device& device = values.device();
  const bool apart = device.address_space != Device::host;
  const bool unseen = !apart && !copy.pinned && !device.is_host_side;
  const Window whole{node.rows, node.cols};
  clear_for_write(node, whole, lock, apart && !copy.pinned ? Inherits::device_memory : Inherits::nothing);
  close_gates(storage);
  if (apart && !copy.pinned) {
    storage.on_device = values;
    storage.on_host = {};
  } else {
    write_host_copy(node, whole, unseen ? aliased(values, copy.memory.device()) : values);
    storage.on_host = copy.memory;
    storage.on_device = device.is_host_side || (copy.pinned && copy.writable) ? Array()
                        : apart                                               ? values
                                                                              : aliased(copy.memory, device);
  }
  copy.unseen = unseen;
  copy.visitor = Gates::nobody;
  storage.blank = storage.counted = false;
  storage.regret = 0;
  node.access = Access::ours;
  adjust_protection(storage);
}

void mark_blank(Node& node) {
  const std::lock_guard lock(node.mutex);
  Storage& storage = *node.storage;
  if (node.access != Access::ours) return;
  if (storage.host_copy && storage.is_on_host()) {
    storage.host_copy->unseen = false;
  } else {
    storage.blank = true;
  }
}

Array lend_to_device(Node& node, Device& device, bool for_writing) {
  std::unique_lock lock(node.mutex);
  Storage& storage = *node.storage;
  // A pinned copy cannot be protected, so it has to be set aside until the matrix is next used.
  const bool takes_over = for_writing || (is_pinned(storage) && storage.host_copy->writable);
  if (takes_over) clear_for_write(node, {node.rows, node.cols}, lock);
  close_gates(storage);
  if (!storage.is_on_device() || storage.on_device.device().address_space != device.address_space)
    bring_to_device(node, device);
  if (!storage.on_device.contiguous()) storage.on_device = duplicate(storage.on_device);
  if (takes_over) {
    if (!storage.host_copy || !storage.is_aliased()) storage.on_host = {};
    storage.blank = storage.counted = false;
    node.access = Access::exposed;
  }
  adjust_protection(storage);
  return storage.on_device;
}

}  // namespace eigenlift::detail
