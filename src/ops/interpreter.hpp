// Runs a pass's program on a strip of coefficients, which spreads the cost of decoding it.
//
// A back end supplies Lanes, a register of the machine with one lane for each coefficient of a strip. It provides:
//   types, Complex<Real>    the scalars that it holds
//   get<T>(r), set(r, value)     lane r
//   take(other), swap(other)     moves between registers; `take` leaves anything in `other`
//   for_each(count, f)           calls f(r) for the first `count` lanes, and perhaps the others, in any order
//   load(count, first, stride)   fills the first `count` lanes from memory, and gives the others any number
//   store(count, first, stride)  the reverse
#pragma once

#include "src/ops/formulas.hpp"
#include "src/ops/pass.hpp"

namespace eigenlift::detail {

/// `count` coefficients of one column, from `row` on and `spacing` apart.
struct Strip {
  Index row;
  Index col;
  int spacing;
  int count;

  EIGENLIFT_HOST_DEVICE Index first(Strides strides) const { return row * strides.row + col * strides.col; }
  EIGENLIFT_HOST_DEVICE Index step(Strides strides) const { return spacing * strides.row; }
};

template <ScalarType Type, class T>
struct Held : Tag<T> {
  template <Op op>
  static constexpr bool accepts = takes(op, Type);
};

/// Calls `f(Held<type, T>)` with the T that Lanes hold a type as.
template <class Lanes, class F>
EIGENLIFT_HOST_DEVICE void with_held(ScalarType type, F f) {
  constexpr bool wide = Lanes::types != TypeSet::floats;
  constexpr bool complex = Lanes::types == TypeSet::all;
  // clang-format off
  switch (type) {  // Pass::admit has chosen lanes that hold the type.
    case ScalarType::complex64:
      if constexpr (complex) return f(Held<ScalarType::complex64, typename Lanes::template Complex<float>>());
      else break;
    case ScalarType::complex128:
      if constexpr (complex) return f(Held<ScalarType::complex128, typename Lanes::template Complex<double>>());
      else break;
    case ScalarType::float64: if constexpr (wide) return f(Held<ScalarType::float64, double>()); else break;
    case ScalarType::index: case ScalarType::int32:
      if constexpr (wide) return f(Held<ScalarType::index, Index>());
      else break;
    case ScalarType::float32: case ScalarType::boolean: break;
  }
  // clang-format on
  f(Held<ScalarType::float32, float>());
}

#define EIGENLIFT_ROW(...) +1  // NOLINT(bugprone-macro-parentheses)
constexpr int common_count = 0 EIGENLIFT_COMMON_OPERATIONS(EIGENLIFT_ROW);
constexpr int operation_count = 0 EIGENLIFT_OPERATIONS(EIGENLIFT_ROW);
#undef EIGENLIFT_ROW

/// Calls `f(std::integral_constant<Op, op>)` for an operation among some rows of the table, which it bisects.
template <int First = 0, int Last = common_count - 1, class F>
EIGENLIFT_HOST_DEVICE void with_op(Op op, F f) {
  if constexpr (First == Last) {
    f(std::integral_constant<Op, Op(First)>());
  } else {
    constexpr int middle = (First + Last) / 2;
    int(op) <= middle ? with_op<First, middle>(op, f) : with_op<middle + 1, Last>(op, f);
  }
}

template <class T>
EIGENLIFT_OUT_OF_LINE T rare_formula(Op op, T a, T b) {
  with_op<common_count, operation_count - 1>(op, [&](auto row) { a = formulas::inlined<decltype(row)::value>(a, b); });
  return a;
}

template <class T>
using HeldAs = std::conditional_t<std::is_same_v<T, bool>, float, std::conditional_t<std::is_same_v<T, int>, Index, T>>;

template <class Lanes>
class Interpreter {
 public:
  /// `stack` has Pass::max_depth registers.
  static EIGENLIFT_HOST_DEVICE void run(const Pass& pass, Strip strip, Lanes& top, Lanes& operand, Lanes* stack) {
    int depth = 0;
    for (int s = 0; s < pass.size; ++s) take_step(pass, s, strip, top, operand, stack, depth);
  }

  /// For Source::distance, the caller has filled `operand`.
  static EIGENLIFT_HOST_DEVICE void take_step(const Pass& pass, int s, Strip strip, Lanes& top, Lanes& operand,
                                              Lanes* stack, int& depth) {
    const Step& step = pass.steps[s];
    if (step.source == Source::stack) {
      operand.take(stack[--depth]);
    } else if (step.source != Source::none && step.source != Source::distance) {
      fetch(step, strip, operand);
    }
    if (step.swapped) top.swap(operand);

    if (step.op == Op::stored) {
      if (s > 0) stack[depth++].take(top);
      top.take(operand);
    } else if (step.op == Op::select) {
      select(step, strip.count, stack[--depth], top, operand);
    } else if (step.op == Op::cast) {
      cast(step, strip.count, top);
    } else {
      compute(step, strip.count, top, operand);
    }
  }

