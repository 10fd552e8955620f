// Excerpts: making them, reading through them, and giving them copies before their source is written.
#pragma once

#include "src/graph/node.hpp"

namespace eigenlift::detail {

/// A window on a stored node, traced through any excerpt to the node that has the memory. That node is locked.
class Stored {
 public:
  explicit Stored(const Value& value) : Stored(*value.node, value.window, value.conjugated) {}
  Stored(Node& node, const Window& window, bool conjugated = false);

  Node& node() const { return *node_; }
  Storage& storage() const { return *node_->storage; }
  const Window& window() const { return window_; }

  /// Null unless the value was an excerpt.
  const std::shared_ptr<Node>& source() const { return source_; }

  /// The window's part of one of the node's arrays.
  View view(const View& whole) const { return windowed(whole, window_, conjugated_); }
  Array part(const Array& whole) const { return whole.showing(view(whole)); }

  /// The same window on a node of the same shape.
  Value showing(std::shared_ptr<Node> twin) const { return {std::move(twin), window_, conjugated_}; }

  /// For memory that is read after the lock has gone. Other threads' writes wait while an excerpt's array lives.
  Array reading(Array array) const;

 private:
  std::shared_ptr<Node> source_;
  Node* node_;
  Window window_;
  bool conjugated_;
  std::unique_lock<std::mutex> lock_;
};

/// An excerpt of a value that is none itself. The caller holds the lock.
Value make_excerpt(const Value& value, Excerpt kind);

/// What an excerpt may be left with in place of a copy.
enum class Inherits { nothing, device_memory };

/// Gives the excerpts that show any of a window copies, and waits until no other thread reads through one. It may let
/// go of the node's lock meanwhile.
void clear_for_write(Node& node, const Window& window, std::unique_lock<std::mutex>& lock,
                     Inherits inherits = Inherits::nothing);

}  // namespace eigenlift::detail
