// The nodes of the graph, and how the rest of src/ gets at the memory behind values and operands.
#pragma once

#include <initializer_list>
#include <mutex>

#include "eigenlift/core/graph.hpp"
#include "src/runtime/array.hpp"

namespace eigenlift::detail {

/// Who can write to a stored node's memory without our knowledge. Such a node is copied where another is shared.
enum class Access {
  ours,
  exposed,  ///< The user has been given a pointer to it.
  borrowed  ///< It is the user's.
};

struct Node {
  Op op = Op::stored;
  ScalarType type = ScalarType::float32;
  Index rows = 0;
  Index cols = 0;

  Value left;  ///< The operands of a step; negation has only this one.
  Value right;
  Number constant;
  int steps = 1;  ///< The length of this node's program.
  Access access = Access::ours;

  /// Readers on several threads may fill the mirror, or move the storage to their context.
  std::mutex mirror_mutex;
  HostArray mirror;
  std::mutex storage_mutex;
  Array storage;
};

/// A new node, seen whole.
Value make_node(Op op, ScalarType type, Index rows, Index cols);

/// One matrix as a stored value.
Value adopt(Array array);

/// The part of a node's memory that a value shows.
View windowed(const View& whole, const Value& value);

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

/// The memory behind a place that is not empty, for writing in place. No snapshot shares it any more, and it overlaps
/// none of `sources`. It is on the current device, unless it is the user's own memory somewhere else.
Array writable(const Place& place, std::initializer_list<Operand*> sources);

}  // namespace eigenlift::detail
