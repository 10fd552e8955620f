#include "cuda/jit/program.hpp"

#include <utility>
#include <vector>

#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

const char* name_of(Op op) {
#define EIGENLIFT_ROW(name, ...) #name,
  static constexpr const char* names[] = {EIGENLIFT_OPERATIONS(EIGENLIFT_ROW)};
#undef EIGENLIFT_ROW
  return names[static_cast<int>(op)];
}

const char* stored_name(ScalarType type) {
  return type == ScalarType::boolean ? "bool" : type == ScalarType::int32 ? "int" : held_name(type);
}

/// Takes the interpreter's steps, with the names of variables in place of their values.
class Writer {
 public:
  void take(const Step& step, int s) {
    std::string operand = step.source == Source::stack ? pop() : fetch(step, s);
    if (step.swapped) std::swap(top_, operand);
    const char* const type = held_name(step.type);
    if (step.op == Op::stored) {
      stack_.push_back(std::exchange(top_, operand));
    } else if (step.op == Op::select) {
      top_ = define(pop(), " != 0 ? ", top_, " : ", operand);
    } else if (step.op == Op::cast) {
      top_ = define("converted<", held_name(step.stored), ">(", top_, ")");
    } else {
      top_ = define("apply_step<Op::", name_of(step.op), ", ", type, ">(", top_, ", ",
                    traits_of(step.op).arity == 1 ? top_ : operand, ")");
    }
  }

  std::string body() const { return message(lines_, "    return ", top_, ";\n"); }

 private:
  std::string fetch(const Step& step, int s) {
    if (step.source == Source::constant) return define("operands.constant<", held_name(step.type), ">(", s, ")");
    if (step.source == Source::side) return define("operands.side(", s, ")");
    if (step.source != Source::memory) return "distance";
    return define("operands.memory<", stored_name(step.stored), ", ", int{step.strides.row != 0}, ", ",
                  int{step.strides.col != 0}, ">(", s, ")");
  }

  std::string pop() {
    std::string name = std::move(stack_.back());
    stack_.pop_back();
    return name;
  }

  template <class... Parts>
  std::string define(const Parts&... expression) {
    std::string name = message('v', count_++);
    lines_ += message("    const auto ", name, " = ", expression..., ";\n");
    return name;
  }

  std::string top_;
  std::vector<std::string> stack_;
  std::string lines_;
  int count_ = 0;
};

}  // namespace

const char* held_name(ScalarType type) {
  return traits_of(type).field == Field::integer ? "Index" : type == ScalarType::float64 ? "double" : "float";
}

std::string program_source(const Pass& pass) {
  Writer writer;
  for (int s = 0; s < pass.size; ++s) writer.take(pass.steps[s], s);
  return message("struct Program {\n  template <class T>\n",
                 "  static __forceinline__ auto at(const Operands& operands, T distance) {\n", writer.body(),
                 "  }\n};\n");
}

}  // namespace eigenlift::detail::gpu
