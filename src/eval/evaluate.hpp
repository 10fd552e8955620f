// How the layers above get at the memory behind values and arguments.
#pragma once

#include <utility>

#include "src/graph/node.hpp"
#include "src/ops/input.hpp"

namespace eigenlift::detail {

/// A batch as the one matrix in which its members are stacked.
inline Operand stacked(Operand batch) {
  batch.rows *= std::exchange(batch.count, 1);
  return batch;
}

/// An argument as a value, for use within one call. A host argument is uploaded.
Value value_of(Device& device, const Operand& operand);

/// Readies a window on a product. The whole is computed once and kept as the node's storage. A part is computed alone
/// and returned, unless the whole is there already.
std::optional<Array> compute_product(Device& device, const Value& product);

/// The same value with no product left to compute, so that it holds no factors, and is cheap to read many times.
Value settled(const Value& value);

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

/// Computes or copies into new, contiguous memory.
Array computed(Device& device, const Value& value);
Array computed(Device& device, const Operand& operand);

/// The same as a stored value. With no device, it is an Operation of its own.
inline Value copy_of(Device& device, const Value& value) { return adopt(computed(device, value)); }
Value copy_of(const Value& value);

/// Throws ShapeError.
void check_inner_sizes(const char* function, const Operand& a, const Operand& b);

/// to = alpha a b + beta to, for one matrix in any layout. Nothing is empty, and `to` overlaps neither factor.
void multiply_into(Device& device, Number alpha, const Operand& a, const Operand& b, Number beta, const View& to);

/// An argument, for the layers that know nothing of expressions. It refers to the operand.
class Argument final : public Input {
 public:
  explicit Argument(const Operand& operand);

  Array whole(Device& device) const override;
  Array row_block(Device& device, Index first, Index height) const override;
  void write(Device& device, const View& to, bool adjoint) const override;
  View words() const override { return operand_.host().view; }

 private:
  const Operand& operand_;
};

/// The two sides of a job of distances. They are one object if the operands are, and are then prepared once.
struct Arguments {
  Arguments(const Operand& first, const Operand& second) : x(first), own_y(second), y(&first == &second ? x : own_y) {}

  Argument x;
  Argument own_y;
  const Argument& y;
};

}  // namespace eigenlift::detail
