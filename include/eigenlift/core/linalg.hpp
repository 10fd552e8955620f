// The compiled half of products.hpp, solvers.hpp and spectral.hpp.
#pragma once

#include <optional>

#include "eigenlift/core/decompositions.hpp"
#include "eigenlift/core/graph.hpp"
#include "eigenlift/core/iteration.hpp"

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
/// X with A X = B, or for a square A, with Aᴴ X = B. For QR factors of any shape, the latter gives the least norm.
Value solve_factorized(const Factors& factors, const Operand& b, bool adjoint = false);
Value invert_factorized(const Factors& factors);
/// The factors as LAPACK packs them, at the matrix's own scale.
Value packed_factors(const Factors& factors);
/// Of a square matrix: det A, or that over its size; and log |det A|.
std::complex<double> determinant_of(const Factors& factors, bool sign_only = false);
double log_determinant_of(const Factors& factors);
/// Writes the row that each of LU's steps exchanged with its own.
void read_swaps(const Factors& factors, Index* rows);
Value qr_orthogonal(const Factors& factors);
Value qr_triangular(const Factors& factors);
/// Q B or Qᴴ B, with the square Q of the first `count` reflectors.
Value qr_multiply(const Factors& factors, Index count, const Operand& b, bool adjoint);

Value solve_square(Method method, const Operand& a, const Operand& b);
Value solve_triangular(const Operand& a, Triangle triangle, Diagonal diagonal, const Operand& b);
Value solve_least_squares(const Operand& a, const Operand& b, std::optional<double> cutoff, Index* rank);
Value invert(const Operand& a);

struct Iterated {
  Value x;
  Index iterations;
  double residual;
  bool converged;
};
Iterated conjugate_gradients(const Operand& a, const Operand& b, const CgOptions& options);

using Spectrum = SpectrumIn<Value>;

Spectrum hermitian_spectrum(const Operand& a, Index first, Index count, bool vectors);
Spectrum general_spectrum(const Operand& a, bool vectors);
Spectrum singular_spectrum(const Operand& a, bool vectors);

/// Of each member of a batch, stacked.
Spectrum hermitian_spectra(const Operand& batch);
Spectrum singular_spectra(const Operand& batch);

/// Whether Jacobi's method would find a's small singular values more accurately than they were found.
bool is_graded(const Operand& a, const Operand& singular_values);
/// The square matrix that has these orthonormal columns, and more after them.
Value completed(const Operand& columns);

}  // namespace eigenlift::detail
