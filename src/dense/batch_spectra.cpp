// The spectra of each member of a batch.
#include <algorithm>

#include "src/dense/factors.hpp"

namespace eigenlift::detail::dense {
namespace {

/// Beyond this, the solvers of single matrices are quicker, although each is a call of its own.
Index most_jacobi_columns(const Device& device) { return device.address_space == Device::host ? 10 : 64; }

Array stacked_result(Device& device, ScalarType type, const Input& batch, Index rows, Index cols) {
  constexpr const char* purpose = "a batch of spectra";
  return allocate(device, type, checked_product(batch.count, rows, purpose), cols, purpose);
}

/// `solve(member)` serves where the members are large.
template <class Solve>
Spectrum each_spectrum(const char* function, const WorkingCopy& work, const Spectrum& result, const Solve& solve) {
  if (work.empty()) return result;
  Device& device = work.device();
  const auto members = [&](const Array& all) { return all.unstacked(work.count, all.rows / work.count); };
  if (std::min(work.rows, work.cols) > most_jacobi_columns(device)) {
    const auto solve_member = [&](Index k) {
      try {
        return solve(ArrayInput(work.showing(work.member(k))));
      } catch (const NumericalError& error) {
        throw NumericalError(message(error.what(), " (batch member ", k, ")"));
      }
    };
    for (Index k = 0; k < work.count; ++k) {
      const Spectrum found = solve_member(k);
      for (const auto part : {&Spectrum::values, &Spectrum::left, &Spectrum::right})
        copy(device, found.*part, members(result.*part).member(k));
    }
    return result;
  }
  if (work.rows >= work.cols) {
    device.linalg().jacobi({work, members(result.values), members(result.left), members(result.right)});
  } else {  // Aᴴ = V S Uᴴ.
    const Array adjoints = allocate(device, work.type, work.cols, work.rows, "a solver's working copy", work.count);
    copy(device, work.adjoint(), adjoints);
    device.linalg().jacobi({adjoints, members(result.values), members(result.right), members(result.left)});
  }
  finish_result(result.values.showing(members(result.values)), 0, function, "a value");
  return result;
}

}  // namespace

Spectrum eigh_each(Device& device, const Input& batch) {
  require_square("eigh", batch);
  const Index n = batch.rows;
  const Spectrum result{
      stacked_result(device, real_type(batch.type), batch, n, 1), {}, stacked_result(device, batch.type, batch, n, n)};
  const WorkingCopy work = working_copy(device, {"eigh", "A"}, batch, Part::hermitian, batch.count).require_finite();
  return each_spectrum("eigh", work, result, [&](const Input& a) { return eigh(device, a, 0, n, true); });
}

Spectrum svd_each(Device& device, const Input& batch) {
  const Index k = std::min(batch.rows, batch.cols);
  const Spectrum result{stacked_result(device, real_type(batch.type), batch, k, 1),
                        stacked_result(device, batch.type, batch, batch.rows, k),
                        stacked_result(device, batch.type, batch, batch.cols, k)};
  const WorkingCopy work = working_copy(device, {"svd", "A"}, batch, Part::all, batch.count).require_finite();
  return each_spectrum("svd", work, result, [&](const Input& a) { return svd(device, "svd", a, Part::all, true); });
}

}  // namespace eigenlift::detail::dense
