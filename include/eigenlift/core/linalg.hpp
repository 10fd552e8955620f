// The compiled half of products.hpp, solvers.hpp and spectral.hpp.
#pragma once

#include <memory>
#include <optional>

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

enum class Method { cholesky, lu, qr };

/// A factorised matrix in LAPACK's packed form, which every back end reads.
struct Factors {
  Method method = Method::lu;  ///< QR stands in for an LU that is not stable.
  Value packed;
  Value auxiliary;                      ///< LU's row swaps, or the scales of QR's reflectors.
  int exponent = 0;                     ///< `packed` factorises the matrix divided by 2 to this power.
  std::shared_ptr<const char> failure;  ///< Why the factors cannot solve; null if they can.
  bool complete = true;                 ///< They are a factorisation all the same, as those of a singular matrix are.
};

Factors factorise(Method method, const Operand& a);
Value solve_factorised(const Factors& factors, const Operand& b);
Value invert_factorised(const Factors& factors);
Value cholesky_factor(const Factors& factors);
double cholesky_log_determinant(const Factors& factors);
std::complex<double> lu_determinant(const Factors& factors);
Value qr_orthogonal(const Factors& factors);
Value qr_triangular(const Factors& factors);

Value solve_square(Method method, const Operand& a, const Operand& b);
Value solve_triangular(const Operand& a, Triangle triangle, Diagonal diagonal, const Operand& b);
Value solve_least_squares(const Operand& a, const Operand& b, std::optional<double> cutoff, Index* rank);
Value invert(const Operand& a);

/// Values, with the left and right vectors that were asked for.
struct Spectrum {
  Value values;
  Value left;
  Value right;
};

Spectrum hermitian_spectrum(const Operand& a, Index first, Index count, bool vectors);
Spectrum general_spectrum(const Operand& a, bool vectors);
Spectrum singular_spectrum(const Operand& a, bool vectors);

}  // namespace eigenlift::detail
