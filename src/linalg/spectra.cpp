// Eigenvalues and singular values.
#include <algorithm>
#include <utility>

#include "src/linalg/eigen_probe.hpp"
#include "src/linalg/factors.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

/// Calls `attempt(device, driver)`, which makes its own working copy, until it succeeds: with the device's fast
/// driver, then its careful one, and then on the host.
template <class Attempt>
Spectrum first_success(Device& device, const char* function, const Attempt& attempt) {
  for (const Driver driver : {Driver::fast, Driver::careful}) {
    if (std::optional<Spectrum> result = attempt(device, driver)) return *std::move(result);
  }
  if (device.address_space == Device::host) throw NumericalError(message(function, ": the iteration did not converge"));
  count_host_fallback(device, function);
  Spectrum result = first_success(device_in(Device::host), function, attempt);
  for (const Value* part : {&result.values, &result.left, &result.right}) {
    if (part->node) resident(device, *part);
  }
  return result;
}

/// The first columns of a matrix, in memory that is no larger than they are.
Value leading(const Array& a, Index rows, Index cols) {
  const Value part = adopt(a.showing(a.block(0, 0, rows, cols)));
  return rows == a.rows && cols == a.cols ? part : copy_of(a.device(), part);
}

}  // namespace

Spectrum hermitian_spectrum(const Operand& a, Index first, Index count, bool vectors) {
  const char* function = vectors ? "eigh" : "eigvalsh";
  require_square(function, a);
  if (first < 0 || count < 0 || count > a.rows - first)
    throw ArgumentError(
        message(function, ": a ", shape(a), " matrix does not have ", count, " eigenvalues from number ", first));
  if (count == 0) return {make_node(Op::stored, real_type(a.type), 0, 1), {}, make_node(Op::stored, a.type, a.rows, 0)};

  return first_success(current_device(), function, [&](Device& device, Driver driver) -> std::optional<Spectrum> {
    const Array values = allocate(device, real_type(a.type), a.rows, 1, "the eigenvalues");
    const WorkingCopy work = scaled_copy(device, function, a, Part::hermitian);
    if (!device.linalg().eigh(driver, work, first, count, values, vectors)) return std::nullopt;
    finish_result(values.showing(values.block(0, 0, count, 1)), work.exponent, function, "an eigenvalue");
    return Spectrum{leading(values, count, 1), {}, vectors ? leading(work, a.rows, count) : Value()};
  });
}

Spectrum general_spectrum(const Operand& a, bool vectors) {
  const char* function = vectors ? "eig" : "eigvals";
  require_square(function, a);
  return first_success(current_device(), function, [&](Device& device, Driver driver) -> std::optional<Spectrum> {
    const Array values = allocate(device, complex_type(a.type), a.rows, 1, "the eigenvalues");
    const Array right = allocate(device, values.type, a.rows, vectors ? a.rows : 0, "the eigenvectors");
    const WorkingCopy work = scaled_copy(device, function, a, Part::all);
    const auto probe = right.empty() ? std::nullopt : std::optional(EigenProbe(work));
    if (!work.empty() && !device.linalg().eig(driver, work, values, right)) return std::nullopt;
    if (probe && !probe->accepts(values, right)) return std::nullopt;
    finish_result(values, work.exponent, function, "an eigenvalue");
    return Spectrum{adopt(values), {}, adopt(right)};
  });
}

Spectrum decompose_singular(Device& first_choice, const char* function, const Operand& a, Part part, bool vectors) {
  const Index k = std::min(a.rows, a.cols);
  return first_success(first_choice, function, [&](Device& device, Driver driver) -> std::optional<Spectrum> {
    const Array values = allocate(device, real_type(a.type), k, 1, "the singular values");
    const Array u = allocate(device, a.type, a.rows, vectors ? k : 0, "the left singular vectors");
    const Array v = allocate(device, a.type, a.cols, vectors ? k : 0, "the right singular vectors");
    const WorkingCopy work = tall_working_copy(device, function, a, part);
    const bool wide = a.rows < a.cols;  // Then it is Aᴴ = V S Uᴴ that is decomposed.
    if (!work.empty() && !device.linalg().svd(driver, work, values, wide ? v : u, wide ? u : v)) return std::nullopt;
    finish_result(values, work.exponent, function, "a singular value");
    return Spectrum{adopt(values), adopt(u), adopt(v)};
  });
}

Spectrum singular_spectrum(const Operand& a, bool vectors) {
  return decompose_singular(current_device(), vectors ? "svd" : "singular_values", a, Part::all, vectors);
}

}  // namespace eigenlift::detail
