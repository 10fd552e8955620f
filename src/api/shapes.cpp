// Matrices that are generated, and those that have another's coefficients in other places.
#include <algorithm>

#include "eigenlift/core/expression.hpp"
#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

template <class Fill>
Value generated(const char* name, const Value& zeros, const Fill& fill_in) {
  const Operand like = operand_of(zeros);
  const Operation operation(name, [&](Work& work) {
    work.make(like.type, like.rows, like.cols);
    work.add({static_cast<double>(like.rows * like.cols), 0});
  });
  const Array result = allocate(operation.device(), like.type, like.rows, like.cols, "a matrix");
  if (!result.empty()) fill_in(operation.device().elementwise(), result);
  return adopt(result);
}

}  // namespace

Value random_matrix(ScalarType type, Index rows, Index cols, std::uint64_t seed) {
  return generated("Random", constant(type, rows, cols, {}),
                   [&](ElementwiseBackend& backend, const View& to) { backend.randomize(to, seed); });
}

Value evenly_spaced(ScalarType type, Index size, Number low, Number high) {
  return generated("LinSpaced", constant(type, size, 1, {}),
                   [&](ElementwiseBackend& backend, const View& to) { backend.space(to, low, high); });
}

Value reversed(const Operand& x, bool rows, bool cols) {
  if (x.rows == 0 || x.cols == 0) return store(x);
  const Operation operation("reverse", reading(x, x.rows, x.cols));
  const Array result = allocate(operation.device(), x.type, x.rows, x.cols, "reverse: the result");
  const Array values = resident(operation.device(), x);
  const Cell last{rows ? x.rows - 1 : 0, cols ? x.cols - 1 : 0};
  copy(operation.device(),
       windowed(values, {x.rows, x.cols, last, {rows ? -1 : 1, 0}, {0, cols ? -1 : 1}}, values.conjugated), result);
  return adopt(result);
}

Value reshaped(const Operand& x, Index rows, Index cols) {
  const Index size = x.rows * x.cols;
  if (rows < 0 || cols < 0 ||
      (size == 0 ? rows != 0 && cols != 0 : cols == 0 || size % cols != 0 || size / cols != rows))
    throw ShapeError(message("reshaped: a ", shape(x), " matrix cannot become ", shape(rows, cols)));
  if (size == 0) return constant(x.type, rows, cols, {});
  const Operation operation("reshaped", reading(x, rows, cols));
  const Array values = computed(operation.device(), x);
  return adopt(values.showing({values.data, x.type, rows, cols, 1, rows}));
}

Value product_of_each(Each each, const Operand& x) {
  if (each == Each::row) return product_of_each(Each::column, transposed(x)).transposed();
  if (x.rows == 0 || x.cols == 0) return constant(x.type, 1, x.cols, number(x.type, 1));
  const Operation operation("prod", reading(x, x.rows, x.cols));
  Device& device = operation.device();
  // Each round multiplies the first rows by the last.
  const Array factors = computed(device, x);
  for (Index rows = x.rows; rows > 1; rows -= rows / 2) {
    const View first = factors.block(0, 0, rows / 2, x.cols);
    Pass pass;
    pass.read(first).then(x.type == ScalarType::boolean ? Op::min : Op::multiply);
    pass.last().set_memory(factors.block(rows - rows / 2, 0, rows / 2, x.cols));
    store(device, pass, first);
  }
  return copy_of(device, adopt(factors).through({1, x.cols}));
}

}  // namespace eigenlift::detail
