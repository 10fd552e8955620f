// The decompositions, as the solvers share them.
#pragma once

#include "eigenlift/core/linalg.hpp"
#include "src/linalg/backend.hpp"
#include "src/linalg/working_copy.hpp"

namespace eigenlift::detail {

/// Cholesky or LU of a checked working copy in place, with LU's row swaps in `swaps`.
std::optional<BadPivot> factorise_in_place(Method method, const Array& a, Array& swaps);

/// Whether a member's U is far larger than the matrix was. Such growth can cancel a pivot of a matrix that is far from
/// singular.
bool has_grown(const WorkingCopy& factors, Index member);

/// Why such a pivot stops a method.
std::string describe(const char* function, Method method, BadPivot bad, bool batched);

/// `factorise`, with errors in the name of another function.
Factors factorise_for(const char* function, Method method, const Operand& a);

/// b = a⁻¹ b for each member, from Cholesky or LU factors.
void solve_in_place(Method method, const View& a, const View& auxiliary, const Array& b);

/// Throws NumericalError unless the factors can solve.
void require_usable(const Factors& factors);

/// Zeros with ones on the diagonal.
Array identity(Device& device, ScalarType type, Index rows, Index cols);

/// The singular value decomposition of one part of a matrix.
Spectrum decompose_singular(Device& first_choice, const char* function, const Operand& a, Part part, bool vectors);

/// The solution from QR factors, which may have overflowed.
Array solve_by_qr(const Factors& factors, const Operand& b);

}  // namespace eigenlift::detail
