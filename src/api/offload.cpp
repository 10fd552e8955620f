// Offloaded work: from Eigen's memory through the library's own operations, and back.
#include "eigenlift/core/offload.hpp"

#include <vector>

#include "eigenlift/core/expression.hpp"
#include "eigenlift/core/linalg.hpp"
#include "src/dense/dense.hpp"
#include "src/eval/evaluate.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/parallel.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::offload {
namespace {

/// Runs `job` as one operation. Whatever it throws, Eigen's own code then gives Eigen's answer.
template <class Body>
bool attempt(const char* name, Device& device, const Body& job) noexcept try {
  const OperationScope scope(name, device);
  return job();
} catch (const std::exception&) {
  return false;
}

Operand from_host(const View& host) {
  Operand operand(host.type, host.rows, host.cols);
  operand.host = [host] { return HostArray{host, nullptr}; };
  return operand;
}

/// For an input that is read more than once.
Operand uploaded(const View& host) { return operand_of(store(from_host(host))); }

Array host_scratch(const View& like) {
  return allocate(current_context().host_side(), like.type, like.rows, like.cols, "an offloaded result");
}

void fetch(const Value& from, const View& to) {
  download(from, [&] { return to; });
}

struct Result {
  Value value;
  View to;
};

/// A download that fails may have written part of its destination. So one that would overwrite the input is held on the
/// host until all have arrived.
bool deliver(Device& device, const View& input, std::initializer_list<Result> results) {
  const bool may_fail = device.address_space != Device::host || results.size() > 1;
  std::vector<std::pair<Array, View>> held;
  for (const auto& [value, to] : results) {
    if (to.empty()) continue;
    if (may_fail && !input.empty() && spans_meet(to, input)) {
      fetch(value, held.emplace_back(host_scratch(to), to).first);
    } else {
      fetch(value, to);
    }
  }
  for (const auto& [from, to] : held) copy_on_host(from, to, omp_get_max_threads());
  return true;
}

double one_norm(const Operand& a) {
  const Operand sums = operand_of(reduce_each(Each::column, Reduction::sum, operand_of(transform(Op::abs, a))));
  return widened(sums.type, reduce(Reduction::max, sums).value).real();
}

Filling filling_of(Structure structure) {
  // clang-format off
  switch (structure) {
    case Structure::general:             return Filling::stored_zeros;
    case Structure::triangular:          return Filling::zeros;
    case Structure::unit_triangular:     return Filling::unit_diagonal;
    case Structure::strictly_triangular: return Filling::zero_diagonal;
    case Structure::hermitian:           return Filling::hermitian;
  }
  // clang-format on
  __builtin_unreachable();
}

bool is_general(const Structured& a) { return a.structure == Structure::general; }

/// A factor with all its coefficients. The host side reads a general one where it lies.
Array dense_form(Device& device, const Structured& a) {
  if (!is_general(a)) return computed(device, triangular_matrix(uploaded(a.view), a.triangle, filling_of(a.structure)));
  return device.is_host_side ? Array{a.view, std::make_shared<Buffer>(device)} : resident(device, from_host(a.view));
}

bool is_transpose(const View& a, const View& b) {
  return a.data == b.data && a.rows == b.cols && a.row_stride == b.col_stride && a.col_stride == b.row_stride;
}

/// Keeps the real and imaginary parts of the first vector of each conjugate pair. Returns false if the spectrum is not
/// exactly in such pairs, as after a complex iteration.
template <class Real>
bool pack_pairs(const View& values, const View& vectors, const View& packed) {
  const Strided<const std::complex<Real>> value(values);
  const Strided<const std::complex<Real>> from(vectors);
  const Strided<Real> to(packed);
  for (Index j = 0, next = 0; j < values.rows; j = next) {
    next = j + (value(j, 0).imag() == 0 ? 1 : 2);
    if (next > values.rows || value(j, 0).imag() < 0 || value(next - 1, 0) != std::conj(value(j, 0))) return false;
    for (Index i = 0; i < vectors.rows; ++i) {
      if (from(i, next - 1) != std::conj(from(i, j))) return false;
      to(i, next - 1) = from(i, j).imag();
      to(i, j) = from(i, j).real();
    }
  }
  return true;
}

}  // namespace

