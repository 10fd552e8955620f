#include "src/ops/pass.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

void exchange(Strides& strides) { std::swap(strides.row, strides.col); }

template <class Closer>
int count_inputs(const Pass& pass, Closer closer) {
  return static_cast<int>(std::count_if(pass.steps, pass.steps + pass.size, [&](const Step& step) {
    return step.source == Source::memory && step.strides.row != 0 && step.strides.col != 0 &&
           closer(std::abs(step.strides.row), std::abs(step.strides.col));
  }));
}

}  // namespace

void Step::set_constant(ScalarType of, Number number) {
  source = Source::constant;
  if (of == ScalarType::boolean) number = Number::of(number.as<bool>() ? 1.0F : 0.0F);
  if (of == ScalarType::int32) number = Number::of<Index>(number.as<int>());
  std::memcpy(constant, number.bytes, sizeof(constant));
}

void Step::set_memory(const View& view) {
  source = Source::memory;
  stored = view.type;
  data = view.data;
  strides = {view.row_stride, view.col_stride};
}

void Step::set_side(const Window& window) {
  source = Source::side;
  offset = window.origin.col - window.origin.row;
  strides = {window.down.col - window.down.row, window.right.col - window.right.row};
}

void Step::simplify() {
  if (op != Op::divide || source != Source::constant || swapped || traits_of(type).field != Field::real) return;
  with_real(type, [&](auto tag) {
    typename decltype(tag)::type divisor = 0;
    std::memcpy(&divisor, constant, sizeof(divisor));
    int exponent = 0;
    if (std::abs(std::frexp(divisor, &exponent)) != 0.5 || !std::isnormal(1 / divisor)) return;
    op = Op::multiply;
    set_constant(type, Number::of(1 / divisor));
  });
}

Step& Pass::append(Op op, ScalarType operands) {
  EIGENLIFT_ASSERT(size < max_steps);
  admit(operands);
  const ScalarType held = operands == ScalarType::boolean ? ScalarType::float32 : operands;
  return steps[size++] = {op, Source::none, false, held, held, {}, {}};
}

void Pass::admit(ScalarType scalar) {
  if (is_complex_type(scalar)) types = TypeSet::all;
  if (types == TypeSet::floats && scalar != ScalarType::float32 && scalar != ScalarType::boolean)
    types = TypeSet::reals;
}

Pass& Pass::read(const View& x) {
  rows = x.rows;
  cols = x.cols;
  type = x.type;
  append(Op::stored, type).set_memory(x);
  return x.conjugated ? then(Op::conjugate) : *this;
}

Pass& Pass::then(Op op, Number operand) {
  append(op, type);
  if (traits_of(op).arity > 1) last().set_constant(type, operand);
  type = result_type(op, type);
  return *this;
}

void Pass::transpose() {
  std::swap(rows, cols);
  exchange(out_strides);
  exchange(numbering);
  for (int s = 0; s < size; ++s) {
    if (steps[s].is_strided()) exchange(steps[s].strides);
  }
}

void Pass::flatten() {
  const auto flat = [&](Strides strides) { return strides.col == rows * strides.row; };
  if (reduction == Reduction::none ? !flat(out_strides) : positions != nullptr && !flat(numbering)) return;
  if (std::all_of(steps, steps + size, [&](const Step& step) { return !step.is_strided() || flat(step.strides); }))
    rows *= std::exchange(cols, 1);
}

int Pass::inputs_down_columns() const {
  return count_inputs(*this, [](Index down, Index along) { return down < along; });
}

int Pass::inputs_along_rows() const {
  return count_inputs(*this, [](Index down, Index along) { return along < down; });
}

}  // namespace eigenlift::detail
