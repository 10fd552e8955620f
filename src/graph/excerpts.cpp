#include "src/graph/excerpts.hpp"

#include <algorithm>
#include <utility>

#include "src/graph/host_copy.hpp"
#include "src/graph/sides.hpp"

namespace eigenlift::detail {
namespace {

/// Whether the least blocks around two windows meet. A window's steps never go backwards.
bool meet(const Window& a, const Window& b) {
  const auto reaches = [](const Window& window, Cell cell) {
    const Cell last = window.at({window.rows - 1, window.cols - 1});
    return last.row >= cell.row && last.col >= cell.col;
  };
  return reaches(a, b.origin) && reaches(b, a.origin);
}

void unlist(Storage& source, Storage& excerpt) {
  if (!excerpt.position) return;
  Node* const last = source.excerpts.back();
  last->storage->position = excerpt.position;
  source.excerpts[*excerpt.position] = last;
  source.excerpts.pop_back();
  excerpt.position.reset();
}

/// A node that keeps the present values of a window.
Value heir_of(const Node& node, const Window& window, Inherits inherits) {
  const Storage& storage = *node.storage;
  if (storage.blank) return make_blank(node.type, window.rows, window.cols);
  const Array& values = storage.is_on_device() ? storage.on_device : storage.on_host;
  const Array part = values.showing(windowed(values, window));
  const bool takes = inherits == Inherits::device_memory && values.device().address_space != Device::host;
  Value heir = adopt(takes ? part : duplicate(part));
  heir.node->storage->counted = storage.counted;
  return heir;
}

void detach(Node& node, const Window& window, Inherits inherits) {
  constexpr std::size_t most_kept = 64;  // Each write looks at them all.
  Storage& storage = *node.storage;
  std::vector<Node*> affected;
  Index size = 0;
  for (Node* const excerpt : storage.excerpts) {
    if (storage.excerpts.size() <= most_kept && !meet(excerpt->storage->source.window, window)) continue;
    affected.push_back(excerpt);
    size += excerpt->size();
  }
  const Value whole = size >= node.size() ? heir_of(node, {node.rows, node.cols}, inherits) : Value();
  for (Node* const excerpt : affected) {
    Storage& own = *excerpt->storage;
    Value source = whole.node ? whole.through(own.source.window) : heir_of(node, own.source.window, Inherits::nothing);
    unlist(storage, own);
    const std::lock_guard lock(excerpt->mutex);
    std::swap(own.source, source);
  }
}

void forget_finished(std::vector<Reading>& readings) {
  const auto finished = [](const Reading& reading) { return reading.token.expired(); };
  readings.erase(std::remove_if(readings.begin(), readings.end(), finished), readings.end());
}

}  // namespace

Node::~Node() {
  if (excerpt == Excerpt::none) return;
  const Stored source(*this, {rows, cols});
  unlist(source.storage(), *storage);
  try {
    adjust_protection(source.storage());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The next pointer that is taken tries again.
  }
}

Stored::Stored(Node& node, const Window& window, bool conjugated)
    : node_(&node), window_(window), conjugated_(conjugated) {
  if (node.excerpt == Excerpt::none) {
    lock_ = std::unique_lock(node.mutex);
    return;
  }
  // A writer locks the source and then its excerpts, so this must not hold the excerpt's lock while it waits.
  const auto present_source = [&] {
    const std::lock_guard own(node.mutex);
    return node.storage->source.node;
  };
  do {
    lock_ = {};
    source_ = present_source();
    lock_ = std::unique_lock(source_->mutex);
  } while (source_ != present_source());
  node_ = source_.get();
  window_ = node.storage->source.window.through(window);
}

Array Stored::reading(Array array) const {
  if (!source_) return array;
  const auto token = std::make_shared<std::shared_ptr<Buffer>>(std::move(array.buffer));
  forget_finished(storage().readings);
  storage().readings.push_back({token, std::this_thread::get_id(), window_});
  array.buffer = std::shared_ptr<Buffer>(token, token->get());
  return array;
}

Value make_excerpt(const Value& value, Excerpt kind) {
  Storage& source = *value.node->storage;
  Value excerpt = make_node(Op::stored, value.node->type, value.rows(), value.cols());
  excerpt.conjugated = value.conjugated;
  Node& node = *excerpt.node;
  if (kind == Excerpt::guarded) guard_host_copy(*value.node, value.window);
  close_write_gate(source);
  source.excerpts.push_back(&node);
  // Nothing may throw from here on, since the excerpt's destructor would wait for the caller's lock.
  node.excerpt = kind;
  node.shareable = false;
  node.storage->source = {value.node, value.window};
  node.storage->position = source.excerpts.size() - 1;
  return excerpt;
}

void clear_for_write(Node& node, const Window& window, std::unique_lock<std::mutex>& lock, Inherits inherits) {
  std::vector<Reading>& readings = node.storage->readings;
  const auto hinders = [&](const Reading& reading) {
    return reading.thread != std::this_thread::get_id() && meet(reading.window, window);
  };
  while (true) {
    detach(node, window, inherits);
    forget_finished(readings);
    if (std::none_of(readings.begin(), readings.end(), hinders)) break;
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
  std::atomic_thread_fence(std::memory_order_acquire);  // Orders the write after the reads that have just finished.
}

}  // namespace eigenlift::detail
