// The nodes of the graph, and how the rest of src/ gets at the memory behind values and operands.
#pragma once

#include <array>
#include <initializer_list>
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

/// An argument as a value, for use within one call. A host argument is uploaded.
Value value_of(Device& device, const Operand& operand);

/// Readies a window on a product. The whole is computed once and kept as the node's storage. A part is computed alone
/// and returned, unless the whole is there already.
std::optional<Array> compute_product(Device& device, const Value& product);

/// The same value with no product left to compute, so that it holds no factors, and is cheap to read many times.
Value settled(Device& device, const Value& value);

/// A value in `device`'s memory, in the layout that it has: moved there if need be, and computed if an expression.
Array resident(Device& device, const Value& value);

/// The same for an argument, which is uploaded in its own storage order if it is on the host. A batch of one
/// broadcasts to any number of members.
Array resident(Device& device, const Operand& operand);

/// Computes or copies into `device`'s memory.
void evaluate(Device& device, const Value& value, const View& to);

/// The same for an argument. A host argument goes straight there, and a batch of one is repeated.
void evaluate(Device& device, const Operand& operand, const View& to);

/// `target op= source`, where the two do not overlap.
void evaluate_in_place(Op op, const Array& target, const Operand& source);

/// A stored value with memory of its own.
Value copy_of(Device& device, const Value& value);

/// A stored value as an argument.
Operand operand_of(Value value);

/// The size of the batch that a function of two arguments gives. Throws ShapeError.
Index broadcast_count(const char* function, const Operand& a, const Operand& b);

/// Readies a stored node for writing: nothing else sees its memory any more, and it has no mirror.
void make_exclusive(Device& device, std::shared_ptr<Node>& node);

/// The memory behind a place that is not empty, for writing in place. No snapshot shares it any more, and it overlaps
/// none of `sources`. It is on the current device, unless it is the user's own memory somewhere else.
Array writable(const Place& place, std::initializer_list<Operand*> sources);

}  // namespace eigenlift::detail
