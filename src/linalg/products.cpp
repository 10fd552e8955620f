// Checks and plans products and transposes.
#include "src/linalg/products.hpp"

#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/lazy/consumers.hpp"
#include "src/linalg/backend.hpp"
#include "src/linalg/working_copy.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

Array compacted(Device& device, const Array& a) {
  Array compact = allocate(device, a.type, a.rows, a.cols, "a compact copy of an argument", a.count);
  copy(device, a, compact);
  return compact;
}

/// A factor where it lies, unless it has no stride of 1, or is conjugated but not transposed.
Array factor(Device& device, const Operand& operand) {
  const Array a = resident(device, operand);
  return suits_blas(a) ? a : compacted(device, a);
}

/// A vector of distances is small enough to store.
bool is_lazy_matrix(const Operand& x) { return is_lazy(x) && x.rows > 1 && x.cols > 1; }

/// A batch as the one matrix in which its members are stacked.
Operand stacked(Operand batch) {
  batch.rows *= std::exchange(batch.count, 1);
  return batch;
}

/// The same memory with each column cut into `parts` columns. A stacked batch then has its members' columns in turn.
View folded(const View& a, Index parts) { return {a.data, a.type, a.rows / parts, a.cols * parts, 1, a.rows / parts}; }

}  // namespace

void check_inner_sizes(const char* function, const Operand& a, const Operand& b) {
  if (a.cols != b.rows)
    throw ShapeError(
        message(function, ": A is ", shape(a), " and B is ", shape(b), ", but A's columns must match B's rows"));
}

void multiply_into(Device& device, Number alpha, const Operand& a, const Operand& b, Number beta, const View& to) {
  if (is_lazy_matrix(a) || is_lazy_matrix(b))
    return multiply_lazily(device, alpha, value_of(device, a), value_of(device, b), beta, to);
  const Array left = factor(device, a);
  const Array right = factor(device, b);
  if (is_column_major(to)) return device.linalg().gemm(alpha, left, right, beta, to);
  if (is_column_major(to.transposed()) && !left.conjugated && !right.conjugated)
    return device.linalg().gemm(alpha, right.transposed(), left.transposed(), beta, to.transposed());
  const Array compact = compacted(device, {to, nullptr});
  device.linalg().gemm(alpha, left, right, beta, compact);
  copy(device, compact, to);
}

Value product(const Operand& a, const Operand& b) {
  check_inner_sizes("matmul", a, b);
  const Index count = broadcast_count("matmul", a, b);
  constexpr const char* purpose = "matmul: the result";
  Device& device = current_device();
  Array result = allocate(device, a.type, checked_product(count, a.rows, purpose), b.cols, purpose);
  if (result.empty() || a.cols == 0) {
    fill(device, result, {});
  } else if (b.count == 1) {
    // A broadcast factor makes one large product. That is quicker, and cuBLAS has read past one with a stride of 0.
    multiply_into(device, number(a.type, 1), stacked(a), b, {}, result);
  } else if (a.count == 1) {
    const Array members = resident(device, store(stacked(b)));
    device.linalg().gemm(number(a.type, 1), factor(device, a), folded(members, count), {}, folded(result, count));
  } else {
    device.linalg().gemm(number(a.type, 1), factor(device, a), factor(device, b), {}, result.unstacked(count, a.rows));
  }
  return adopt(std::move(result));
}

void accumulate_product(Number alpha, Operand a, Operand b, Number beta, const Place& c) {
  check_inner_sizes("gemm", a, b);
  const Window& window = c.window();
  if (window.rows != a.rows || window.cols != b.cols)
    throw ShapeError(message("gemm: C is ", shape(window), " but the product is ", shape(a.rows, b.cols)));
  if (window.rows == 0 || window.cols == 0) return;

  if (a.cols == 0 || widened(a.type, alpha) == 0.0) {  // BLAS reads neither factor then.
    const Operand scale = operand_of(constant(a.type, window.rows, window.cols, beta));
    return widened(a.type, beta) == 0.0 ? c.write(scale) : c.update(Op::multiply, scale);
  }

  const Array target = writable(c, {&a, &b});
  multiply_into(target.device(), alpha, a, b, beta, target);
}

Value transposed_copy(const Operand& a, bool conjugate) {
  Device& device = current_device();
  Array result = allocate(device, a.type, a.cols, a.rows, "transpose: the result");
  evaluate(device, transposed(a, conjugate), result);
  return adopt(std::move(result));
}

}  // namespace eigenlift::detail