  /// Closes a pass that has no reduction.
  static EIGENLIFT_HOST_DEVICE void store(const Pass& pass, Strip strip, const Lanes& top) {
    with_stored(pass.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      top.store(strip.count, static_cast<T*>(pass.out) + strip.first(pass.out_strides), strip.step(pass.out_strides));
    });
  }

 private:
  template <class F>
  static EIGENLIFT_HOST_DEVICE void with_stored(ScalarType type, F f) {
    if constexpr (Lanes::types != TypeSet::floats) {
      if (type == ScalarType::int32) return f(Tag<int>());
    }
    type == ScalarType::boolean ? f(Tag<bool>()) : with_held<Lanes>(type, f);
  }

  static EIGENLIFT_HOST_DEVICE void fetch(const Step& step, Strip strip, Lanes& to) {
    if (step.source == Source::memory) {
      with_stored(step.stored, [&](auto tag) {
        using T = typename decltype(tag)::type;
        const T* const first = static_cast<const T*>(step.data) + strip.first(step.strides);
        const Index stride = strip.step(step.strides);
        if (stride != 0) return to.load(strip.count, first, stride);
        const HeldAs<T> value = *first;
        Lanes::for_each(strip.count, [&](int r) { to.set(r, value); });
      });
    } else if (step.source == Source::constant) {
      with_held<Lanes>(step.type, [&](auto tag) {
        typename decltype(tag)::type value;
        memcpy(static_cast<void*>(&value), step.constant, sizeof(value));
        Lanes::for_each(strip.count, [&](int r) { to.set(r, value); });
      });
    } else {
      const Index first = step.offset + strip.first(step.strides);
      const Index stride = strip.step(step.strides);
      Lanes::for_each(strip.count, [&](int r) {
        const Index offset = first + r * stride;
        to.set(r, offset < 0 ? -1.0F : offset > 0 ? 1.0F : 0.0F);
      });
    }
  }

  static EIGENLIFT_HOST_DEVICE void compute(const Step& step, int count, Lanes& top, const Lanes& operand) {
    with_held<Lanes>(step.type, [&](auto held) {
      using Type = decltype(held);
      if constexpr (std::is_floating_point_v<typename Type::type>) {
        if (int(step.op) >= common_count) return apply_rare<typename Type::type>(step.op, count, top, operand);
      }
      with_op(step.op, [&](auto op) {
        if constexpr (Type::template accepts<decltype(op)::value>)
          apply<decltype(op)::value, typename Type::type>(count, top, operand);
      });
    });
  }

  template <Op op, class T>
  static EIGENLIFT_HOST_DEVICE void apply(int count, Lanes& top, const Lanes& operand) {
    constexpr int arity = op_traits<op>.arity;
    Lanes::for_each(count, [&](int r) {
      const auto result = formula<op>(top.template get<T>(r), arity == 1 ? T() : operand.template get<T>(r));
      if constexpr (op_traits<op>.gives == OpTraits::Gives::boolean) {
        top.set(r, result ? 1.0F : 0.0F);  // GCC keeps a loop scalar that converts a bool.
      } else {
        top.set(r, result);
      }
    });
  }

  template <class T>
  static EIGENLIFT_HOST_DEVICE void apply_rare(Op op, int count, Lanes& top, const Lanes& operand) {
    Lanes::for_each(count, [&](int r) {
      top.set(r, rare_formula(op, top.template get<T>(r), op == Op::atan2 ? operand.template get<T>(r) : T()));
    });
  }

  static EIGENLIFT_HOST_DEVICE void select(const Step& step, int count, const Lanes& condition, Lanes& top,
                                           const Lanes& otherwise) {
    with_held<Lanes>(step.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      Lanes::for_each(count, [&](int r) {
        const T yes = top.template get<T>(r);
        const T no = otherwise.template get<T>(r);
        top.set(r, condition.template get<float>(r) != 0 ? yes : no);
      });
    });
  }

  static EIGENLIFT_HOST_DEVICE void cast(const Step& step, int count, Lanes& top) {
    with_held<Lanes>(step.type, [&](auto from) {
      using From = typename decltype(from)::type;
      with_held<Lanes>(step.stored, [&](auto to) {
        using To = typename decltype(to)::type;
        if constexpr (!std::is_same_v<To, From> && (has_parts<To> || !has_parts<From>))
          Lanes::for_each(count, [&](int r) { top.set(r, converted<To>(top.template get<From>(r))); });
      });
    });
  }
};

}  // namespace eigenlift::detail
