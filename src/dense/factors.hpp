// The steps that the factor objects and the solvers share.
#pragma once

#include "src/dense/backend.hpp"
#include "src/dense/dense.hpp"
#include "src/dense/working_copy.hpp"

namespace eigenlift::detail::dense {

/// Cholesky or LU of a checked working copy in place, with LU's row swaps in `swaps`.
std::optional<BadPivot> factorize_in_place(Method method, const Array& a, Array& swaps);

/// Whether a member's U is far larger than the matrix was. Such growth can cancel a pivot of a matrix that is far from
/// singular.
bool has_grown(const WorkingCopy& factors, Index member);

/// Why such a pivot stops a method.
std::string describe(const char* function, Method method, BadPivot bad, bool batched);

/// The solution from QR factors, which may have overflowed.
Array solve_by_qr(Device& device, const Factors& factors, const Input& b);

}  // namespace eigenlift::detail::dense
