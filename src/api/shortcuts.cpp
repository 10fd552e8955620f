// Small work on places, without the cost of making arguments of them.
#include "eigenlift/core/expression.hpp"
#include "src/api/place.hpp"
#include "src/eval/small.hpp"
#include "src/graph/excerpts.hpp"
#include "src/graph/sides.hpp"

namespace eigenlift::detail {
namespace {

SmallInput input_of(const Place& place) {
  Slot* const slot = slot_of(place);
  return {place.type(), slot != nullptr ? slot->node : place.fixed_node(), place.window(),
          slot != nullptr ? &slot->mutex : nullptr};
}

}  // namespace

Place combine(Op op, const Place& a, const Place& b) {
  const Window& shape = a.window();
  if (!a.is_mapped() && !b.is_mapped() && shape.rows == b.window().rows && shape.cols == b.window().cols) {
    if (auto small = small_step(op, input_of(a), input_of(b))) return {std::move(small), shape.rows, shape.cols};
  }
  return Place(combine(op, Operand(a), Operand(b)));
}

Number squared_sum(const Place& x) {
  if (x.is_mapped()) return squared_sum(Operand(x));
  const SmallInput input = input_of(x);
  const std::optional<Number> sum = small_sum(Op::abs2, input, input);
  return sum ? *sum : squared_sum(Operand(x));
}

bool is_small_on_host(const Place& matrix) {
  const Operand x(matrix);
  return x.value && is_small(x) && !needs_download(Stored(*x.value).storage());
}

}  // namespace eigenlift::detail
