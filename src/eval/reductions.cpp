// Reductions of expressions.
#include <cmath>
#include <cstring>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/eval/fusion.hpp"
#include "src/eval/lazy.hpp"
#include "src/eval/placement.hpp"
#include "src/eval/small.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

bool is_extreme(Reduction reduction) { return reduction == Reduction::min || reduction == Reduction::max; }

/// The type in which coefficients are reduced. A bool is counted as it is, but compared as a float.
ScalarType reduced_as(Reduction reduction, ScalarType type) {
  if (type == ScalarType::int32) return ScalarType::index;
  return type == ScalarType::boolean && is_extreme(reduction) ? ScalarType::float32 : type;
}

Value input_of(Device& device, Reduction reduction, const Operand& x) {
  const ScalarType type = reduced_as(reduction, x.type);
  return type != x.type ? convert(type, x) : value_of(device, x);
}

void run_reduction(Device& device, const Value& input, const Ending& ending) {
  const Value value = unstored(input);
  value.node->lazy ? reduce_lazily(device, value, ending) : reduce_at_once(device, value, ending);
}

[[noreturn]] void throw_no_extreme(Reduction reduction, const char* part, const Operand& x) {
  throw ShapeError(
      message(part, "a ", shape(x), " matrix has no ", reduction == Reduction::min ? "minimum" : "maximum"));
}

/// Reduces each column or row to its value, or else to the position of that.
Value reduce_lines(Each each, Reduction reduction, const Operand& x, bool locates) {
  const bool by_rows = each == Each::row;
  const Index length = by_rows ? x.cols : x.rows;
  const Index rows = by_rows ? x.rows : 1;
  const Index cols = by_rows ? 1 : x.cols;
  const ScalarType held = reduced_as(reduction, x.type);
  const ScalarType type = locates || held == ScalarType::boolean ? ScalarType::index : held;
  if (length == 0 && rows * cols > 0 && is_extreme(reduction))
    throw_no_extreme(reduction, by_rows ? "a row of " : "a column of ", x);
  const Operation operation(by_rows ? "reduction by rows" : "reduction by columns", reading(x, rows, cols));
  Device& device = operation.device();
  const Array result = allocate(device, type, rows, cols, "a reduction's result");
  if (length == 0 || result.empty()) {
    fill(device, result, number(type, reduction == Reduction::logsumexp ? -HUGE_VAL : 0));
    return adopt(result);
  }

  Ending ending{reduction};
  if (locates) {
    ending.nans = Nans::lose;
    ending.positions = static_cast<Index*>(result.data);
  } else {
    ending.out = result.data;
  }
  const Value input = input_of(device, reduction, x);
  run_reduction(device, by_rows ? input.transposed() : input, ending);
  return adopt(result);
}

}  // namespace

Reduced reduce(Reduction reduction, const Operand& x, Nans nans) {
  if (x.rows == 0 || x.cols == 0) {
    if (is_extreme(reduction)) throw_no_extreme(reduction, "", x);
    return {};
  }
  if (const auto sum = reduction == Reduction::sum ? small_sum(Op::stored, x, x) : std::nullopt) return {*sum, 0};
  const Operation operation(is_extreme(reduction) ? "minimum or maximum" : "sum", reducing(x));
  Device& device = operation.device();
  // The position ends where the value starts, so that one download brings both and no byte that was never written.
  constexpr Index value_start = sizeof(Number);
  constexpr Index position_start = value_start - Index{sizeof(Index)};
  const Array answer = allocate(device, ScalarType::boolean, 2 * value_start, 1, "a reduction's result");
  auto* const bytes = static_cast<std::byte*>(answer.data);
  const Value input = input_of(device, reduction, x);
  Ending ending{reduction, nans, true, bytes + value_start};
  ending.positions = is_extreme(reduction) ? reinterpret_cast<Index*>(bytes + position_start) : nullptr;
  ending.numbering = {1, x.rows};
  run_reduction(device, input, ending);

  const Index first = is_extreme(reduction) ? position_start : value_start;
  const Index size = size_of(input.node->type == ScalarType::boolean ? ScalarType::index : input.node->type);
  const auto host = peek<std::byte>(device, answer.block(first, 0, value_start + size - first, 1));
  Reduced reduced{};
  std::memcpy(&reduced.position, host.data(), value_start - first);
  std::memcpy(reduced.value.bytes, host.data() + value_start - first, size);
  if (input.node->type == x.type) return reduced;
  reduced.value = x.type == ScalarType::boolean ? Number::of(reduced.value.as<float>() != 0)
                                                : Number::of(static_cast<int>(reduced.value.as<Index>()));
  return reduced;
}

Value reduce_each(Each each, Reduction reduction, const Operand& x) {
  Value result = reduce_lines(each, reduction, x, false);
  return reduced_as(reduction, x.type) != x.type ? convert(x.type, operand_of(std::move(result))) : result;
}

Value locate_in_rows(Reduction reduction, const Operand& x) { return reduce_lines(Each::row, reduction, x, true); }

Number squared_sum(const Operand& x) {
  if (const auto sum = small_sum(Op::abs2, x, x)) return *sum;
  // Used at once, so it needs no snapshot.
  const Value terms = x.value ? make_step(Op::abs2, real_type(x.type), *x.value) : transform(Op::abs2, x);
  return reduce(Reduction::sum, operand_of(terms)).value;
}

Number only_coefficient(const Operand& x) {
  if (x.rows != 1 || x.cols != 1) throw ShapeError(message("value: a ", shape(x), " matrix is not a scalar"));
  const Operation operation("scalar", reducing(x));
  Device& device = operation.device();
  Number number;
  device.download(resident(device, x), {number.bytes, x.type, 1, 1, 1, 1});
  return number;
}

}  // namespace eigenlift::detail
