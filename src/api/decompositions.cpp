// The solvers and decompositions of values.
#include "eigenlift/core/linalg.hpp"
#include "src/dense/dense.hpp"
#include "src/eval/evaluate.hpp"

namespace eigenlift::detail {
namespace {

template <class From, class Convert>
auto converted(const FactorsIn<From>& factors, Convert convert) {
  const auto& [method, packed, auxiliary, exponent, failure, complete] = factors;
  return FactorsIn<decltype(convert(packed))>{method, convert(packed), convert(auxiliary), exponent, failure, complete};
}

/// Brings the factors to the current device.
dense::Factors lowered(const Factors& factors) {
  return converted(factors, [](const Value& matrix) { return resident(current_device(), matrix); });
}

Spectrum lifted(const dense::Spectrum& found) { return {adopt(found.values), adopt(found.left), adopt(found.right)}; }

}  // namespace

Factors factorize(Method method, const Operand& a) {
  const char* const name = method == Method::cholesky ? "llt" : method == Method::lu ? "lu" : "qr";
  return converted(dense::factorize(current_device(), name, method, Argument(a)), adopt);
}

Value cholesky_factor(const Factors& factors) {
  dense::require_usable(lowered(factors));
  return factors.packed;
}

double cholesky_log_determinant(const Factors& factors) {
  return dense::log_determinant(current_device(), lowered(factors));
}
std::complex<double> lu_determinant(const Factors& factors) {
  return dense::determinant(current_device(), lowered(factors));
}
Value qr_orthogonal(const Factors& factors) {
  return adopt(dense::orthogonal_factor(current_device(), lowered(factors)));
}
Value qr_triangular(const Factors& factors) {
  return adopt(dense::triangular_factor(current_device(), lowered(factors)));
}
Value invert_factorized(const Factors& factors) { return adopt(dense::invert(current_device(), lowered(factors))); }

Value invert(const Operand& a) {
  return adopt(dense::invert(current_device(), dense::factorize(current_device(), "inverse", Method::lu, Argument(a))));
}

Value solve_factorized(const Factors& factors, const Operand& b) {
  return adopt(dense::solve(current_device(), lowered(factors), Argument(b)));
}

Value solve_square(Method method, const Operand& a, const Operand& b) {
  return adopt(dense::solve(current_device(), method, Argument(a), Argument(b)));
}

Value solve_triangular(const Operand& a, Triangle triangle, Diagonal diagonal, const Operand& b) {
  return adopt(dense::solve(current_device(), Argument(a), triangle, diagonal, Argument(b)));
}

Value solve_least_squares(const Operand& a, const Operand& b, std::optional<double> cutoff, Index* rank) {
  return adopt(dense::least_squares(current_device(), Argument(a), Argument(b), cutoff, rank));
}

Spectrum hermitian_spectrum(const Operand& a, Index first, Index count, bool vectors) {
  return lifted(dense::eigh(current_device(), Argument(a), first, count, vectors));
}

Spectrum general_spectrum(const Operand& a, bool vectors) {
  return lifted(dense::eig(current_device(), Argument(a), vectors));
}

Spectrum singular_spectrum(const Operand& a, bool vectors) {
  return lifted(dense::svd(current_device(), vectors ? "svd" : "singular_values", Argument(a), Part::all, vectors));
}

}  // namespace eigenlift::detail
