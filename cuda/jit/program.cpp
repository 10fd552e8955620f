#include "cuda/jit/program.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "cuda/elementwise/tail.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

const char* name_of(Op op) {
#define EIGENLIFT_ROW(name, ...) #name,
  static constexpr const char* names[] = {EIGENLIFT_OPERATIONS(EIGENLIFT_ROW)};
#undef EIGENLIFT_ROW
  return names[static_cast<int>(op)];
}

bool jumps(Op op) {
  return traits_of(op).gives == OpTraits::Gives::boolean || op == Op::cast || op == Op::sign || op == Op::floor ||
         op == Op::ceil || op == Op::round;
}

bool has_same_operand(const Step& a, const Step& b) {
  if (a.source != b.source) return false;
  if (a.source == Source::constant) return a.type == b.type && std::memcmp(a.constant, b.constant, sizeof(Number)) == 0;
  return a.data == b.data && a.stored == b.stored && a.strides.row == b.strides.row && a.strides.col == b.strides.col;
}

/// Of a step in float. Its result is exact only for a power of two, as the hardware's is too.
bool is_reciprocal(const Step& step) {
  float numerator = 0;
  std::memcpy(&numerator, step.constant, sizeof(numerator));
  return step.op == Op::divide && step.source == Source::constant && step.swapped && numerator == 1;
}

/// Replaces a step's divisor by the two parts of its reciprocal, if it has them.
template <class T>
bool invert(Step& step) {
  T parts[2];
  std::memcpy(parts, step.constant, sizeof(parts));
  const std::optional<TailStep<T>> division = division_by(parts[0]);
  if (!division) return false;
  parts[0] = division->a;
  parts[1] = division->b;
  std::memcpy(step.constant, parts, sizeof(parts));
  return true;
}

/// Takes the interpreter's steps, with the names of variables in place of their values. Equal steps share a name.
class Writer {
 public:
  Writer(const Stages& stages, Rounding rounding, std::vector<Step>& operands)
      : rounding_(rounding), operands_(operands) {
    for (const Pass& pass : stages) {
      for (int s = 0; s < pass.size; ++s) take(pass.steps[s]);
      stages_.push_back(top_);
    }
  }

  /// Whether a step that jumps takes a value that was rounded in another way.
  bool shows_rounding() const { return shows_rounding_; }

  Program program(const std::string& name) const {
    const bool smooth = rounding_ == Rounding::quick && !shows_distances_;
    return {message("struct ", name, " {\n  template <class T>\n",
                    "  static __forceinline__ auto at(const Operands& operands, const T* distances) {\n", lines_,
                    "    return ", top_.name, ";\n  }\n};\n"),
            size_, steps_, smooth, smooth && has_quick_exp_};
  }

 private:
  /// Each of these says more than the one before.
  enum class Origin { given, distance, quick_step };
  struct Variable {
    std::string name;
    Origin origin = Origin::given;
  };

  void take(Step step) {
    const bool quick = rounding_ == Rounding::quick && top_.origin != Origin::given;
    const bool inverted = quick && step.op == Op::divide && step.source == Source::constant && !step.swapped &&
                          traits_of(step.type).field == Field::real &&
                          (is_single(step.type) ? invert<float> : invert<double>)(step);
    Variable operand = step.source == Source::stack ? pop() : fetch(step);
    if (step.swapped) std::swap(top_, operand);
    if (step.op == Op::stored) return stack_.push_back(std::exchange(top_, operand));

    const OpTraits traits = traits_of(step.op);
    const Origin origin = std::max(top_.origin, operand.origin);
    const char* const type = held_name(step.type);
    shows_rounding_ |= origin == Origin::quick_step && jumps(step.op);
    shows_distances_ |= origin != Origin::given && jumps(step.op);
    if (step.op == Op::select) {
      const Variable condition = pop();
      top_ = define(std::max(origin, condition.origin), 1, condition.name, " != 0 ? ", top_.name, " : ", operand.name);
    } else if (step.op == Op::cast) {
      top_ = define(origin, 1, "converted<", held_name(step.stored), ">(", top_.name, ")");
    } else if (inverted) {
      top_ = define(Origin::quick_step, 1, "quick_quotient(", top_.name, ", ", operand.name, ", operands.constant<",
                    type, ">(", number_of(step), ", 1))");
    } else if (quick && is_single(step.type) && (step.op == Op::rsqrt || is_reciprocal(step))) {
      top_ = define(Origin::quick_step, 2, step.op == Op::rsqrt ? "rsqrtf(" : "quick_reciprocal(",
                    step.op == Op::rsqrt ? top_.name : operand.name, ")");
    } else if (quick && step.op == Op::exp && is_single(step.type)) {
      has_quick_exp_ = true;
      top_ = define(Origin::quick_step, 2, "quick_exp(", top_.name, ")");
    } else {
      const bool is_long = traits.cost != OpTraits::Cost::low || step.op == Op::rsqrt;
      top_ = define(origin, is_long ? (is_single(step.type) ? 4 : 8) : 1, "apply_step<Op::", name_of(step.op), ", ",
                    type, ">(", top_.name, ", ", traits.arity == 1 ? top_.name : operand.name, ")");
    }
  }

