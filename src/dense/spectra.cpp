// Eigenvalues and singular values.
#include <algorithm>
#include <utility>

#include "src/dense/factors.hpp"
#include "src/dense/probes.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::dense {
namespace {

using Kind = SpectrumProbe::Kind;

/// One way to look for a spectrum.
struct Attempt {
  Device& device;
  Driver driver;
  bool dithered;

  /// Takes the probe from a normalized working copy, and only then dithers that.
  SpectrumProbe prepare(Kind kind, const WorkingCopy& work, bool vectors) const {
    SpectrumProbe probe(kind, work, vectors);
    if (dithered) device.linalg().probes().dither(work, Dither::absolute);
    return probe;
  }
};

/// Calls `run(attempt)`, which makes its own working copy, until it succeeds: with the device's fast driver and its
/// careful one, with both on a dithered matrix, and then on the host. A general matrix is not dithered, since its
/// eigenvalues can depend on its smallest entries.
template <class Run>
Spectrum first_success(Device& device, const char* function, const InputShape& a, Kind kind, const Run& run) {
  for (const bool dithered : {false, true}) {
    if (dithered && kind == Kind::general) break;
    for (const Driver driver : {Driver::fast, Driver::careful}) {
      if (std::optional<Spectrum> result = run(Attempt{device, driver, dithered})) return *std::move(result);
    }
  }
  if (device.address_space == Device::host) throw NumericalError(message(function, ": the iteration did not converge"));
  count_host_fallback(function, a.rows, a.cols);
  Spectrum result = first_success(device_in(Device::host), function, a, kind, run);
  for (Array* part : {&result.values, &result.left, &result.right}) *part = ArrayInput(*part).whole(device);
  return result;
}

/// Part of a matrix, in memory that is no larger than it is.
Array trimmed(const Array& a, const View& part) {
  return part.size() == a.size() ? a : converted_copy(a.type, a.showing(part));
}

}  // namespace

Spectrum eigh(Device& first_choice, const Input& a, Index first, Index count, bool vectors) {
  const char* function = vectors ? "eigh" : "eigvalsh";
  require_square(function, a);
  if (first < 0 || count < 0 || count > a.rows - first)
    throw ArgumentError(
        message(function, ": a ", shape(a), " matrix does not have ", count, " eigenvalues from number ", first));
  if (count == 0) return {zeros(first_choice, real_type(a.type), 0, 1), {}, zeros(first_choice, a.type, a.rows, 0)};

  const auto run = [&](const Attempt& attempt) -> std::optional<Spectrum> {
    Device& device = attempt.device;
    const Array values = allocate(device, real_type(a.type), a.rows, 1, "the eigenvalues");
    const WorkingCopy work = scaled_copy(device, function, a, Part::hermitian);
    const SpectrumProbe probe = attempt.prepare(Kind::hermitian, work, vectors);
    // Values alone can be tested only all together, and a few cost as much as all.
    const Index skipped = vectors ? first : 0;
    const View found = values.block(0, 0, vectors ? count : a.rows, 1);
    const View right = work.block(0, 0, a.rows, vectors ? count : 0);
    if (!device.linalg().eigh(attempt.driver, work, skipped, found.rows, values, vectors)) return std::nullopt;
    if (!probe.accepts(found, right, right)) return std::nullopt;
    const View chosen = values.block(first - skipped, 0, count, 1);
    finish_result(values.showing(chosen), work.exponent, function, "an eigenvalue");
    return Spectrum{trimmed(values, chosen), {}, vectors ? trimmed(work, right) : Array()};
  };
  return first_success(first_choice, function, a, Kind::hermitian, run);
}

Spectrum eig(Device& first_choice, const Input& a, bool vectors) {
  const char* function = vectors ? "eig" : "eigvals";
  require_square(function, a);
  const auto run = [&](const Attempt& attempt) -> std::optional<Spectrum> {
    Device& device = attempt.device;
    const Array values = allocate(device, complex_type(a.type), a.rows, 1, "the eigenvalues");
    const Array right = allocate(device, values.type, a.rows, vectors ? a.rows : 0, "the eigenvectors");
    if (values.empty()) return Spectrum{values, {}, right};
    // Balancing can make the smallest entries count, so they must not underflow first.
    const WorkingCopy work = working_copy(device, {function, "A"}, a).require_finite().bring_into_range();
    const SpectrumProbe probe = attempt.prepare(Kind::general, work, vectors);
    if (!device.linalg().eig(attempt.driver, work, values, right)) return std::nullopt;
    if (!probe.accepts(values, right, right)) return std::nullopt;
    finish_result(values, work.exponent, function, "an eigenvalue");
    return Spectrum{values, {}, right};
  };
  return first_success(first_choice, function, a, Kind::general, run);
}

Spectrum svd(Device& first_choice, const char* function, const Input& a, Part part, bool vectors) {
  const Index k = std::min(a.rows, a.cols);
  const auto run = [&](const Attempt& attempt) -> std::optional<Spectrum> {
    Device& device = attempt.device;
    const Array values = allocate(device, real_type(a.type), k, 1, "the singular values");
    const Array u = allocate(device, a.type, a.rows, vectors ? k : 0, "the left singular vectors");
    const Array v = allocate(device, a.type, a.cols, vectors ? k : 0, "the right singular vectors");
    if (k == 0) return Spectrum{values, u, v};
    const WorkingCopy work = tall_working_copy(device, function, a, part);
    const SpectrumProbe probe = attempt.prepare(Kind::singular, work, vectors);
    const bool wide = a.rows < a.cols;  // Then it is Aᴴ = V S Uᴴ that is decomposed.
    const View& left = wide ? v : u;
    const View& right = wide ? u : v;
    if (!device.linalg().svd(attempt.driver, work, values, left, right)) return std::nullopt;
    if (!probe.accepts(values, left, right)) return std::nullopt;
    finish_result(values, work.exponent, function, "a singular value");
    return Spectrum{values, u, v};
  };
  return first_success(first_choice, function, a, Kind::singular, run);
}

}  // namespace eigenlift::detail::dense
