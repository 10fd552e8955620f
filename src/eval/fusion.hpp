// From expressions to passes, and to products.
#pragma once

#include <complex>
#include <optional>
#include <utility>
#include <vector>

#include "src/eval/evaluate.hpp"
#include "src/ops/stages.hpp"

namespace eigenlift::detail {

/// A step on operands of one shape. If the program would grow too long, an operand is computed first, or in a lazy
/// step, becomes a stage. One that is thousands of steps deep is computed even so.
Value make_step(Op op, ScalarType type, Value first, Value second = {}, Value third = {});

/// scale × left × right.
struct Product {
  std::complex<double> scale;
  Value left;
  Value right;
};

/// The value as a product, if it is a multiple of one that has not been computed, whole or transposed.
std::optional<Product> as_product(const Value& value);

/// A large product with a small inner size as a stage, so that it is never stored. Any other value as it is.
Value unstored(Value value);

/// The factors of the least block that has all of a window on a product, unless that has been computed.
std::optional<Product> pending_block(const Value& product);

/// Whether a value reads a product that has not been computed.
bool waits(const Value& value);

/// to = product + kept × to, in one call of BLAS.
void multiply_out(Device& device, const Product& product, double kept, const View& to);

/// Computes the products within an expression, which then let go of their factors.
void settle_products(Device& device, const Value& value);

/// An expression as one pass, with the memory that the pass reads.
class Fusion {
 public:
  using Inputs = std::vector<std::pair<Value, Array>>;

  /// The parts of an expression that its kernel computes as it goes.
  struct Open {
    std::vector<Value> leaves;  ///< Of Source::distance: windows on distances, and products.
    Stages stages;
    std::vector<Value> staged;  ///< What each of those gives.
    Inputs inputs;
    bool complete = true;  ///< Otherwise the rest is of no use.
  };

  /// `spare` is the destination, if the expression does not read it. A product or distances can go there instead of to
  /// a temporary.
  Fusion(Device& device, const Value& value, const View* spare = nullptr);

  /// Adds the value to `open` as its last stage. With no device it is a function, such as a custom metric's, which
  /// must read only constants and arguments. Each Op::argument becomes the Source::distance of its number. `depth`
  /// values wait below it.
  static void leave_open(Device* device, const Value& value, Open& open, int depth = 0);

  Pass pass;

 private:
  /// It shares what has been computed for other stages.
  Fusion(Device* device, Inputs& inputs, Open* open = nullptr) : device_(device), open_(open), inputs_(inputs) {}

  void compile(const Value& value, int depth = 0);
  void emit(const Value& value, int depth);
  void emit_pair(Op op, const Value& left, const Value& right, int depth);
  void attach(Step& step, const Value& value);
  void attach_stage(Step& step, const Value& value);
  void attach_leaf(Step& step, const Value& value);
  View memory_for(const Value& value);
  Array compute_stage(const Value& stage);
  bool fits_spare(const Value& value);

  Device* device_;
  const View* spare_ = nullptr;
  Open* open_ = nullptr;
  bool lazy_ = false;
  std::optional<Product> product_;
  Value in_spare_;
  Inputs own_inputs_;
  Inputs& inputs_ = own_inputs_;
};

/// Ends a value that is not empty with a reduction, in one pass.
void reduce_at_once(Device& device, const Value& value, const Ending& ending);

}  // namespace eigenlift::detail
