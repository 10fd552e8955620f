// The run-time graph below GpuMatrix: values that never change, and places that can be written.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "eigenlift/core/view.hpp"
#include "eigenlift/core/window.hpp"

namespace eigenlift::detail {

/// A stored matrix, a constant or a coefficient-wise step. A node never changes while it is shared.
struct Node;

enum class Op { stored, constant, negate, add, subtract, multiply, divide };

/// A window on a node. Holding one is a snapshot.
struct Value {
  std::shared_ptr<Node> node;
  Window window;
  bool conjugated = false;

  Index rows() const { return window.rows; }
  Index cols() const { return window.cols; }
};

/// Host memory, with its owner if it needs one.
struct HostArray {
  View view;
  std::shared_ptr<const void> owner;
};

/// A matrix or batch argument. A host argument is neither evaluated nor uploaded until its shape has been checked.
struct Operand {
  ScalarType type = ScalarType::float32;
  Index rows = 0;  ///< Of one member.
  Index cols = 0;
  std::optional<Value> value;       ///< A device argument. A batch's members are stacked.
  std::function<HostArray()> host;  ///< Otherwise this gives the host argument, and must not outlive the call.
  Index count = 1;
  bool batched = false;
};

/// A window on a slot. A matrix shares its slot with its views; an expression has a slot that nobody writes.
class Place {
 public:
  /// An empty matrix. It needs no context, so a global GpuMatrix does not start CUDA.
  Place(ScalarType type, Index rows, Index cols) noexcept : type_(type), window_{rows, cols} {}
  explicit Place(Value value);

  ScalarType type() const { return type_; }
  const Window& window() const { return window_; }

  /// Another window on the same slot.
  Place showing(const Window& window) const;
  Place conjugate() const;

  /// The present value, for use within one call.
  Value read() const;

  /// The same to keep: later writes do not reach it, even through the user's own pointers.
  Value snapshot() const;

  /// Writes through the window. Throws ShapeError unless the shapes agree.
  void write(Operand source) const;

  /// `*this op= source`, in place.
  void update(Op op, Operand source) const;

  /// Gives a whole matrix the result of `store`. Views follow unless the shape changes.
  void replace(Value stored);

  /// The node in the slot, for the library to write to. The place must not be empty.
  std::shared_ptr<Node>& node() const { return *slot_; }

 private:
  std::shared_ptr<std::shared_ptr<Node>> slot_;
  ScalarType type_;
  Window window_;
  bool conjugated_ = false;
};

/// Expressions. Each holds its operands' present values, and is computed at each use.
Value constant(ScalarType type, Index rows, Index cols, Number number);
Value negate(const Operand& x);
Value combine(Op op, const Operand& a, const Operand& b);

/// The argument as column-major storage of its own, or shared with a matrix that already is that.
Value store(const Operand& x);

/// Makes the result of `store` from `count` equally shaped arguments, stacked one below the other.
Value stack(ScalarType type, Index count, const std::function<Operand(Index)>& member);

/// The rows of each of `count` matrices that are stacked in `rows` rows. Throws ShapeError if they do not divide.
Index rows_per_member(Index rows, Index count);

/// Computes `source`, and only then asks for the host memory to copy it to: a failure leaves that untouched.
void download(const Value& source, const std::function<View()>& destination);

/// The value on the host. Filling the cache behind it counts as a host fallback.
HostArray mirror(const Value& value);

/// Throws ShapeError, for a value of the first shape and a destination that needs the second (negative for any).
[[noreturn]] void throw_cannot_assign(Index rows, Index cols, Index needed_rows, Index needed_cols);

/// Throws ShapeError unless `index` is one of `count` members.
void check_member(Index index, Index count);

}  // namespace eigenlift::detail
