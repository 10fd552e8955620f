// Reading and writing through views, with copy-on-write.
#include <atomic>
#include <utility>

#include "src/graph/node.hpp"

namespace eigenlift::detail {
namespace {

/// Whether `value` may read memory that a write to `target` changes. Two of the user's pointers may overlap.
bool overlaps(const Value& value, const Node& target) {
  const Node* node = value.node.get();
  if (node == nullptr) return false;
  return node == &target || (node->access != Access::ours && target.access != Access::ours) ||
         overlaps(node->left, target) || overlaps(node->right, target);
}

/// Where to write to a node. Memory that the user has a pointer to does not move.
Device& device_for(const Node& node) {
  Device& current = current_device();
  if (node.access == Access::ours) return current;
  Device& home = node.storage.device();
  return node.access == Access::borrowed && home.address_space == current.address_space ? current : home;
}

/// Returns whether there is anything to write.
bool check_write(const Window& window, const Operand& source) {
  if (source.rows != window.rows || source.cols != window.cols)
    throw_cannot_assign(source.rows, source.cols, window.rows, window.cols);
  return window.rows > 0 && window.cols > 0;
}

}  // namespace

Place::Place(Value value)
    : slot_(std::make_shared<std::shared_ptr<Node>>(std::move(value.node))),
      type_((*slot_)->type),
      window_(value.window),
      conjugated_(value.conjugated) {}

Place Place::showing(const Window& window) const {
  Place view = *this;
  view.window_ = window;
  return view;
}

Place Place::conjugate() const {
  Place view = *this;
  view.conjugated_ = !conjugated_;
  return view;
}

Value Place::read() const {
  return slot_ ? Value{*slot_, window_, conjugated_} : make_node(Op::stored, type_, window_.rows, window_.cols);
}

Value Place::snapshot() const {
  Value value = read();
  return value.node->access == Access::ours ? value : copy_of(current_device(), value);
}

void Place::write(Operand source) const {
  if (!check_write(window_, source)) return;
  const Array target = writable(*this, {&source});
  evaluate(target.device(), source, target);
}

void Place::update(Op op, Operand source) const {
  if (check_write(window_, source)) evaluate_in_place(op, writable(*this, {&source}), source);
}

void Place::replace(Value stored) {
  if (slot_ && stored.rows() == window_.rows && stored.cols() == window_.cols) {
    *slot_ = std::move(stored.node);
  } else {
    *this = Place(std::move(stored));
  }
}

Array writable(const Place& place, std::initializer_list<Operand*> sources) {
  std::shared_ptr<Node>& node = place.node();
  Device& device = device_for(*node);
  // Computing a source first makes aliasing right, and lets go of the destination.
  for (Operand* source : sources) {
    if (!source->value) source->host();  // A host expression may read the mirror.
    if (source->value && overlaps(*source->value, *node)) source->value = copy_of(device, *source->value);
  }
  if (node.use_count() > 1 && node->access != Access::borrowed)
    node = copy_of(device, {node, {node->rows, node->cols}}).node;
  std::atomic_thread_fence(std::memory_order_acquire);  // Orders us after the reads of a snapshot that just died.
  node->mirror = {};
  return resident(device, place.read());
}

}  // namespace eigenlift::detail