  std::ptrdiff_t number_of(const Step& step) {
    const auto known = std::find_if(operands_.begin(), operands_.end(),
                                    [&](const Step& other) { return has_same_operand(other, step); });
    const std::ptrdiff_t number = known - operands_.begin();
    if (known == operands_.end()) operands_.push_back(step);
    return number;
  }

  Variable fetch(const Step& step) {
    if (step.source == Source::none) return {};
    if (step.source == Source::stage) return stages_[static_cast<std::size_t>(step.offset)];
    if (step.source == Source::distance) return {message("distances[", step.offset, "]"), Origin::distance};
    if (step.source == Source::side) return define(Origin::given, 2, "operands.side(", number_of(step), ")");
    if (step.source == Source::constant)
      return define(Origin::given, 0, "operands.constant<", held_name(step.type), ">(", number_of(step), ")");
    return define(Origin::given, 1, "operands.memory<", stored_name(step.stored), ", ", int{step.strides.row != 0},
                  ", ", int{step.strides.col != 0}, ">(", number_of(step), ")");
  }

  Variable pop() {
    Variable variable = std::move(stack_.back());
    stack_.pop_back();
    return variable;
  }

  template <class... Parts>
  Variable define(Origin origin, Index size, const Parts&... expression) {
    const auto [entry, is_new] = names_.try_emplace(message(expression...), message('v', names_.size()));
    if (is_new) {
      lines_ += message("    const auto ", entry->second, " = ", entry->first, ";\n");
      size_ += size;
      steps_ += size > 0 ? 1 : 0;
    }
    return {entry->second, origin};
  }

  Rounding rounding_;
  std::vector<Step>& operands_;
  bool shows_rounding_ = false;
  bool shows_distances_ = false;
  bool has_quick_exp_ = false;
  Variable top_;
  std::vector<Variable> stack_;
  std::vector<Variable> stages_;
  std::map<std::string, std::string> names_;  ///< By expression.
  std::string lines_;
  Index size_ = 0;
  Index steps_ = 0;
};

}  // namespace

const char* held_name(ScalarType type) {
  return traits_of(type).field == Field::integer ? "Index" : type == ScalarType::float64 ? "double" : "float";
}

const char* stored_name(ScalarType type) {
  return type == ScalarType::boolean ? "bool" : type == ScalarType::int32 ? "int" : held_name(type);
}

std::string kernel_source(const char* header, const std::string& definitions, const std::string& bounds,
                          const std::string& parameters, const std::string& call) {
  return message("#include \"", header, "\"\nnamespace eigenlift::detail::gpu {\n", definitions,
                 "extern \"C\" __global__ __launch_bounds__(", bounds, ") void compiled(", parameters, ") {\n  ", call,
                 ";\n}\n}\n");
}

Program write_program(const std::string& name, const Stages& stages, Rounding rounding, std::vector<Step>& operands) {
  const std::size_t before = operands.size();
  const Writer writer(stages, rounding, operands);
  if (!writer.shows_rounding()) return writer.program(name);
  operands.resize(before);
  return write_program(name, stages, Rounding::exact, operands);
}

}  // namespace eigenlift::detail::gpu
