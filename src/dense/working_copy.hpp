// The one copy of its input that a solver works in: checked, and scaled if need be.
#pragma once

#include <optional>
#include <string>

#include "src/ops/input.hpp"

namespace eigenlift::detail::dense {

/// An argument's name in errors, such as {"solve", "B"}.
struct Role {
  const char* function;
  const char* argument;
  bool adjoint = false;  ///< The copy is of its adjoint.
};

struct WorkingCopy : Array {
  std::optional<std::string> fault;  ///< Names the first non-finite entry, if there is one.
  double largest = 0;                ///< The largest real or imaginary part of the input.
  int exponent = 0;                  ///< The copy is the input divided by 2 to this power.

  /// Throws NumericalError if there is a fault.
  WorkingCopy& require_finite();

  /// Brings the largest entry near 1, exactly, for the methods that square entries.
  WorkingCopy& normalize();

  /// The same, but scales down no further than sums of squares need, which spares columns far smaller than the rest.
  WorkingCopy& bring_into_range();

  /// Puts back all of the argument that it was made from, at the same scale.
  void reload(const Input& a, bool adjoint = false) const;

 private:
  WorkingCopy& scale_below(int highest_exponent);
};

/// Fills `memory` with one part of an argument, and zeros elsewhere. Entries outside that part may be anything.
WorkingCopy load(Role role, const Input& a, Part part, const Array& memory);

/// The same in new column-major memory, for `count` members.
WorkingCopy working_copy(Device& device, Role role, const Input& a, Part part = Part::all, Index count = 1);

/// A finite, normalized working copy of the argument A.
WorkingCopy scaled_copy(Device& device, const char* function, const Input& a, Part part);

/// The same, but of A's adjoint if A is wide.
WorkingCopy tall_working_copy(Device& device, const char* function, const Input& a, Part part);

/// Copies one matrix into another precision, or into the same.
void convert_into(const Array& from, const View& to);
Array converted_copy(ScalarType type, const Array& a);

/// Zeros, with ones on the diagonal if it is an `identity`.
Array zeros(Device& device, ScalarType type, Index rows, Index cols, bool identity = false);

/// Multiplies by a power of two, and throws NumericalError, naming `what`, unless the result is finite.
void finish_result(const Array& result, int exponent, const char* function, const char* what);

/// Throws ShapeError.
void require_square(const char* function, const Input& a);
void require_rows(const char* function, Index rows, Index cols, const Input& b);

/// " of batch member k", or nothing for a single matrix.
std::string of_member(bool batched, Index member);

}  // namespace eigenlift::detail::dense
