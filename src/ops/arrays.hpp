// Coefficient-wise work on views, for the layers that have no expressions.
#pragma once

#include <complex>
#include <vector>

#include "src/ops/backend.hpp"
#include "src/ops/pass.hpp"
#include "src/runtime/array.hpp"

namespace eigenlift::detail {

/// Copies within one device, between any layouts.
void copy(Device& device, const View& from, const View& to);
void fill(Device& device, const View& to, Number value);

/// A contiguous copy of one matrix on another device.
Array copy_across(const Array& source, Device& target);

/// Runs a program for each coefficient of one matrix, and stores the results.
void store(Device& device, Pass& pass, const View& to);

/// Ends a program with a reduction. The matrix must not be empty.
void reduce(Device& device, Pass& pass, const Ending& ending);

/// Room for so many Accumulators, uninitialized.
Array allocate_accumulators(Device& device, Index count);

/// Σ|x|² over one matrix, which overflows where the squares do. It waits for the answer.
double sum_of_squares(Device& device, const View& x);

/// In any type. One that is not complex takes the real part.
Number number(ScalarType type, std::complex<double> value);

/// Of any floating type.
std::complex<double> widened(ScalarType type, Number x);
std::vector<std::complex<double>> peek_widened(Device& device, const View& values);
double epsilon_of(ScalarType type);

}  // namespace eigenlift::detail
