// Places: reading through them, and giving a matrix another node.
#include "src/api/place.hpp"

#include <utility>

#include "src/eval/placement.hpp"
#include "src/graph/excerpts.hpp"
#include "src/graph/host_copy.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {

Slot::~Slot() {
  if (!node || !has_host_copy()) return;
  const std::lock_guard lock(node->mutex);
  move_gates(*node->storage, nullptr);
}

const std::shared_ptr<Node>& Slot::lend() {
  if (!lent) lent = std::shared_ptr<Node>(std::make_shared<std::shared_ptr<Node>>(node), node.get());
  return lent;
}

void Slot::reset(std::shared_ptr<Node> other) {
  lent.reset();
  node = std::move(other);
}

void Slot::make_exclusive(Device& device) {
  if (is_shared()) reset(copy_of(device, {node, {node->rows, node->cols}}).node);
  std::atomic_thread_fence(std::memory_order_acquire);  // Orders us after the reads of a snapshot that just died.
}

Place::Place(Value&& value) noexcept
    : window_(value.window), node_(std::move(value.node)), type_(node_->type), conjugated_(value.conjugated) {}

Place::Place(std::shared_ptr<Node> node, Index rows, Index cols) noexcept
    : window_{rows, cols}, node_(std::move(node)), type_(node_->type) {}

Place Place::anchored(Value stored, bool by_rows) {
  Place matrix(stored.node->type, stored.rows(), stored.cols(), by_rows);
  matrix.anchor_ = std::make_shared<Anchor>(std::make_shared<Slot>(std::move(stored.node), by_rows));
  return matrix;
}

Place Place::mapped(const View& memory, bool writes) {
  if (memory.rows < 0 || memory.cols < 0) throw ShapeError(message("Map: a matrix cannot be ", shape(memory)));
  pin_any_host_copy(memory.data, {"Map", writes, true});
  Place place(memory.type, memory.rows, memory.cols, false);
  place.window_.down = {memory.row_stride, 0};
  place.window_.right = {memory.col_stride, 0};
  place.memory_ = memory.data;
  place.mapped_ = true;
  return place;
}

/// Whether the views that share the anchor are of a matrix of this shape. After a move it is not the window's.
bool Place::anchors(const Window& shape) const {
  return anchor_ && gates()->rows == shape.rows && gates()->cols == shape.cols;
}

Place Place::showing(const Window& window) const {
  Place view = *this;
  view.window_ = window;
  return view;
}

Place Place::block(Index row, Index col, Index height, Index width) const {
  Place block(type_, height, width, by_rows_);
  window_.check_block(row, col, height, width);
  block.window_.origin = window_.at({row, col});
  block.window_.down = window_.down;
  block.window_.right = window_.right;
  if (node_) {
    block.node_ = node_;
  } else {
    block.slot_ = anchor_ ? *anchor_ : slot_;
  }
  block.memory_ = memory_;
  block.mapped_ = mapped_;
  block.conjugated_ = conjugated_;
  return block;
}

Place Place::conjugate() const {
  Place view = *this;
  view.conjugated_ = !conjugated_;
  return view;
}

std::shared_ptr<Node> Place::node() const {
  if (mapped_ && window_.rows > 0 && window_.cols > 0) {
    if (memory_ == nullptr) throw_misuse("Map", "the pointer is null");
    View memory = host_layout();
    memory.data = static_cast<std::byte*>(memory_) + window_.origin.row * size_of(type_);
    std::shared_ptr<Node> node = adopt({memory, std::make_shared<Buffer>(current_context().host_side())}).node;
    node->access = Access::mapped;
    return node;
  }
  Slot* const slot = slot_of(*this);
  if (slot == nullptr) return node_ ? node_ : make_node(Op::stored, type_, window_.rows, window_.cols).node;
  const std::lock_guard lock(slot->mutex);
  return window_.rows * window_.cols < slot->node->size() ? slot->lend() : slot->node;
}

Value Place::read() const { return {node(), window_on_node(), conjugated_}; }

Operand::Operand(const Place& place)
    : type(place.type_),
      rows(place.window_.rows),
      cols(place.window_.cols),
      value(std::in_place, place.node(), place.window_on_node(), place.conjugated_) {}

Value Place::snapshot(KeptPointers pointers) const {
  Value value = read();
  if (value.rows() == 0 || value.cols() == 0) return make_node(Op::stored, type_, value.rows(), value.cols());
  if (value.node->access == Access::mapped && pointers == KeptPointers::may_reach_it) return value;
  if (value.node->access != Access::ours) return copy_of(value);
  if (slot_of(*this) == nullptr || (value.node->shareable && covers(window_, *value.node))) return value;
  {
    const Stored stored(value);
    if (pointers == KeptPointers::may_reach_it || !stored.storage().is_loose())
      return make_excerpt(value, Excerpt::unguarded);
  }
  return detail::snapshot(operand_of(std::move(value)));
}

bool Place::keeps_pointers_for(const Window& shape) const {
  return anchors(window_) && anchors(shape) && slot_of(*this)->has_host_copy();
}

void Place::replace(Value stored) {
  if (anchors(window_) && anchors(stored.window)) {
    slot_of(*this)->reset(std::move(stored.node));
  } else {
    take(anchored(std::move(stored), by_rows_));
  }
}

Place Place::release(Index rows, Index cols) noexcept {
  Place storage = std::exchange(*this, Place(type_, rows, cols, by_rows_));
  if (storage.anchor_.use_count() > 1)
    anchor_ = std::exchange(storage.anchor_, std::make_shared<Anchor>(*storage.anchor_));
  return storage;
}

void Place::take(Place other) noexcept {
  other.by_rows_ = by_rows_;
  Slot* const theirs = slot_of(other);
  if (theirs != nullptr) theirs->by_rows = by_rows_;
  if (!anchors(other.window_) || !other.anchors(other.window_)) {
    *this = std::move(other);
  } else if (anchors(window_) && other.anchor_->use_count() == 1) {
    Slot& mine = *slot_of(*this);
    mine.reset(std::move(theirs->node));
    const std::lock_guard lock(mine.node->mutex);
    move_gates(*mine.node->storage, &mine);
  } else {
    *anchor_ = *other.anchor_;
    window_ = other.window_;
  }
}

void Place::reshape(Index rows, Index cols) {
  if (rows == 0 || cols == 0) return replace(make_node(Op::stored, type_, rows, cols));
  const Operation operation("resize", [&](Work& work) { work.read(read()); });
  Device& device = operation.device();
  const auto reshaped = [](const Array& array, Index height, Index width) {
    return adopt(array.showing({array.data, array.type, height, width, 1, height}));
  };
  if (by_rows_)
    return replace(copy_of(device, reshaped(computed(device, read().transposed()), cols, rows).transposed()));
  // Memory that nothing else sees needs no copy.
  Slot& slot = *slot_of(*this);
  const bool reuses = anchor_.use_count() == 1 && anchor_->use_count() == 1 && !slot.is_shared() &&
                      slot.lent.use_count() <= 1 && is_shareable(operand_of(read()));
  replace(reshaped(reuses ? resident(device, read()) : computed(device, read()), rows, cols));
}

}  // namespace eigenlift::detail
