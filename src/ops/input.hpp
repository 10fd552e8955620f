// An argument as the layers below the graph see it.
#pragma once

#include <utility>

#include "src/ops/arrays.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {

/// What can be known of a matrix or a batch without computing or moving it.
struct InputShape {
  enum class Where { host, stored, computed };

  ScalarType type;
  Index rows;  ///< Of one member.
  Index cols;
  Where where;
  Index count = 1;
  bool batched = false;
  Narrow narrow = Narrow::none;  ///< Only on the host.
};

/// A matrix or a batch that comes to a device only when it is asked for, and may be asked for again.
class Input : public InputShape {
 public:
  explicit Input(const InputShape& shape) : InputShape(shape) {}
  virtual ~Input() = default;

  /// All of it, in the layout that it has. A batch of one broadcasts to any number of members.
  virtual Array whole(Device& device) const = 0;
  /// Some rows of a matrix, which lie on the host if the input does.
  virtual Array row_block(Device& device, Index first, Index height) const = 0;
  /// Writes it or its adjoint straight into device memory.
  virtual void write(Device& device, const View& to, bool adjoint) const = 0;
  /// Of a narrow input, on the host.
  virtual View words() const { return {}; }
};

/// Memory that is on a device already.
class ArrayInput final : public Input {
 public:
  explicit ArrayInput(Array array)
      : Input({array.type, array.rows, array.cols, Where::stored}), array_(std::move(array)) {}

  Array whole(Device& device) const override {
    return array_.empty() || &array_.device() == &device ? array_ : copy_across(array_, device);
  }
  Array row_block(Device& device, Index first, Index height) const override {
    return ArrayInput(array_.showing(array_.block(first, 0, height, cols))).whole(device);
  }
  void write(Device& device, const View& to, bool adjoint) const override {
    const Array here = whole(device);
    copy(device, adjoint ? here.adjoint() : View(here), to);
  }

 private:
  Array array_;
};

/// The size of the batch that a function of two arguments gives. Throws ShapeError.
inline Index broadcast_count(const char* function, const InputShape& a, const InputShape& b) {
  if (a.count != b.count && a.count != 1 && b.count != 1)
    throw ShapeError(message(function, ": the batches have ", a.count, " and ", b.count,
                             " members; the sizes must be equal, or one must be 1"));
  return a.count == 1 ? b.count : a.count;
}

}  // namespace eigenlift::detail
