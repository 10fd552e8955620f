// Checks and plans products and transposes.
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "eigenlift/core/linalg.hpp"
#include "src/api/place.hpp"
#include "src/dense/backend.hpp"
#include "src/dense/dense.hpp"
#include "src/eval/placement.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// The same memory with each column cut into `parts` columns. A stacked batch then has its members' columns in turn.
View folded(const View& a, Index parts) { return {a.data, a.type, a.rows / parts, a.cols * parts, 1, a.rows / parts}; }

}  // namespace

Value product(const Operand& a, const Operand& b) {
  check_inner_sizes("matmul", a, b);
  const Index count = broadcast_count("matmul", Argument(a), Argument(b));
  constexpr const char* purpose = "matmul: the result";
  const Index rows = checked_product(count, a.rows, purpose);
  const Operation operation("matmul", multiplying(a, b));
  Device& device = operation.device();
  Array result = allocate(device, a.type, rows, b.cols, purpose);
  if (result.empty() || a.cols == 0) {
    fill(device, result, {});
  } else if (b.count == 1) {
    // A broadcast factor makes one large product. That is quicker, and cuBLAS has read past one with a stride of 0.
    multiply_into(device, number(a.type, 1), stacked(a), b, {}, result);
  } else if (a.count == 1) {
    const Array members = resident(device, store(stacked(b)));
    device.linalg().gemm(number(a.type, 1), dense::blas_factor(resident(device, a)), folded(members, count), {},
                         folded(result, count));
  } else {
    device.linalg().gemm(number(a.type, 1), dense::blas_factor(resident(device, a)),
                         dense::blas_factor(resident(device, b)), {}, result.unstacked(count, a.rows));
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

  const bool reads_old = widened(a.type, beta) != 0.0;
  detach_from(c, {&a, &b});
  const Operation operation("gemm", [&](Work& work) {
    multiplying(a, b)(work);
    work.write(c.read(), reads_old);
  });
  write_in_place(c, {&a, &b}, reads_old,
                 [&](const Array& target) { multiply_into(target.device(), alpha, a, b, beta, target); });
}

Value transposed_copy(const Operand& a, bool conjugate) {
  const Operation operation("transpose", reading(a, a.cols, a.rows));
  Device& device = operation.device();
  Array result = allocate(device, a.type, a.cols, a.rows, "transpose: the result");
  evaluate(device, transposed(a, conjugate), result);
  return adopt(std::move(result));
}

}  // namespace eigenlift::detail
