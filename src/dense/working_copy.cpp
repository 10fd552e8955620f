#include "src/dense/working_copy.hpp"

#include <algorithm>
#include <cmath>

namespace eigenlift::detail::dense {

WorkingCopy& WorkingCopy::require_finite() {
  if (fault) throw NumericalError(*fault);
  return *this;
}

WorkingCopy& WorkingCopy::normalize() { return scale_below(0); }

WorkingCopy& WorkingCopy::bring_into_range() { return scale_below(is_single(type) ? 44 : 480); }

WorkingCopy& WorkingCopy::scale_below(int highest_exponent) {
  const int present = largest > 0 ? std::ilogb(largest) : 0;
  exponent = present - std::clamp(present, 0, highest_exponent);
  if (exponent != 0) device().elementwise().scale(*this, -exponent);
  return *this;
}

WorkingCopy load(Role role, const Input& a, Part part, const Array& memory) {
  WorkingCopy work{memory, std::nullopt};
  if (work.empty()) return work;
  Device& device = work.device();
  a.write(device, work, role.adjoint);
  device.elementwise().keep(work, part);
  const Survey survey = device.elementwise().survey(work, part);
  work.largest = survey.largest;
  if (const auto at = survey.non_finite) {
    work.fault = message(role.function, ": entry (", at->row, ", ", at->col, ") of ", role.argument,
                         of_member(a.batched, at->member), " is not finite");
  }
  return work;
}

void WorkingCopy::reload(const Input& a, bool adjoint) const {
  a.write(device(), *this, adjoint);
  if (exponent != 0) device().elementwise().scale(*this, -exponent);
}

WorkingCopy working_copy(Device& device, Role role, const Input& a, Part part, Index count) {
  return load(role, a, part, allocate(device, a.type, a.rows, a.cols, "a solver's working copy", count));
}

WorkingCopy scaled_copy(Device& device, const char* function, const Input& a, Part part) {
  return working_copy(device, {function, "A"}, a, part).require_finite().normalize();
}

WorkingCopy tall_working_copy(Device& device, const char* function, const Input& a, Part part) {
  if (a.rows >= a.cols) return scaled_copy(device, function, a, part);
  const Array memory = allocate(device, a.type, a.cols, a.rows, "a solver's working copy");
  return load({function, "A's adjoint", true}, a, part, memory).require_finite().normalize();
}

void convert_into(const Array& from, const View& to) {
  if (from.type == to.type) return copy(from.device(), from, to);
  Pass pass;
  pass.read(from).then(Op::cast).last().stored = to.type;
  pass.admit(to.type);
  store(from.device(), pass, to);
}

Array converted_copy(ScalarType type, const Array& a) {
  Array result = allocate(a.device(), type, a.rows, a.cols, "a solver's working copy");
  convert_into(a, result);
  return result;
}

Array zeros(Device& device, ScalarType type, Index rows, Index cols, bool identity) {
  Array result = allocate(device, type, rows, cols, identity ? "an identity matrix" : "a solver's result");
  fill(device, result, {});
  if (identity) fill(device, result.diagonal(), number(type, 1));
  return result;
}

void finish_result(const Array& result, int exponent, const char* function, const char* what) {
  if (result.empty()) return;
  ElementwiseBackend& elementwise = result.device().elementwise();
  if (exponent != 0) elementwise.scale(result, exponent);
  if (const auto at = elementwise.survey(result, Part::all).non_finite)
    throw NumericalError(message(function, ": ", what, of_member(result.count > 1, at->member),
                                 " overflows; the matrix is too near singular, or the data too large"));
}

void require_square(const char* function, const Input& a) {
  if (a.rows != a.cols) throw ShapeError(message(function, ": A is ", shape(a), ", but must be square"));
}

void require_rows(const char* function, Index rows, Index cols, const Input& b) {
  if (b.rows != rows)
    throw ShapeError(
        message(function, ": A is ", shape(rows, cols), " and B is ", shape(b), ", but their rows must match"));
}

std::string of_member(bool batched, Index member) { return batched ? message(" of batch member ", member) : ""; }

}  // namespace eigenlift::detail::dense
