// The run-time graph below GpuMatrix: values that never change, and places that can be written.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "eigenlift/core/operations.hpp"
#include "eigenlift/core/view.hpp"
#include "eigenlift/core/window.hpp"

namespace eigenlift::detail {

/// A stored matrix, a constant, distances, a product or a step. Its value never changes while it is shared.
struct Node;
struct Slot;

/// A window on a node. Holding one is a snapshot.
struct Value {
  std::shared_ptr<Node> node;
  Window window;
  bool conjugated = false;

  Index rows() const { return window.rows; }
  Index cols() const { return window.cols; }
  Value transposed() const { return {node, window.transposed(), conjugated}; }
  Value through(const Window& inner) const { return {node, window.through(inner), conjugated}; }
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

  /// Makes on the device what need not be uploaded whole, such as a host Identity, Constant or replicate.
  std::function<Value()> compact = nullptr;
};

/// A window on a slot. A matrix shares its slot with its views; an expression has a slot that nobody writes.
///
/// When two matrices exchange storage, Eigen's blocks go with the storage, since they hold a pointer into it. Its other
/// views, such as `A.transpose()` and `A.array()`, stay with the matrix. So a block holds the slot, while a matrix and
/// its other views share an *anchor* that says which slot is the matrix's now.
class Place {
 public:
  /// An empty matrix. It needs no context, so a global GpuMatrix does not start CUDA.
  Place(ScalarType type, Index rows, Index cols) noexcept : type_(type), window_{rows, cols} {}
  explicit Place(Value value);

  /// A whole matrix, from a result of `store`.
  static Place anchored(Value stored);

  ScalarType type() const { return type_; }
  const Window& window() const { return window_; }

  /// Another window on the same slot.
  Place showing(const Window& window) const;
  Place conjugate() const;

  /// The same for a block.
  Place showing_block(const Window& window) const;

  /// The present value, for use within one call.
  Value read() const;

  /// The same to keep: later writes do not reach it, even through the user's own pointers.
  Value snapshot() const;

  /// One coefficient of the mirror. Throws ShapeError if there is none.
  HostArray coefficient(Index row, Index col) const;

  /// The same for a whole matrix, in memory that lasts as long as the slot.
  const void* lasting_coefficient(Index row, Index col) const;

  /// Writes through the window. Throws ShapeError unless the shapes agree.
  void write(Operand source) const;

  /// `*this op= source`, in place.
  void update(Op op, Operand source) const;

  /// Gives a whole matrix a value of any shape, in its own memory if it can. Views follow unless the shape changes.
  void assign(Operand source);

  /// The same with a result of `store`.
  void replace(Value stored);

  /// Gives up a whole matrix's storage and its blocks, and keeps this shape, which has no coefficients.
  Place release(Index rows, Index cols) noexcept;

  /// Takes a result of `release`. Views follow unless the shape changes, or they are blocks and it brings its own.
  void take(Place other) noexcept;

  /// Gives a whole matrix another shape of its size, and keeps its coefficients in order: by rows, or by columns.
  void reshape(Index rows, Index cols, bool by_rows);

  /// The node in the slot, for the library to write to. The place must not be empty.
  std::shared_ptr<Node>& node() const;

 private:
  using Anchor = std::shared_ptr<Slot>;

  const std::shared_ptr<Slot>& slot() const { return anchor_ ? *anchor_ : slot_; }
  bool anchors(const Window& shape) const;

  std::shared_ptr<Slot> slot_;  ///< Unless there is an anchor.
  std::shared_ptr<Anchor> anchor_;
  ScalarType type_;
  Window window_;
  bool conjugated_ = false;
};

/// The transpose or adjoint of an argument, with no copy.
Operand transposed(Operand a, bool conjugate = false);

/// The argument as column-major storage of its own, or shared with a matrix that already is that.
Value store(const Operand& x);

/// Makes the result of `store` from `count` equally shaped arguments, stacked one below the other.
Value stack(ScalarType type, Index count, const std::function<Operand(Index)>& member);

/// The rows of each of `count` matrices that are stacked in `rows` rows. Throws ShapeError if they do not divide.
Index rows_per_member(Index rows, Index count);

/// Computes `source`, and only then asks for the host memory to copy it to: a failure leaves that untouched.
void download(const Value& source, const std::function<View()>& destination);

/// The value on the host, from a cache. The first fallback to read what was put there is counted.
HostArray mirror(const Value& value, bool is_fallback = true);

/// Throws ShapeError, for a value of the first shape and a destination that needs the second (negative for any).
[[noreturn]] void throw_cannot_assign(Index rows, Index cols, Index needed_rows, Index needed_cols);

/// Throws ShapeError, for a row of a list of lists whose length is not that of the first.
[[noreturn]] void throw_ragged(Index row, Index length, Index first_length);

/// Throws ShapeError unless `index` is one of `count` members.
void check_member(Index index, Index count);

}  // namespace eigenlift::detail
