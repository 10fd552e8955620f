// Single coefficients and pointers, where the inline functions of a Place cannot serve them.
#include <exception>
#include <utility>

#include "src/api/place.hpp"
#include "src/graph/host_copy.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

thread_local std::exception_ptr failure_to_open;

std::shared_ptr<Node> node_with_host_copy(Slot& slot, const Pointer& wanted) {
  const std::lock_guard lock(slot.mutex);
  if (slot.has_host_copy()) return slot.node;
  std::shared_ptr<Node> node = attach_host_copy(slot.node, slot.is_shared(), slot, slot.by_rows, wanted);
  if (node != slot.node) slot.reset(node);
  return node;
}

}  // namespace

void* Place::try_open(const char* operation, bool writes, bool pins) const noexcept try {
  const Pointer wanted{operation, writes, pins};
  Slot* const slot = slot_of(*this);
  if (slot == nullptr || (conjugated_ && is_complex_type(type_) && pins))
    throw ArgumentError(message(operation, ": this ", shape(window_),
                                " object is an expression or a view of your own device memory, and has no coefficients "
                                "on the host to point to; assign it to a GpuMatrix first"));
  const OperationScope scope(operation, current_context().host_side());
  open_host_copy(*node_with_host_copy(*slot, wanted), wanted);
  return Gates::read(slot->data);
} catch (...) {
  failure_to_open = std::current_exception();
  return nullptr;
}

void Place::throw_failure_to_open() { std::rethrow_exception(std::exchange(failure_to_open, nullptr)); }

View Place::host_layout() const {
  if (mapped_) return {nullptr, type_, window_.rows, window_.cols, window_.down.row, window_.right.row};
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
  const bool alone = is_users(shown) || (!few && reads_distances(value));
  if (alone) return mirror(value.through({1, 1, {row, col}}), coefficient_access);
  const HostArray all = mirror(value, coefficient_access);
  return {all.view.block(row, col, 1, 1), all.owner};
}

}  // namespace eigenlift::detail
