// The solvers and decompositions of values.
#include "eigenlift/core/expression.hpp"
#include "eigenlift/core/linalg.hpp"
#include "src/api/rates.hpp"
#include "src/dense/dense.hpp"
#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"

namespace eigenlift::detail {
namespace {

template <class From, class Convert>
auto converted(const FactorsIn<From>& factors, Convert convert) {
  const auto& [method, packed, auxiliary, exponent, failure, complete] = factors;
  return FactorsIn<decltype(convert(packed))>{method, convert(packed), convert(auxiliary), exponent, failure, complete};
}

constexpr Rates rates_of(Method method) {
  return method == Method::cholesky ? cholesky_rates : method == Method::lu ? lu_rates : qr_rates;
}

/// Of a decomposition, and of solving with it if there is a b.
auto decomposing(const Operand& a, Rates rates, const Operand* b = nullptr) {
  return [&a, rates, b](Work& work) {
    const auto n = static_cast<double>(std::min(a.rows, a.cols));
    const double size =
        static_cast<double>(a.count * a.rows) * static_cast<double>(a.cols) * (is_complex_type(a.type) ? 4 : 1);
    constexpr double checks = 4;  // For each coefficient.
    work.read(a);
    work.add({size * (n * rates.host + checks), rates.on_device(size, n)});
    if (b == nullptr) return;
    work.read(*b);
    work.multiply(a.type, std::max(a.count, b->count) * a.rows, a.cols, b->cols);
  };
}

/// Of using a triangle or two for so many right-hand sides.
void substitute(Work& work, const Operand& factors, Index sides) {
  work.read(factors);
  work.multiply(factors.type, factors.rows, factors.cols, 2 * sides + 16);
  work.add({0, 60e3 + 50 * static_cast<double>(factors.cols)});
}

auto applying(const Factors& factors, Index sides, const Operand* b = nullptr) {
  return [&factors, sides, b](Work& work) {
    substitute(work, operand_of(factors.packed), sides);
    if (b != nullptr) work.read(*b);
  };
}

/// Brings the factors to the current device.
dense::Factors lowered(const Factors& factors) {
  return converted(factors, [](const Value& matrix) { return resident(current_device(), matrix); });
}

Spectrum lifted(const dense::Spectrum& found) { return {adopt(found.values), adopt(found.left), adopt(found.right)}; }

}  // namespace

Factors factorize(Method method, const Operand& a) {
  const char* const name = method == Method::cholesky ? "llt" : method == Method::lu ? "lu" : "qr";
  const Operation operation(name, decomposing(a, rates_of(method)));
  return converted(dense::factorize(operation.device(), name, method, Argument(a)), adopt);
}

Value packed_factors(const Factors& factors) {
  if (!factors.complete) throw NumericalError(factors.failure.get());
  if (factors.exponent == 0) return factors.packed;
  const Value r = qr_triangular(factors);
  const Operation operation("matrixQR", applying(factors, 0));
  const Array packed = computed(operation.device(), factors.packed);
  const Operand top = operand_of(factors.packed.through({r.rows(), r.cols()}));
  evaluate(operation.device(), overlay(operand_of(r), top, Triangle::upper, true),
           packed.block(0, 0, r.rows(), r.cols()));
  return adopt(packed);
}

std::complex<double> determinant_of(const Factors& factors, bool sign_only) {
  const Operation operation("determinant", applying(factors, 0));
  return dense::determinant(operation.device(), lowered(factors), sign_only);
}

double log_determinant_of(const Factors& factors) {
  const Operation operation("logDeterminant", applying(factors, 0));
  return dense::log_determinant(operation.device(), lowered(factors));
}

void read_swaps(const Factors& factors, Index* rows) {
  const Operation operation("permutationP", applying(factors, 0));
  if (!factors.complete) throw NumericalError(factors.failure.get());
  for (const Index row : peek<Index>(operation.device(), resident(operation.device(), factors.auxiliary)))
    *rows++ = row - 1;
}

Value qr_multiply(const Factors& factors, Index count, const Operand& b, bool adjoint) {
  const Operation operation("householderQ", applying(factors, b.cols, &b));
  return adopt(dense::multiply_by_q(operation.device(), lowered(factors), count, Argument(b), adjoint));
}

Value qr_orthogonal(const Factors& factors) {
  const Operation operation("matrixQ", applying(factors, factors.packed.cols()));
  return adopt(dense::orthogonal_factor(operation.device(), lowered(factors)));
}

Value qr_triangular(const Factors& factors) {
  const Operation operation("matrixR", applying(factors, 0));
  return adopt(dense::triangular_factor(operation.device(), lowered(factors)));
}

Value invert_factorized(const Factors& factors) {
  const Operation operation("inverse", applying(factors, factors.packed.cols()));
  return adopt(dense::invert(operation.device(), lowered(factors)));
}

Value invert(const Operand& a) {
  const Operation operation("inverse", decomposing(a, lu_rates, &a));
  return adopt(
      dense::invert(operation.device(), dense::factorize(operation.device(), "inverse", Method::lu, Argument(a))));
}

Value solve_factorized(const Factors& factors, const Operand& b, bool adjoint) {
  const Operation operation("solve with factors", applying(factors, b.cols, &b));
  return adopt(dense::solve(operation.device(), lowered(factors), Argument(b), adjoint));
}

Value solve_square(Method method, const Operand& a, const Operand& b) {
  const Operation operation(method == Method::cholesky ? "solve_spd" : "solve", decomposing(a, rates_of(method), &b));
  return adopt(dense::solve(operation.device(), method, Argument(a), Argument(b)));
}

Value solve_triangular(const Operand& a, Triangle triangle, Diagonal diagonal, const Operand& b) {
  const Operation operation("triangular solve", [&](Work& work) {
    substitute(work, a, b.cols);
    work.read(b);
  });
  return adopt(dense::solve(operation.device(), Argument(a), triangle, diagonal, Argument(b)));
}

Value solve_least_squares(const Operand& a, const Operand& b, std::optional<double> cutoff, Index* rank) {
  const Operation operation("lstsq", decomposing(a, singular_rates, &b));
  return adopt(dense::least_squares(operation.device(), Argument(a), Argument(b), cutoff, rank));
}

Spectrum hermitian_spectrum(const Operand& a, Index first, Index count, bool vectors) {
  const Operation operation(vectors ? "eigh" : "eigvalsh", decomposing(a, hermitian_rates));
  return lifted(dense::eigh(operation.device(), Argument(a), first, count, vectors));
}

Spectrum general_spectrum(const Operand& a, bool vectors) {
  const Operation operation(vectors ? "eig" : "eigvals", decomposing(a, general_rates));
  return lifted(dense::eig(operation.device(), Argument(a), vectors));
}

Spectrum singular_spectrum(const Operand& a, bool vectors) {
  const char* const name = vectors ? "svd" : "singular_values";
  const Operation operation(name, decomposing(a, singular_rates));
  return lifted(dense::svd(operation.device(), name, Argument(a), Part::all, vectors));
}

Spectrum hermitian_spectra(const Operand& batch) {
  const Operation operation("eigh", decomposing(batch, batch_rates));
  return lifted(dense::eigh_each(operation.device(), Argument(batch)));
}

Spectrum singular_spectra(const Operand& batch) {
  const Operation operation("svd", decomposing(batch, batch_rates));
  return lifted(dense::svd_each(operation.device(), Argument(batch)));
}

bool is_graded(const Operand& a, const Operand& singular_values) {
  // Each singular value was found to within a rounding of the largest. Rotations do better only by as much as the rows
  // or the columns differ in size.
  const auto spreads = [](const Operand& sizes, double most) {
    const auto extreme = [&](Reduction which) { return widened(sizes.type, reduce(which, sizes).value).real(); };
    return extreme(Reduction::max) > most * extreme(Reduction::min);
  };
  const auto sizes = [&](Each each) {
    return operand_of(reduce_each(each, Reduction::max, operand_of(transform(Op::abs, a))));
  };
  return a.rows > 0 && a.cols > 0 && spreads(singular_values, 1000) &&
         (spreads(sizes(Each::column), 32) || spreads(sizes(Each::row), 32));
}

Value completed(const Operand& columns) {
  const Operand ones = operand_of(identity(columns.type, columns.rows, columns.rows));
  const Operation operation("svd", decomposing(columns, qr_rates, &ones));
  Device& device = operation.device();
  const dense::Factors factors = dense::factorize(device, "svd", Method::qr, Argument(columns));
  const Array q = dense::multiply_by_q(device, factors, columns.cols, Argument(ones), false);
  evaluate(device, columns, q.block(0, 0, q.rows, columns.cols));
  return adopt(q);
}

}  // namespace eigenlift::detail