bool multiply(Device& device, Number alpha, const Structured& a, const Structured& b, bool adds,
              const Structured& c) noexcept {
  return attempt("offload: product", device, [&] {
    const ScalarType type = c.view.type;
    if (widened(type, alpha) == 0.0) return false;  // BLAS would not read the factors, and so miss a NaN.
    const Array left = dense_form(device, a);
    const bool is_gram = is_general(a) && is_general(b) && is_transpose(a.view, b.view);
    const Array right = !is_gram
                            ? dense_form(device, b)
                            : left.showing(a.view.conjugated == b.view.conjugated ? left.transposed() : left.adjoint());
    // The zeros beside a triangle are no terms of Eigen's sums, so they must not meet an infinity.
    if (!is_general(a) && device.elementwise().survey(right, Part::all).non_finite) return false;
    if (!is_general(b) && device.elementwise().survey(left, Part::all).non_finite) return false;

    if (device.is_host_side && !adds) {
      advise_huge_pages(c.view);
      dense::multiply(alpha, left, right, {}, c.view);
      return true;
    }
    const Operand old = is_general(c) ? from_host(c.view) : uploaded(c.view);
    const Array sum = adds ? computed(device, old) : allocate(device, type, old.rows, old.cols, "an offloaded product");
    dense::multiply(alpha, left, right, number(type, adds ? 1 : 0), sum);
    const Value result = is_general(c) ? adopt(sum) : overlay(operand_of(adopt(sum)), old, c.triangle, true);
    return deliver(device, adds ? c.view : View(), {{result, c.view}});
  });
}

bool solve(Device& device, const Structured& a, const View& b) noexcept {
  return attempt("offload: triangular solve", device, [&] {
    const Diagonal diagonal = a.structure == Structure::unit_triangular ? Diagonal::unit : Diagonal::stored;
    return deliver(device, b, {{solve_triangular(from_host(a.view), a.triangle, diagonal, from_host(b)), b}});
  });
}

bool cholesky(Device& device, const View& a, const View& packed, double& norm) noexcept {
  return attempt("offload: LLT", device, [&] {
    const Operand matrix = uploaded(a);
    const Factors factors = factorize(Method::cholesky, matrix);
    if (factors.failure) return false;
    norm = one_norm(operand_of(triangular_matrix(matrix, Triangle::lower, Filling::adjoint)));
    return deliver(device, a, {{overlay(operand_of(factors.packed), matrix, Triangle::lower, true), packed}});
  });
}

bool lu(Device& device, const View& a, const View& packed, const View& swaps, double& norm) noexcept {
  return attempt("offload: PartialPivLU", device, [&] {
    const Operand matrix = uploaded(a);
    const Factors factors = factorize(Method::lu, matrix);
    if (factors.failure || factors.method != Method::lu) return false;
    norm = one_norm(matrix);
    std::vector<Index> rows(static_cast<std::size_t>(a.rows));
    read_swaps(factors, rows.data());
    if (swaps.type == ScalarType::index) std::copy(rows.begin(), rows.end(), static_cast<Index*>(swaps.data));
    if (swaps.type == ScalarType::int32) std::copy(rows.begin(), rows.end(), static_cast<int*>(swaps.data));
    return deliver(device, a, {{factors.packed, packed}});
  });
}

bool qr(Device& device, const View& a, const View& packed, const View& coefficients) noexcept {
  return attempt("offload: HouseholderQR", device, [&] {
    const Factors factors = factorize(Method::qr, from_host(a));
    if (!factors.complete) return false;
    const Value& scales = factors.auxiliary;  // Eigen keeps the conjugates of LAPACK's.
    fetch({scales.node, scales.window, is_complex_type(a.type)}, coefficients);
    return deliver(device, a, {{packed_factors(factors), packed}});
  });
}

bool eigh(Device& device, const View& a, const View& values, const View& vectors) noexcept {
  return attempt("offload: SelfAdjointEigenSolver", device, [&] {
    const Spectrum found = hermitian_spectrum(from_host(a), 0, a.rows, !vectors.empty());
    return deliver(device, a, {{found.values, values}, {found.right, vectors}});
  });
}

bool eig(Device& device, const View& a, const View& values, const View& vectors) noexcept {
  return attempt("offload: EigenSolver", device, [&] {
    const Spectrum found = general_spectrum(from_host(a), !vectors.empty());
    const Array complex = host_scratch({nullptr, values.type, vectors.rows, vectors.cols});
    const Array packed = host_scratch(vectors);
    deliver(device, {}, {{found.values, values}, {found.right, complex}});
    if (!(is_single(a.type) ? pack_pairs<float> : pack_pairs<double>)(values, complex, packed)) return false;
    if (!vectors.empty()) copy_on_host(packed, vectors);
    return true;
  });
}

bool svd(Device& device, const View& a, bool relative, const View& values, const View& u, const View& v) noexcept {
  return attempt(relative ? "offload: JacobiSVD" : "offload: BDCSVD", device, [&] {
    const Operand matrix = relative ? uploaded(a) : from_host(a);
    const Spectrum found = singular_spectrum(matrix, !u.empty() || !v.empty());
    if (relative && is_graded(matrix, operand_of(found.values))) return false;
    const auto widened_to = [&](const View& to, const Value& thin) {
      return to.cols > values.rows ? completed(operand_of(thin)) : thin;
    };
    return deliver(device, a,
                   {{found.values, values}, {widened_to(u, found.left), u}, {widened_to(v, found.right), v}});
  });
}

}  // namespace eigenlift::detail::offload
