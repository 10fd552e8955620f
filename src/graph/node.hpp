// The nodes of the graph, and what can be read from them without computing anything.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "eigenlift/core/graph.hpp"
#include "src/runtime/array.hpp"

namespace eigenlift::detail {

/// Who can write to a stored node's memory without our knowledge. Such a node is copied where another is shared.
enum class Access {
  ours,
  exposed,  ///< The user has been given a pointer to it.
  borrowed  ///< It is the user's.
};

class LazyMetric;

/// A copy on the host of a node, or of one window on it.
struct Mirror {
  HostArray host;
  std::optional<Window> part;
  Index brought = 0;     ///< The coefficients of this copy and of those before it.
  bool counted = false;  ///< As a host fallback.
};

struct Node {
  Op op = Op::stored;
  ScalarType type = ScalarType::float32;
  Index rows = 0;
  Index cols = 0;

  /// Of a step, of distances, or of a product until it is computed into `storage`. A product's are guarded by
  /// `storage_mutex`.
  std::array<Value, 3> operands;
  Number constant;
  int steps = 1;  ///< The length of this node's program.
  Access access = Access::ours;

  std::shared_ptr<LazyMetric> metric;  ///< Of distances.
  bool lazy = false;                   ///< It is distances or a step on them, and so is computed only in parts.

  /// An expression holds part of a stored matrix as an excerpt: a node that shares the matrix's memory until that is
  /// written, and is then given a copy. So `K.col(0) = 2 * K.col(1)` copies a column, and not K.
  bool is_excerpt = false;
  std::vector<std::weak_ptr<Node>> excerpts;

  /// Readers on several threads may fill the mirror, or move the storage to their context.
  std::mutex mirror_mutex;
  Mirror mirror;
  std::mutex storage_mutex;
  Array storage;
};

/// A new node, seen whole.
Value make_node(Op op, ScalarType type, Index rows, Index cols);

/// One matrix as a stored value.
Value adopt(Array array);

/// The part of a node's memory that a value shows.
View windowed(const View& whole, const Value& value);

/// Whether a window shows each coefficient of a node in its own place.
bool shows_all(const Window& window, const Node& node);

/// Whether it does so as it is, or transposed.
inline bool covers(const Window& window, const Node& node) {
  return shows_all(window, node) || shows_all(window.transposed(), node);
}

/// An expression of up to this many coefficients is mirrored whole, so that a loop over its views costs one download.
inline constexpr Index few_coefficients = Index{1} << 22;

inline bool is_lazy(const Operand& x) { return x.value && x.value->node->lazy; }

/// Whether `store` gives the argument itself.
bool is_shareable(const Operand& x);

/// A stored value as an argument.
Operand operand_of(Value value);

/// The part of a step's operand that `value` shows. A block of `exp(D)` is `exp` of that block of `D`, so a window
/// passes through every step, and only what it shows of the leaves is ever computed.
Value operand_under(const Value& value, int k);

/// Whether it is the conjugate of what its node holds.
bool conjugates(const Value& value);

/// Whether a program can take the value as it is, with no step of its own.
bool is_leaf(const Value& value);

/// The number of steps in its program.
int steps_of(const Value& value);

/// Whether two values show the same coefficients of one node.
bool is_same(const Value& a, const Value& b);

/// Whether a window's step repeats a row or column.
inline bool stands_still(Cell step) { return step.row == 0 && step.col == 0; }

/// Whether a value shows one row, column or diagonal of its node, perhaps many times over.
bool is_line(const Value& value);

/// Each window on distances that a value reads, once.
std::vector<Value> distances_in(const Value& value);

/// The one of those that is not a line, if there is just one.
std::optional<Value> sole_distances(const Value& value);

}  // namespace eigenlift::detail
