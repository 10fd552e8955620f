// The run-time graph below GpuMatrix: values that never change, and places that can be written.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "eigenlift/core/gates.hpp"
#include "eigenlift/core/operations.hpp"
#include "eigenlift/core/view.hpp"
#include "eigenlift/core/window.hpp"

namespace eigenlift::detail {

/// A stored matrix, a constant, distances, a product or a step. Its value never changes while it is shared.
struct Node;
class Place;

/// A window on a node. Holding one is a snapshot.
struct Value {
  Value() noexcept {}  // NOLINT(modernize-use-equals-default): GCC would clear arrays of these with a slow instruction.
  Value(std::shared_ptr<Node> shown, const Window& part, bool conjugate = false) noexcept
      : node(std::move(shown)), window(part), conjugated(conjugate) {}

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
  Operand(ScalarType scalar, Index height, Index width) : type(scalar), rows(height), cols(width) {}
  /// A place's present value.
  explicit Operand(const Place& place);

  ScalarType type;
  Index rows;  ///< Of one member.
  Index cols;
  std::optional<Value> value;       ///< A device argument. A batch's members are stacked.
  std::function<HostArray()> host;  ///< Otherwise this gives the host argument, and must not outlive the call.
  Index count = 1;
  bool batched = false;

  /// Makes on the device what need not be uploaded whole, such as a host Identity, Constant or replicate.
  std::function<Value()> compact;

  Narrow narrow = Narrow::none;  ///< Only of points. `host` then gives their words.
};

/// Narrow points as the matrix of their words. Other points stay as they are.
inline Operand words_of(Operand points) {
  points.cols = words_for(points.narrow, points.cols);
  points.narrow = Narrow::none;
  return points;
}

/// Whether a snapshot may see a later write through a pointer that the user has kept, as Eigen's own expressions do.
enum class KeptPointers { may_reach_it, do_not_reach_it };

/// A window on a slot, which holds a matrix's present node and is shared with its views; or a window on a node that
/// is always the same, for an expression or the user's device memory; or a window on the user's host memory.
///
/// When two matrices exchange storage, Eigen's blocks go with the storage, since they hold a pointer into it. Its other
/// views, such as `A.transpose()` and `A.array()`, stay with the matrix. So a block holds the slot, while a matrix and
/// its other views share an *anchor* that says which slot is the matrix's now.
class Place {
 public:
  /// An empty matrix. It needs no context, so a global GpuMatrix does not start CUDA.
  Place(ScalarType type, Index rows, Index cols, bool by_rows) noexcept
      : window_{rows, cols}, type_(type), by_rows_(by_rows) {}
  explicit Place(Value&& value) noexcept;
  Place(std::shared_ptr<Node> node, Index rows, Index cols) noexcept;
  explicit Place(const Value& value) : Place(Value(value)) {}

  /// A whole matrix, from a result of `store`. `by_rows` is its storage order.
  static Place anchored(Value stored, bool by_rows);

  /// Host memory. Such a place owns nothing, so that an Eigen::Map can be made anew where it stands. If the memory is
  /// a matrix's host copy, that is kept current from now on, as after `data()`.
  static Place mapped(const View& memory, bool writes);

  ScalarType type() const { return type_; }
  const Window& window() const { return window_; }
  bool conjugated() const { return conjugated_; }

  /// Those of the slot, or null if there is none.
  Gates* gates() const { return (anchor_ ? *anchor_ : slot_).get(); }

  bool is_mapped() const { return mapped_; }

  /// Whether its coefficients can have addresses on the host.
  bool is_addressable() const { return mapped_ || gates() != nullptr; }

  /// Its node, if it has no slot and is not an empty matrix.
  const std::shared_ptr<Node>& fixed_node() const { return node_; }

  /// Another window on the same slot.
  Place showing(const Window& window) const;
  Place conjugate() const;

  /// The same for a block. Throws ShapeError unless it lies inside.
  Place block(Index row, Index col, Index height, Index width) const;

  /// The present value, for use within one call.
  Value read() const;

  /// The same to keep: later writes do not reach it.
  Value snapshot(KeptPointers pointers) const;

  /// Throws ShapeError unless there is such a coefficient.
  void check(Index row, Index col) const {
    if (!is_below(row, window_.rows) || !is_below(col, window_.cols)) throw_no_coefficient(window_, row, col);
  }
  void check(Index k) const {
    if (!is_below(k, window_.rows * window_.cols)) throw_no_coefficient(window_, k);
  }

  /// The host copy of a whole matrix that is not empty.
  void* host_memory(std::uintptr_t thread, bool writes) const {
    void* const memory = (*anchor_)->pass(thread, writes);
    return usually(memory != nullptr) ? memory : open(coefficient_access, writes, false);
  }

  /// A coefficient in the host copy.
  template <class T>
  T* address(Index row, Index col, bool writes) const {
    check(row, col);
    return find<T>({row, col}, coefficient_access, writes, false);
  }

