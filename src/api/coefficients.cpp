// Single coefficients and pointers, where the inline functions of a Place cannot serve them.
#include "src/api/place.hpp"
#include "src/graph/host_copy.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

std::shared_ptr<Node> node_with_host_copy(Slot& slot, const Pointer& wanted) {
  const std::lock_guard lock(slot.mutex);
  if (slot.has_host_copy()) return slot.node;
  std::shared_ptr<Node> node = attach_host_copy(slot.node, slot.is_shared(), slot, slot.by_rows, wanted);
  if (node != slot.node) slot.reset(node);
  return node;
}

}  // namespace

void Place::open(const Pointer& wanted) const {
  Slot* const slot = slot_of(*this);
  if (slot == nullptr || (conjugated_ && is_complex_type(type_) && wanted.pins))
    throw ArgumentError(message(wanted.operation, ": this ", shape(window_),
                                " object is an expression or a view of your own device memory, and has no coefficients "
                                "on the host to point to; assign it to a GpuMatrix first"));
  const OperationScope operation(wanted.operation, current_context().host_side());
  open_host_copy(*node_with_host_copy(*slot, wanted), wanted);
}

View Place::host_layout() const {
  const Slot* const slot = slot_of(*this);
  const Index rows = slot != nullptr ? slot->rows : window_.rows;
  const Index cols = slot != nullptr ? slot->cols : window_.cols;
  const bool by_rows = slot != nullptr ? slot->by_rows : by_rows_;
  const View whole{nullptr, type_, rows, cols, by_rows ? cols : 1, by_rows ? 1 : rows};
  return slot != nullptr ? windowed(whole, window_, conjugated_) : whole;
}

void Place::release_host() const {
  Slot* const slot = slot_of(*this);
  if (slot == nullptr) return;
  const std::lock_guard lock(slot->mutex);
  const std::lock_guard node_lock(slot->node->mutex);
  detach_host_copy(*slot->node);
}

HostArray Place::coefficient(Index row, Index col) const {
  // A loop over the coefficients costs one download. Of distances that holds only if they are few, and all in view.
  const Value value = read();
  const Node& shown = *value.node;
  const bool few = covers(window_, shown) && window_.rows * window_.cols <= few_coefficients;
  const bool alone = shown.access == Access::borrowed || (shown.lazy && !few);
  if (alone) return mirror(value.through({1, 1, {row, col}}), Pointer::coefficient);
  const HostArray all = mirror(value, Pointer::coefficient);
  return {all.view.block(row, col, 1, 1), all.owner};
}

}  // namespace eigenlift::detail
