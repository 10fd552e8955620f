// The compiled half of products.hpp, solvers.hpp and spectral.hpp.
#pragma once

#include <optional>

#include "eigenlift/core/decompositions.hpp"
#include "eigenlift/core/graph.hpp"

namespace eigenlift::detail {

/// Scalar results cross the boundary as complex double. This gives one in the caller's type.
template <class T>
T narrowed(std::complex<double> value) {
  if constexpr (is_complex<T>) {
    return T(value);
  } else {
    return T(value.real());
  }
}

Value product(const Operand& a, const Operand& b);
void accumulate_product(Number alpha, Operand a, Operand b, Number beta, const Place& c);
Value transposed_copy(const Operand& a, bool conjugate);
double absolute_sum(const Operand& x);
double euclidean_norm(const Operand& x);
std::complex<double> inner_product(const Operand& x, const Operand& y);

using Factors = FactorsIn<Value>;

Factors factorize(Method method, const Operand& a);
Value solve_factorized(const Factors& factors, const Operand& b);
Value invert_factorized(const Factors& factors);
Value cholesky_factor(const Factors& factors);
double cholesky_log_determinant(const Factors& factors);
std::complex<double> lu_determinant(const Factors& factors);
Value qr_orthogonal(const Factors& factors);
Value qr_triangular(const Factors& factors);

Value solve_square(Method method, const Operand& a, const Operand& b);
Value solve_triangular(const Operand& a, Triangle triangle, Diagonal diagonal, const Operand& b);
Value solve_least_squares(const Operand& a, const Operand& b, std::optional<double> cutoff, Index* rank);
Value invert(const Operand& a);

using Spectrum = SpectrumIn<Value>;

Spectrum hermitian_spectrum(const Operand& a, Index first, Index count, bool vectors);
Spectrum general_spectrum(const Operand& a, bool vectors);
Spectrum singular_spectrum(const Operand& a, bool vectors);

}  // namespace eigenlift::detail
