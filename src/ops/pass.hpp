// One pass over memory: a fused coefficient-wise program, and the store or reduction that closes it.
#pragma once

#include "eigenlift/core/operations.hpp"
#include "eigenlift/core/window.hpp"

namespace eigenlift::detail {

struct Accumulator;

/// Where a step finds the operand that is not the previous step's result. Only a kernel that computes distances as it
/// goes is given Source::distance, and only one that is compiled for its program Source::stage.
enum class Source : unsigned char { none, memory, constant, side, stack, distance, stage };

/// A quantity that is linear in a coefficient's row and column.
struct Strides {
  Index row;
  Index col;
};

/// An instruction of a stack machine: top = op(top, operand). Op::stored pushes its operand instead, and Op::select
/// also pops a condition. The machine holds a bool as the float 0 or 1, and an int as an Index.
struct Step {
  Op op;
  Source source;
  bool swapped;       ///< The operand is the left one.
  ScalarType type;    ///< What the machine holds the operands as.
  ScalarType stored;  ///< What Source::memory holds, or what Op::cast gives.
  union {
    const void* data;  ///< Of Source::memory, at coefficient (0, 0).
    Index offset;      ///< Of Source::side: column − row there. Of a distance or a stage, its number.
  };
  union {
    Strides strides;
    unsigned char constant[sizeof(Number)];
  };

  bool is_strided() const { return source == Source::memory || source == Source::side; }

  /// Gives the step its operand.
  void set_constant(ScalarType of, Number number);
  void set_memory(const View& view);
  void set_side(const Window& window);

  /// Turns a division by a power of two into a multiplication, which gives the same bits in a tenth of the time.
  void simplify();
};

/// The scalars that a machine can hold. The fewer, the more coefficients it takes at once.
enum class TypeSet : unsigned char { floats, reals, all };

/// What becomes of a program's results.
struct Ending {
  /// A reduction runs down each column, and gives a row of results; or with `whole`, it gives one.
  Reduction reduction = Reduction::none;
  Nans nans = Nans::win;
  bool whole = false;

  void* out = nullptr;  ///< The results. A minimum or maximum may go without.
  Strides out_strides{0, 0};
  Index* positions = nullptr;  ///< If not null, where each minimum or maximum first occurs, as `numbering` counts.
  Strides numbering{1, 0};

  // For a reduction that takes a larger matrix tile by tile.
  Accumulator* carried = nullptr;  ///< For each result, the state of the tiles so far, which this pass adds to.
  Index first_result = 0;
  Index first_position = 0;
};

/// A kernel takes a pass as its argument, so it has a fixed size. Longer expressions are cut.
struct Pass : Ending {
  static constexpr int max_steps = 48;
  static constexpr int max_depth = 8;

  Index rows = 0;
  Index cols = 0;
  ScalarType type = ScalarType::float32;  ///< Of the program's result.

  TypeSet types = TypeSet::floats;
  int size = 0;
  Step steps[max_steps];

  /// Adds a step with no operand, and admits its type.
  Step& append(Op op, ScalarType operands);
  void admit(ScalarType scalar);

  /// Writes a program by hand, as in `Pass().read(x).then(Op::abs)`. `read` pushes a matrix, and `then` applies an
  /// operation to the top. Its second operand, if any, is a constant unless the step is then given another.
  Pass& read(const View& x);
  Pass& then(Op op, Number operand = {});
  Step& last() { return steps[size - 1]; }

  void end_with(const Ending& ending) { static_cast<Ending&>(*this) = ending; }

  /// Exchanges the roles of rows and columns.
  void transpose();

  /// Becomes one long column, if every matrix that it touches lies in memory as one.
  void flatten();

  /// How many inputs are full matrices whose neighbors lie closer in a column, or in a row.
  int inputs_down_columns() const;
  int inputs_along_rows() const;
};

}  // namespace eigenlift::detail