  /// The first of them, for good. Null if there is none.
  template <class T>
  T* pinned(const char* operation, bool writes) const {
    return window_.rows == 0 || window_.cols == 0 ? nullptr : find<T>({0, 0}, operation, writes, true);
  }

  /// The strides that the window has in the host copy, whether or not there is one yet.
  View host_layout() const;

  /// Ends all pointers into the host copy.
  void release_host() const;

  /// Whether this is a whole matrix of that shape with a host copy, which an assignment must then keep.
  bool keeps_pointers_for(const Window& shape) const;

  /// One coefficient of the mirror, for a place with no slot.
  HostArray coefficient(Index row, Index col) const;

  /// Writes through the window. Throws ShapeError unless the shapes agree.
  void write(Operand source) const;

  /// The same for only the real or the imaginary parts, which `part` names.
  void write_parts(Op part, Operand source) const;

  /// `*this op= source`, in place.
  void update(Op op, Operand source) const;

  /// Gives a whole matrix a value of any shape, in its own memory if it can. Views follow unless the shape changes.
  void assign(Operand source);

  /// Gives up a whole matrix's storage and its blocks, and keeps this shape, which has no coefficients.
  Place release(Index rows, Index cols) noexcept;

  /// Takes a result of `release`, unless `keeps_pointers_for` its shape. Views follow unless the shape changes, or they
  /// are blocks and it brings its own.
  void take(Place other) noexcept;

  /// Gives a whole matrix another shape of its size, and keeps its coefficients in their storage order.
  void reshape(Index rows, Index cols);

 private:
  friend struct Operand;
  using Anchor = std::shared_ptr<Gates>;

  static bool is_below(Index k, Index bound) { return static_cast<std::size_t>(k) < static_cast<std::size_t>(bound); }

  /// Throws ArgumentError if there is no slot.
  template <class T>
  T* find(Cell shown, const char* operation, bool writes, bool pins) const {
    if (mapped_) return static_cast<T*>(memory_) + window_.at(shown).row;
    const std::uintptr_t thread = Gates::this_thread();
    const Gates* const own = gates();
    const bool may_pass = own != nullptr && (!pins || (!conjugated_ && Gates::read(own->pinned)));
    void* memory = may_pass ? own->pass(thread, writes) : nullptr;
    if (memory == nullptr) memory = open(operation, writes, pins);
    const Cell cell = window_.at(shown);
    return static_cast<T*>(memory) + (own->by_rows ? cell.row * own->cols + cell.col : cell.row + cell.col * own->rows);
  }

  /// In two steps, since GCC keeps a loop's sums in memory if a call in it may either return or throw, or if
  /// that is marked as cold.
  void* open(const char* operation, bool writes, bool pins) const {
    void* const memory = try_open(operation, writes, pins);
    if (memory == nullptr) throw_failure_to_open();
    return memory;
  }
  void* try_open(const char* operation, bool writes, bool pins) const noexcept;
  [[noreturn, gnu::cold]] static void throw_failure_to_open();

  std::shared_ptr<Node> node() const;
  Window window_on_node() const { return mapped_ ? Window{window_.rows, window_.cols} : window_; }
  bool anchors(const Window& shape) const;
  void replace(Value stored);

  Window window_;
  // At most one of these four is set.
  std::shared_ptr<Anchor> anchor_;
  std::shared_ptr<Gates> slot_;
  std::shared_ptr<Node> node_;
  void* memory_ = nullptr;  ///< The window's rows are then offsets from it.
  bool mapped_ = false;
  ScalarType type_;
  bool conjugated_ = false;
  bool by_rows_ = false;
};

/// A value as an argument.
Operand operand_of(Value value);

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

/// The value on the host, from a cache. The first fallback to read what was put there is counted, under this name.
HostArray mirror(const Value& value, const char* operation, bool is_fallback = true);

/// Whether a matrix is so small, and already on the host of an automatic context, that Eigen's own code is quickest.
bool is_small_on_host(const Place& matrix);

/// Throws ShapeError, for a value of the first shape and a destination that needs the second (negative for any).
[[noreturn]] void throw_cannot_assign(Index rows, Index cols, Index needed_rows, Index needed_cols);

/// Throws ShapeError, for a list after `<<` that does not fill a matrix.
[[noreturn]] void throw_bad_list(const Window& window, const char* fault);

/// Throws ShapeError, for a row of a list of lists whose length is not that of the first.
[[noreturn]] void throw_ragged(Index row, Index length, Index first_length);

/// Throws ShapeError, for an operand that is not as `needed` says.
[[noreturn]] void throw_bad_shape(const char* function, Index rows, Index cols, const char* needed);

/// Throws ArgumentError.
[[noreturn]] void throw_misuse(const char* function, const char* fault);

/// Throws ShapeError unless `index` is one of `count` members.
void check_member(Index index, Index count);

}  // namespace eigenlift::detail
