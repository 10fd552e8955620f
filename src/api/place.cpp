// Reading and writing through views, with copy-on-write.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/api/place.hpp"
#include "src/eval/fusion.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {

struct Slot {
  explicit Slot(std::shared_ptr<Node> first) : node(std::move(first)) {}

  std::shared_ptr<Node> node;
  std::mutex mutex;
  Block coefficients;  ///< What `Place::lasting_coefficient` refers to. Its pages cost nothing until they are used.
};

namespace {

/// Whether `value` may read memory that a write to `target` changes. Two of the user's pointers may overlap.
bool overlaps(const Value& value, const Node& target) {
  Node* node = value.node.get();
  if (node == nullptr) return false;
  if (node == &target || (node->access != Access::ours && target.access != Access::ours)) return true;
  std::unique_lock lock(node->storage_mutex, std::defer_lock);
  if (node->op == Op::product) lock.lock();
  return std::any_of(node->operands.begin(), node->operands.end(),
                     [&](const Value& operand) { return overlaps(operand, target); });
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

/// The coefficients in the excerpts that are still alive. Nobody else may hold the node.
Index excerpted(const Node& node) {
  Index size = 0;
  for (const std::weak_ptr<Node>& entry : node.excerpts) {
    if (const auto excerpt = entry.lock()) size += excerpt->rows * excerpt->cols;
  }
  return size;
}

/// Whether a write covers a matrix whose old coefficients are still wanted, and so is best made to new memory.
bool starts_afresh(const Place& place) {
  const std::shared_ptr<Node>& node = place.node();
  return node->access == Access::ours && shows_all(place.window(), *node) &&
         (node.use_count() > 1 || excerpted(*node) > 0);
}

}  // namespace

Place::Place(Value value)
    : slot_(std::make_shared<Slot>(std::move(value.node))),
      type_(slot_->node->type),
      window_(value.window),
      conjugated_(value.conjugated) {}

Place Place::anchored(Value stored) {
  Place matrix(std::move(stored));
  matrix.anchor_ = std::make_shared<Anchor>(std::move(matrix.slot_));
  return matrix;
}

/// Whether the views that share the anchor are of a matrix of this shape. After a move it is not the window's.
bool Place::anchors(const Window& shape) const {
  return anchor_ && node()->rows == shape.rows && node()->cols == shape.cols;
}

std::shared_ptr<Node>& Place::node() const { return slot()->node; }

Place Place::showing(const Window& window) const {
  Place view = *this;
  view.window_ = window;
  return view;
}

Place Place::showing_block(const Window& window) const {
  Place block(type_, 0, 0);
  block.slot_ = slot();
  block.window_ = window;
  block.conjugated_ = conjugated_;
  return block;
}

Place Place::conjugate() const {
  Place view = *this;
  view.conjugated_ = !conjugated_;
  return view;
}

Value Place::read() const {
  return slot() ? Value{node(), window_, conjugated_} : make_node(Op::stored, type_, window_.rows, window_.cols);
}

Value Place::snapshot() const {
  Value value = read();
  return value.node->access == Access::ours ? value : copy_of(current_device(), value);
}

HostArray Place::coefficient(Index row, Index col) const {
  if (row < 0 || row >= window_.rows || col < 0 || col >= window_.cols)
    throw ShapeError(message("a ", shape(window_), " matrix has no coefficient (", row, ", ", col, ")"));
  // A loop over the coefficients costs one download. Of distances that holds only if they are few, and all in view.
  const Node& shown = *node();
  const bool few = covers(window_, shown) && window_.rows * window_.cols <= few_coefficients;
  const bool alone = shown.access == Access::borrowed || (shown.lazy && !few);
  if (alone) return mirror(read().through({1, 1, {row, col}}));
  const HostArray all = mirror(read());
  return {all.view.block(row, col, 1, 1), all.owner};
}

const void* Place::lasting_coefficient(Index row, Index col) const {
  const HostArray present = coefficient(row, col);
  const auto size = static_cast<std::size_t>(size_of(type_));
  Block& coefficients = slot()->coefficients;
  const std::lock_guard lock(slot()->mutex);
  if (!coefficients) {
    void* const memory = std::calloc(static_cast<std::size_t>(window_.rows * window_.cols), size);
    if (memory == nullptr) throw OutOfMemory(message("the host has no room to mirror a ", shape(window_), " matrix"));
    coefficients = {memory, [](void* block) { std::free(block); }};
  }
  void* const lasting = static_cast<std::byte*>(coefficients.get()) + (row + col * window_.rows) * size_of(type_);
  // Other threads may be reading it, which is safe as long as it is written only when it has changed.
  if (std::memcmp(lasting, present.view.data, size) != 0) std::memcpy(lasting, present.view.data, size);
  return lasting;
}

void Place::write(Operand source) const {
  if (!check_write(window_, source)) return;
  if (starts_afresh(*this)) {
    node() = store(source).node;
  } else {
    const Array target = writable(*this, {&source});
    evaluate(target.device(), source, target);
  }
}

void Place::update(Op op, Operand source) const {
  if (!check_write(window_, source)) return;
  if (starts_afresh(*this)) {
    node() = store(operand_of(make_step(op, type_, read(), value_of(current_device(), source)))).node;
  } else {
    evaluate_in_place(op, writable(*this, {&source}), source);
  }
}

void Place::assign(Operand source) {
  const bool fits = source.rows == window_.rows && source.cols == window_.cols && source.rows > 0 && source.cols > 0;
  if (fits && node().use_count() == 1 && node()->access == Access::ours && !is_shareable(source) &&
      &node()->storage.device() == &current_device()) {
    write(std::move(source));
  } else {
    replace(store(source));
  }
}

void Place::replace(Value stored) {
  if (anchors(window_) && anchors(stored.window)) {
    node() = std::move(stored.node);
  } else {
    take(anchored(std::move(stored)));
  }
}

Place Place::release(Index rows, Index cols) noexcept {
  Place storage = std::exchange(*this, Place(type_, rows, cols));
  if (storage.anchor_.use_count() > 1)
    anchor_ = std::exchange(storage.anchor_, std::make_shared<Anchor>(storage.slot()));
  return storage;
}

void Place::take(Place other) noexcept {
  if (!anchors(other.window_) || !other.anchors(other.window_)) {
    *this = std::move(other);
  } else if (anchors(window_) && other.slot().use_count() == 1) {
    node() = std::move(other.node());
  } else {
    *anchor_ = other.slot();
    window_ = other.window_;
  }
}

void Place::reshape(Index rows, Index cols, bool by_rows) {
  if (rows == 0 || cols == 0) return replace(make_node(Op::stored, type_, rows, cols));
  Device& device = current_device();
  const auto reshaped = [](const Array& array, Index height, Index width) {
    return adopt(array.showing({array.data, array.type, height, width, 1, height}));
  };
  if (by_rows) {
    const Array turned = copy_of(device, read().transposed()).node->storage;
    return replace(copy_of(device, reshaped(turned, cols, rows).transposed()));
  }
  // Memory that nothing else sees needs no copy.
  const Node& old = *node();
  const bool reuses = anchor_.use_count() == 1 && slot().use_count() == 1 && node().use_count() == 1 &&
                      is_shareable(operand_of(read())) && old.storage.contiguous() &&
                      old.storage.buffer.use_count() == 1;
  replace(reshaped(reuses ? old.storage : copy_of(device, read()).node->storage, rows, cols));
}

void make_exclusive(Device& device, std::shared_ptr<Node>& node) {
  bool shared = node.use_count() > 1 || excerpted(*node) > node->rows * node->cols;
  if (!shared && !node->excerpts.empty()) {
    for (const std::weak_ptr<Node>& entry : node->excerpts) {
      const auto excerpt = entry.lock();
      if (!excerpt) continue;
      const std::lock_guard lock(excerpt->storage_mutex);
      if (excerpt->storage.buffer == node->storage.buffer)
        excerpt->storage = copy_of(node->storage.device(), adopt(excerpt->storage)).node->storage;
    }
    node->excerpts.clear();
    shared = node->storage.buffer.use_count() > 1;  // Another thread is in the middle of reading an excerpt.
  }
  if (shared && node->access != Access::borrowed) node = copy_of(device, {node, {node->rows, node->cols}}).node;
  std::atomic_thread_fence(std::memory_order_acquire);  // Orders us after the reads of a snapshot that just died.
  node->mirror = {};
}

Array writable(const Place& place, std::initializer_list<Operand*> sources) {
  std::shared_ptr<Node>& node = place.node();
  Device& device = device_for(*node);
  // Computing a source first makes aliasing right, and lets go of the destination.
  for (Operand* source : sources) {
    if (source->compact) source->value = value_of(device, *source);
    if (!source->value) source->host();  // A host expression may read the mirror.
    if (source->value && overlaps(*source->value, *node)) source->value = settled(device, *source->value);
    if (source->value && overlaps(*source->value, *node)) source->value = copy_of(device, *source->value);
  }
  make_exclusive(device, node);
  return resident(device, place.read());
}

}  // namespace eigenlift::detail
