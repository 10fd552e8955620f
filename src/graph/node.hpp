// The nodes of the graph, and what can be read from them without computing anything.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "eigenlift/core/graph.hpp"
#include "src/graph/storage.hpp"

namespace eigenlift::detail {

/// Who can write to a stored node's memory without our knowledge. Such a node is copied where another is shared.
enum class Access {
  ours,
  exposed,   ///< The user has been given a pointer to it.
  borrowed,  ///< It is the user's, on a device.
  mapped     ///< It is the user's, on the host, and never has a copy on a device.
};

class LazyMetric;

/// A copy on the host of an expression, or of one window on it.
struct Mirror {
  HostArray host;
  std::optional<Window> part;
  Index brought = 0;     ///< The coefficients of this copy and of those before it.
  bool counted = false;  ///< As a host fallback.
};

/// An expression holds part of a matrix as an excerpt: a stored node that reads the matrix's memory until that part is
/// written, and is then given a copy. So `K.col(0) = 2 * K.col(1)` copies nothing, and `K.col(1) *= 2` then a column.
enum class Excerpt : unsigned char {
  none,
  guarded,
  unguarded  ///< For Eigen's own expressions, which see a write through a kept pointer, as on Eigen's types.
};

struct Node {
  Node(Op kind, ScalarType scalar, Index height, Index width) : op(kind), type(scalar), rows(height), cols(width) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  Index size() const { return rows * cols; }

  const Op op;
  const ScalarType type;
  const Index rows;
  const Index cols;

  /// Of a step, a stage or distances, or of a product until it is computed into `storage`. A product's are guarded by
  /// `mutex`.
  Value operands[3];
  Number constant;
  void* coefficients = nullptr;  ///< Of Op::small, column by column.
  int steps = 1;                 ///< The length of this node's program.
  int depth = 0;                 ///< Of the longest path to a leaf, through stages too.
  std::atomic<Access> access = Access::ours;

  std::shared_ptr<LazyMetric> metric;  ///< Of distances.
  bool lazy = false;                   ///< It is distances, a stage or a step on one, and so is computed only in parts.

  Excerpt excerpt = Excerpt::none;
  /// Whether another matrix may hold this very node: it is column-major, and nobody has a pointer into it.
  std::atomic<bool> shareable = true;

  /// Readers on several threads may move the storage, or fill the mirror.
  std::mutex mutex;
  std::unique_ptr<Storage> storage;  ///< Of a stored node or a product.
  std::mutex mirror_mutex;
  std::unique_ptr<Mirror> mirror;
};

inline bool is_users(const Node& node) { return node.access == Access::borrowed || node.access == Access::mapped; }

/// A new node, seen whole.
Value make_node(Op op, ScalarType type, Index rows, Index cols);

/// One matrix as a stored value.
Value adopt(Array array);

/// The part of a node's memory that a window shows.
View windowed(const View& whole, const Window& window, bool conjugated = false);
inline View windowed(const View& whole, const Value& value) { return windowed(whole, value.window, value.conjugated); }

/// The memory of an Op::small.
inline View small_view(const Node& node) { return {node.coefficients, node.type, node.rows, node.cols, 1, node.rows}; }

/// How many different coefficients a window shows.
Index distinct_size(const Window& window);

/// Whether a window shows each coefficient of a node in its own place.
bool shows_all(const Window& window, const Node& node);

/// Whether it does so as it is, or transposed.
inline bool covers(const Window& window, const Node& node) {
  return shows_all(window, node) || shows_all(window.transposed(), node);
}

/// An expression of up to this many coefficients is mirrored whole, so that a loop over its views costs one download.
inline constexpr Index few_coefficients = Index{1} << 22;

inline bool is_lazy(const Operand& x) { return x.value && x.value->node->lazy; }

/// Whether it is the constant 0, with all its bits clear.
bool is_zero(const Operand& x);

/// Whether `store` gives the argument itself.
bool is_shareable(const Operand& x);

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

/// Each window on distances or on a stage that a value reads, once, and those that the stages read.
std::vector<Value> lazy_leaves_in(const Value& value);
bool reads_distances(const Value& value);

/// Those of them that are not lines of distances.
std::vector<Value> wide_lazy_leaves(const Value& value);

}  // namespace eigenlift::detail
