#include "src/graph/sides.hpp"

#include <omp.h>

#include <algorithm>
#include <utility>

#include "src/graph/excerpts.hpp"
#include "src/graph/host_copy.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/context.hpp"

namespace eigenlift::detail {
namespace {

Array zeros(Device& device, const Node& node) {
  Array array = allocate(device, node.type, node.rows, node.cols, "a matrix");
  fill(device, array, {});
  return array;
}

/// Whether a window is better moved alone than with its node. The node then has to answer for the time.
bool moves_alone(const Stored& stored, bool to_host) {
  Node& node = stored.node();
  if (!current_context().automatic || stored.storage().blank) return false;
  const double time = transfer_time(node.type, stored.window().rows * stored.window().cols, to_host);
  if (time >= price_of_moving(node, to_host)) return false;
  stored.storage().regret += time;
  return true;
}

Array on_host_side(Device& side, const Stored& stored) {
  Storage& storage = stored.storage();
  if (!storage.is_on_host()) {
    if (stored.node().access == Access::borrowed || (!is_pinned(storage) && moves_alone(stored, true)))
      return transferred(stored.part(storage.on_device), side);
    bring_to_host(stored.node());
  }
  return aliased(stored.part(storage.on_host), side);
}

Array on_device_side(Device& device, const Stored& stored) {
  Node& node = stored.node();
  Storage& storage = stored.storage();
  if (node.access == Access::mapped) return transferred(stored.part(storage.on_host), device);
  if (is_pinned(storage) && !storage.is_on_host()) bring_to_host(node);
  close_write_gate(storage);
  storage.upkeep = 0;
  Array& present = storage.on_device;
  if (present.is_on(device)) return stored.part(present);

  if (node.access == Access::borrowed && present.device().address_space == device.address_space) {
    present.device().synchronize();
    present.buffer = std::make_shared<Buffer>(device);
    return stored.part(present);
  }
  if (node.access != Access::ours) return copy_across(stored.part(present), device);  // The user has a pointer to it.

  bool alone = false;
  if (!storage.is_loose()) {
    alone = storage.is_on_host() && moves_alone(stored, false);
  } else if (needs_shadow(storage, device)) {
    if (const auto shadow = shadow_of(node, stored.window())) return stored_on(device, stored.showing(shadow));
    alone = true;
  } else {
    alone = !deserves_whole(node, stored.window());
  }
  if (alone) return transferred(stored.part(storage.on_host), device);
  guard_host_copy(node, stored.window());
  bring_to_device(node, device);
  return stored.part(present);
}

}  // namespace

Value make_blank(ScalarType type, Index rows, Index cols) {
  Value value = make_node(Op::stored, type, rows, cols);
  value.node->storage->blank = true;
  return value;
}

Array duplicate(const Array& array) {
  Array result = allocate(array.device(), array.type, array.rows, array.cols, "a copy of a matrix");
  copy(array.device(), array, result);
  return result;
}

bool share_memory(const Device& a, const Device& b) {
  return a.address_space == Device::host && b.address_space == Device::host && (a.is_host_side || b.is_host_side);
}

Array aliased(const Array& array, Device& device) {
  return array.is_on(device) ? array : Array{array, std::make_shared<Buffer>(device, array.buffer)};
}

void transfer(const Array& from, const Array& to) {
  Device& origin = from.device();
  Device& target = to.device();
  Counters& counters = current_context().counters();
  const bool downloads = target.is_host_side && !origin.is_host_side;
  if (share_memory(origin, target)) {
    if (from.data != to.data) copy_on_host(from, to, omp_get_max_threads());
    if (downloads) counters.add(Count::waits);
  } else if (target.is_host_side) {
    origin.download(from, to);
  } else if (origin.is_host_side) {
    target.upload(from, to);
  } else {
    copy(target, &origin == &target ? from : copy_across(from, target), to);
  }
  if (downloads) counters.add_download(to.bytes());
  if (origin.is_host_side && !target.is_host_side) counters.add_upload(to.bytes());
}

Array transferred(const Array& array, Device& device) {
  Array result = share_memory(array.device(), device)
                     ? aliased(array, device)
                     : allocate(device, array.type, array.rows, array.cols, "a matrix from the other side");
  transfer(array, result);
  return result;
}

double transfer_time(ScalarType type, Index size, bool to_host) {
  return (to_host ? 14'000 : 7'000) +
         static_cast<double>(size) * static_cast<double>(size_of(type)) / bytes_per_nanosecond;
}

double price_of_moving(const Node& node, bool to_host) {
  const Storage& storage = *node.storage;
  const double time = transfer_time(node.type, node.size(), to_host);
  const bool hopeful = !to_host && node.size() * size_of(node.type) > most_unpaged_bytes;
  return std::clamp((hopeful ? storage.patience : 1) * time - storage.regret, 0.0, time);
}

Array stored_on(Device& device, const Value& value) {
  const Stored stored(value);
  return stored.reading(device.is_host_side ? on_host_side(device, stored) : on_device_side(device, stored));
}

void bring_to_host(Node& node) {
  Storage& storage = *node.storage;
  if (storage.is_on_host()) {
    if (!storage.host_copy || !std::exchange(storage.host_copy->unseen, false)) return;
    current_context().counters().add(Count::waits);
    current_context().counters().add_download(storage.on_host.bytes());
  } else if (storage.host_copy) {
    refresh_host_copy(node);
  } else {
    Device& side = current_context().host_side();
    storage.on_host = storage.blank ? zeros(side, node) : transferred(storage.on_device, side);
  }
  storage.regret = 0;
}

void bring_to_device(Node& node, Device& device) {
  Storage& storage = *node.storage;
  if (storage.on_device.is_on(device)) return;
  if (storage.blank && !(storage.is_on_host() && share_memory(storage.on_host.device(), device))) {
    storage.on_device = zeros(device, node);
  } else {
    storage.on_device =
        storage.is_on_host() ? transferred(storage.on_host, device) : copy_across(storage.on_device, device);
  }
  storage.regret = storage.upkeep = 0;
  adjust_protection(storage);
}

void drop_device_copy(Storage& storage) {
  constexpr double most_patience = 64;
  if (!storage.is_on_device()) return;
  storage.on_device = {};
  storage.regret = 0;
  storage.patience = std::min(2 * storage.patience, most_patience);
}

bool needs_download(const Storage& storage) {
  return !storage.blank && (!storage.is_on_host() || (storage.host_copy && storage.host_copy->unseen));
}

}  // namespace eigenlift::detail
