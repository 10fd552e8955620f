// Factors of the Mahalanobis form. They are d × d doubles on the host, column by column, since a Metric makes its own
// before there is any context.
#pragma once

#include <optional>
#include <vector>

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

/// An F for which FᵀF is the symmetric part of `matrix`, or nothing if that is further from positive semi-definite than
/// roundings by `epsilon` explain.
std::optional<std::vector<double>> factor_of(const std::vector<double>& matrix, Index d, double epsilon);

/// An F for which FᵀF is the inverse of a covariance with a positive diagonal, or nothing if that is singular, or is
/// not only because its points were rounded by `epsilon`.
std::optional<std::vector<double>> factor_of_inverse(const std::vector<double>& covariance, Index d, double epsilon);

}  // namespace eigenlift::detail
