// Dense linear algebra on one device. include/eigenlift/ says what each function computes and throws.
#pragma once

#include <optional>

#include "eigenlift/core/decompositions.hpp"
#include "src/ops/input.hpp"

namespace eigenlift::detail::dense {

using Factors = FactorsIn<Array>;
using Spectrum = SpectrumIn<Array>;

// products.cpp

/// A factor where it lies, or a copy if BLAS cannot read it there.
Array blas_factor(const Array& a);
/// to = alpha a b + beta to, for one matrix in any layout. Nothing is empty, and `to` overlaps neither factor.
void multiply(Number alpha, const Array& a, const Array& b, Number beta, const View& to);

// factors.cpp. `function` is for errors.

Factors factorize(Device& device, const char* function, Method method, const Input& a);
double log_determinant(Device& device, const Factors& factors);
std::complex<double> determinant(Device& device, const Factors& factors, bool sign_only);
Array orthogonal_factor(Device& device, const Factors& qr);
Array triangular_factor(Device& device, const Factors& qr);
Array multiply_by_q(Device& device, const Factors& qr, Index count, const Input& b, bool adjoint);
/// Throws NumericalError unless the factors can solve.
void require_usable(const Factors& factors);

// solvers.cpp and least_squares.cpp

Array solve(Device& device, Method method, const Input& a, const Input& b);
Array solve(Device& device, const Factors& factors, const Input& b, bool adjoint);
Array solve(Device& device, const Input& a, Triangle triangle, Diagonal diagonal, const Input& b);
Array invert(Device& device, const Factors& factors);
Array least_squares(Device& device, const Input& a, const Input& b, std::optional<double> cutoff, Index* rank);

// spectra.cpp. If a GPU fails, the host computes, and the results come back.

Spectrum eigh(Device& first_choice, const Input& a, Index first, Index count, bool vectors);
Spectrum eig(Device& first_choice, const Input& a, bool vectors);
/// Of one part of a matrix, with zeros elsewhere.
Spectrum svd(Device& first_choice, const char* function, const Input& a, Part part, bool vectors);

// batch_spectra.cpp. The results' members are stacked.

Spectrum eigh_each(Device& device, const Input& batch);
Spectrum svd_each(Device& device, const Input& batch);

}  // namespace eigenlift::detail::dense
