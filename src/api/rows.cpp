// Moving rows by index.
#include <algorithm>

#include "eigenlift/core/expression.hpp"
#include "src/eval/evaluate.hpp"
#include "src/eval/lazy.hpp"
#include "src/eval/placement.hpp"
#include "src/ops/backend.hpp"
#include "src/runtime/message.hpp"
#include "src/search/backend.hpp"

namespace eigenlift::detail {
namespace {

/// The indices as one contiguous column, once they are known to lie below `bound`.
template <class Failure = ArgumentError>
Array checked_indices(Device& device, const char* function, const Operand& indices, Index bound,
                      const char* lines = " rows") {
  const Operand stored = operand_of(store(indices));
  const auto all = [&](Index x) { return operand_of(constant(stored.type, stored.rows, stored.cols, Number::of(x))); };
  const Value outside = combine(Op::max, operand_of(combine(Op::less, stored, all(0))),
                                operand_of(combine(Op::less_equal, all(bound), stored)));
  const Array array = resident(device, stored);
  const View column{array.data, array.type, array.size(), 1, 1, array.size()};
  if (const Reduced bad = reduce(Reduction::max, operand_of(outside)); bad.value.as<bool>())
    throw Failure(message(function, ": index ", bad.position, " is ",
                          peek<Index>(device, column.block(bad.position, 0, 1, 1))[0], ", but there are ", bound,
                          lines));
  return array.showing(column);
}

Index count_indices(const char* function, const Operand& indices) {
  if (indices.rows > 1 && indices.cols > 1)
    throw ShapeError(message(function, ": the indices must be a vector, but are ", shape(indices)));
  return indices.rows * indices.cols;
}

/// Calls `use(from, to)` with the same columns of x and of a result: all of them, or as many as a tile of distances.
template <class Use>
void for_each_slab(Device& device, const Operand& x, const View& result, const Use& use) {
  if (result.empty()) return;
  const Value value = value_of(device, x);
  const Index width =
      is_lazy(x) ? std::max<Index>(lazy_tiles(Budget(device), device, value, size_of(x.type)).size() / x.rows, 1)
                 : x.cols;
  for (Index col = 0; col < x.cols; col += width) {
    const Value slab = value.through({x.rows, std::min(width, x.cols - col), {0, col}});
    const Array array = resident(device, slab);
    use(array.conjugated ? computed(device, slab) : array, result.block(0, col, result.rows, slab.cols()));
  }
}

/// Whether some rows of distances take less time one by one than all of them do together.
bool are_few(Index count, const Operand& x) {
  constexpr double start = 1 << 18;  // Starting on a row costs as much as this many distances.
  return static_cast<double>(count) * (1 + start / static_cast<double>(x.cols)) < static_cast<double>(x.rows);
}

auto moving_rows(const Operand& x, const Operand& indices, Index rows) {
  return [&x, &indices, rows](Work& work) {
    reducing(indices)(work);
    reading(x, rows, x.cols)(work);
  };
}

template <class Failure>
Value gathered(const char* function, const char* lines, const Operand& x, const Operand& indices) {
  const Index count = count_indices(function, indices);
  const Operation operation(function, moving_rows(x, indices, count));
  Device& device = operation.device();
  const Array result = allocate(device, x.type, count, x.cols, message(function, ": the result").c_str());
  if (count == 0) return adopt(result);
  const Array checked = checked_indices<Failure>(device, function, indices, x.rows, lines);
  if (is_lazy(x) && are_few(count, x)) {
    Index i = 0;
    for (const Index row : peek<Index>(device, checked))
      evaluate(device, value_of(device, x).through({1, x.cols, {row, 0}}), result.block(i++, 0, 1, x.cols));
  } else {
    for_each_slab(device, x, result,
                  [&](const View& from, const View& to) { device.elementwise().gather(from, checked, to); });
  }
  return adopt(result);
}

}  // namespace

Value gather(const Operand& x, const Operand& indices) {
  return gathered<ArgumentError>("gather_rows", " rows", x, indices);
}

Value gather_members(const Operand& x, const Operand& indices) {
  const Value in_turn = reshaped(transposed(indices), indices.rows * indices.cols, 1);
  return gathered<ArgumentError>("gather_batch", " rows", x, operand_of(in_turn));
}

Value true_places(const Operand& mask) {
  if (mask.rows > 1 && mask.cols > 1)
    throw ShapeError(message("find: needs a vector, but got a ", shape(mask), " matrix"));
  const Index size = mask.rows * mask.cols;
  if (size == 0) return constant(ScalarType::index, 0, 1, {});
  const Operation operation("find", [&](Work& work) {
    reducing(mask)(work);
    work.make(ScalarType::index, size, 3);
  });
  Device& device = operation.device();
  const Array before = allocate(device, ScalarType::index, size + 1, 1, "find: the workspace");
  const Operand flags = operand_of(convert(ScalarType::boolean, mask.cols == 1 ? mask : transposed(mask)));
  evaluate(device, convert(ScalarType::index, flags), rows_of(before, 0, size));
  fill(device, rows_of(before, size, 1), {});
  device.search().accumulate(device, before);
  const Index count = peek<Index>(device, rows_of(before, size, 1)).front();
  const Array places = allocate(device, ScalarType::index, count, 1, "find: the result");
  if (count > 0) device.search().list_rises(before, places);
  return adopt(places);
}

Value pick(const Operand& x, Each each, const Operand& indices) {
  if (each == Each::row) return gathered<ShapeError>("indexed view", " rows", x, indices);
  return gathered<ShapeError>("indexed view", " columns", transposed(x), indices).transposed();
}

Value scatter_add(const Operand& x, const Operand& indices, Index rows) {
  if (count_indices("scatter_add_rows", indices) != x.rows)
    throw ShapeError(message("scatter_add_rows: A is ", shape(x), " and the indices are ", shape(indices),
                             ", but each row needs one index"));
  if (rows < 0) throw ShapeError(message("scatter_add_rows: the result cannot have ", rows, " rows"));
  const Operation operation("scatter_add_rows", moving_rows(x, indices, rows));
  Device& device = operation.device();
  const Array result = allocate(device, x.type, rows, x.cols, "scatter_add_rows: the result");
  if (x.rows == 0) {
    fill(device, result, {});
  } else {
    const Array checked = checked_indices(device, "scatter_add_rows", indices, rows);
    for_each_slab(device, x, result, [&](const View& from, const View& to) {
      device.elementwise().scatter_add(device, from, checked, to);
    });
  }
  return adopt(result);
}

}  // namespace eigenlift::detail
