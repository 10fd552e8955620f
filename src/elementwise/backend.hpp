// What a back end does coefficient by coefficient.
#pragma once

#include <optional>

#include "eigenlift/core/graph.hpp"

namespace eigenlift::detail {

/// A fused coefficient-wise expression, in postfix order.
struct Program {
  /// A kernel takes the program as an argument, so it has a fixed size. Longer expressions are cut.
  static constexpr int max_steps = 15;

  struct Step {
    Op op;
    bool conjugated;   ///< Of an Op::stored or Op::constant.
    const void* data;  ///< Of an Op::stored, with its strides.
    Index row_stride;
    Index col_stride;
    Number constant;
  };

  Step steps[max_steps] = {};
  int size = 0;

  void push(const Step& step) { steps[size++] = step; }
};

enum class Part {
  all,
  lower,
  upper,
  hermitian  ///< The lower triangle, without the imaginary parts on the diagonal.
};

struct Survey {
  struct Position {
    Index row;
    Index col;
    Index member;
  };
  std::optional<Position> non_finite;  ///< The first such coefficient, if there is one.
  double largest = 0;                  ///< Otherwise, the largest magnitude of a real or imaginary part.
};

class ElementwiseBackend {
 public:
  virtual ~ElementwiseBackend() = default;

  /// Between any two layouts that do not overlap. It transposes, repacks and conjugates.
  virtual void copy(const View& from, const View& to) = 0;

  /// On one matrix. `to` may be an input too, if each coefficient is read only for its own result.
  virtual void run(Program program, View to) = 0;

  /// Zeroes all but one part.
  virtual void keep(const View& matrix, Part part) = 0;

  /// Multiplies by 2 to the power of `exponent`, which need not be a finite number itself.
  virtual void scale(const View& matrix, int exponent) = 0;

  /// Of a matrix that is zero outside `part`. It waits for the answer.
  virtual Survey survey(const View& matrix, Part part) = 0;
};

}  // namespace eigenlift::detail
