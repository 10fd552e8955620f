// Writing through a place, with copy-on-write.
#include <algorithm>
#include <set>
#include <utility>

#include "src/api/place.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/placement.hpp"
#include "src/eval/small.hpp"
#include "src/graph/host_copy.hpp"
#include "src/graph/writes.hpp"

namespace eigenlift::detail {
namespace {

/// Whether `value` may read memory that a write to `target` changes. Two of the user's pointers may overlap.
bool overlaps(const Value& value, const std::shared_ptr<Node>& target, std::set<const Node*>& stages) {
  Node* node = value.node.get();
  if (node == nullptr) return false;
  // The paths to a stage can double with each few steps of a formula.
  if (node->op == Op::stage && !stages.insert(node->operands[0].node.get()).second) return false;
  if (node == target.get()) return true;
  if (node->access == Access::mapped || target->access == Access::mapped) {
    if (node->op == Op::stored)
      return spans_meet(users_memory(value), users_memory({target, {target->rows, target->cols}}));
  } else if (node->access != Access::ours && target->access != Access::ours) {
    return true;
  }
  std::unique_lock lock(node->mutex, std::defer_lock);
  if (node->op == Op::product) lock.lock();
  return std::any_of(std::begin(node->operands), std::end(node->operands),
                     [&](const Value& operand) { return overlaps(operand, target, stages); });
}

bool overlaps(const Value& value, const std::shared_ptr<Node>& target) {
  std::set<const Node*> stages;
  return overlaps(value, target, stages);
}

/// Where to write to a node. Memory that the user has a pointer to does not move.
Device& device_for(Node& node) {
  Device& current = current_device();
  const std::lock_guard lock(node.mutex);
  if (node.access == Access::ours || node.access == Access::mapped) return current;
  Device& home = node.storage->on_device.device();
  const bool reaches = home.address_space == current.address_space && !current.is_host_side;
  return node.access == Access::borrowed && reaches ? current : home;
}

/// Returns whether there is anything to write.
bool check_write(const Window& window, const Operand& source) {
  if (source.rows != window.rows || source.cols != window.cols)
    throw_cannot_assign(source.rows, source.cols, window.rows, window.cols);
  return window.rows > 0 && window.cols > 0;
}

/// The node to write to, or null if that takes a copy.
std::shared_ptr<Node> unshared_node(Slot& slot) {
  const std::lock_guard lock(slot.mutex);
  return slot.is_shared() ? nullptr : slot.lend();
}

bool writes_small(const Place& place, Op op, const Operand& source) {
  Slot* const slot = slot_of(place);
  if (!place.is_addressable() || !is_small(source)) return false;
  if (slot == nullptr) return small_write(*place.read().node, {source.rows, source.cols}, op, source);
  const std::shared_ptr<Node> node = unshared_node(*slot);
  return node && small_write(*node, place.window(), op, source);
}

/// Whether a write covers a matrix and is best made to new memory, since the old is still wanted or is elsewhere.
bool starts_afresh(const Place& place, const Device& device, bool reads_old) {
  Slot* const slot = slot_of(place);
  if (slot == nullptr) return false;
  const std::lock_guard lock(slot->mutex);
  Node& node = *slot->node;
  if (node.access != Access::ours || !shows_all(place.window(), node)) return false;
  return slot->is_shared() || (!reads_old && !is_ready_for(node, device));
}

void renew(const Place& place, Device& device, const Operand& source) {
  Slot& slot = *slot_of(place);
  if (slot.has_host_copy()) return overwrite(*slot.node, computed(device, source));
  const Value stored = store(source);
  const std::lock_guard lock(slot.mutex);
  slot.reset(stored.node);
}

}  // namespace

void detach_from(const Place& destination, std::initializer_list<Operand*> sources) {
  for (Operand* source : sources) {
    if (source->compact) source->value = source->compact();
    if (source->value) continue;
    const HostArray host = source->host();  // A host expression may read the destination.
    if (spans_meet(host.view, users_memory(destination.read()))) source->value = store(*source);
  }
}

void write_in_place(const Place& place, std::initializer_list<Operand*> sources, bool reads_old,
                    const std::function<void(const Array&)>& write) {
  Value destination = place.read();
  Device& device = device_for(*destination.node);
  // Computing a source first makes aliasing right, and lets go of the destination.
  for (Operand* source : sources) {
    if (source->value && overlaps(*source->value, destination.node)) source->value = settled(*source->value);
    if (source->value && overlaps(*source->value, destination.node)) source->value = copy_of(device, *source->value);
  }
  if (Slot* const slot = slot_of(place)) {
    destination.node.reset();
    const std::lock_guard lock(slot->mutex);
    slot->make_exclusive(device);
    destination.node = slot->lend();
  }
  Write writing(std::move(destination), device, reads_old);
  write(writing.target());
  writing.finish();
}

void Place::write(Operand source) const {
  if (!check_write(window_, source)) return;
  const bool clears = is_zero(source) && slot_of(*this) != nullptr && covers(window_, *read().node);
  if (!writes_small(*this, Op::stored, source)) {
    detach_from(*this, {&source});
    const Operation operation("assignment", [&](Work& work) {
      work.read(source);
      work.write(read(), false);
      if (!mapped_ && covers(window_, *read().node)) work.keep(source);
    });
    if (starts_afresh(*this, operation.device(), false)) {
      renew(*this, operation.device(), source);
    } else {
      write_in_place(*this, {&source}, false, [&](const Array& target) { evaluate(target.device(), source, target); });
    }
  }
  if (clears) mark_blank(*read().node);
}

void Place::write_parts(Op part, Operand source) const {
  if (!check_write(window_, source)) return;
  detach_from(*this, {&source});
  const Operation operation("assignment", [&](Work& work) {
    work.read(source);
    work.write(read(), true);
  });
  write_in_place(*this, {&source}, true, [&](const Array& target) {
    void* const first = static_cast<std::byte*>(target.data) + (part == Op::imag ? size_of(source.type) : 0);
    evaluate(target.device(), source,
             {first, source.type, target.rows, target.cols, 2 * target.row_stride, 2 * target.col_stride});
  });
}

void Place::update(Op op, Operand source) const {
  if (!check_write(window_, source) || writes_small(*this, op, source)) return;
  detach_from(*this, {&source});
  const Operation operation("compound assignment", [&](Work& work) {
    work.read(source);
    work.write(read(), true);
  });
  Device& device = operation.device();
  if (starts_afresh(*this, device, true))
    return renew(*this, device, operand_of(make_step(op, type_, read(), value_of(device, source))));
  write_in_place(*this, {&source}, true, [&](const Array& target) { evaluate_in_place(op, target, source); });
}

void Place::assign(Operand source) {
  const Window shape{source.rows, source.cols};
  const bool fits = source.rows > 0 && source.cols > 0 && anchors(window_) && anchors(shape);
  if (fits && (keeps_pointers_for(shape) || (slot_of(*this)->node->access == Access::ours && !is_shareable(source)))) {
    write(std::move(source));
  } else {
    replace(store(source));
  }
}

}  // namespace eigenlift::detail
