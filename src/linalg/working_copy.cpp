#include "src/linalg/working_copy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

WorkingCopy& WorkingCopy::require_finite() {
  if (fault) throw NumericalError(*fault);
  return *this;
}

WorkingCopy& WorkingCopy::normalise() { return scale_below(0); }

WorkingCopy& WorkingCopy::bring_into_range() { return scale_below(is_single(type) ? 44 : 480); }

WorkingCopy& WorkingCopy::scale_below(int highest_exponent) {
  const int present = largest > 0 ? std::ilogb(largest) : 0;
  exponent = present - std::clamp(present, 0, highest_exponent);
  if (exponent != 0) device().elementwise().scale(*this, -exponent);
  return *this;
}

WorkingCopy load(Role role, const Operand& a, Part part, const Array& memory) {
  WorkingCopy work{memory, std::nullopt};
  if (work.empty()) return work;
  Device& device = work.device();
  evaluate(device, a, work);
  device.elementwise().keep(work, part);
  const Survey survey = device.elementwise().survey(work, part);
  work.largest = survey.largest;
  if (const auto at = survey.non_finite) {
    work.fault = message(role.function, ": entry (", at->row, ", ", at->col, ") of ", role.argument,
                         of_member(a.batched, at->member), " is not finite");
  }
  return work;
}

void WorkingCopy::reload(const Operand& a) const {
  evaluate(device(), a, *this);
  if (exponent != 0) device().elementwise().scale(*this, -exponent);
}

WorkingCopy working_copy(Device& device, Role role, const Operand& a, Part part, Index count) {
  return load(role, a, part, allocate(device, a.type, a.rows, a.cols, "a solver's working copy", count));
}

WorkingCopy scaled_copy(Device& device, const char* function, const Operand& a, Part part) {
  return working_copy(device, {function, "A"}, a, part).require_finite().normalise();
}

WorkingCopy tall_working_copy(Device& device, const char* function, const Operand& a, Part part) {
  if (a.rows >= a.cols) return scaled_copy(device, function, a, part);
  return working_copy(device, {function, "A's adjoint"}, transposed(a, true), part).require_finite().normalise();
}

void convert_into(const Array& from, const View& to) {
  evaluate(from.device(), convert(to.type, operand_of(adopt(from))), to);
}

Array converted_copy(ScalarType type, const Array& a) {
  Array result = allocate(a.device(), type, a.rows, a.cols, "a solver's working copy");
  convert_into(a, result);
  return result;
}

Value squared_magnitudes(const Operand& x) { return transform(is_complex_type(x.type) ? Op::abs2 : Op::square, x); }

void finish_result(const Array& result, int exponent, const char* function, const char* what) {
  if (result.empty()) return;
  ElementwiseBackend& elementwise = result.device().elementwise();
  if (exponent != 0) elementwise.scale(result, exponent);
  if (const auto at = elementwise.survey(result, Part::all).non_finite)
    throw NumericalError(message(function, ": ", what, of_member(result.count > 1, at->member),
                                 " overflows; the matrix is too near singular, or the data too large"));
}

void require_square(const char* function, const Operand& a) {
  if (a.rows != a.cols) throw ShapeError(message(function, ": A is ", shape(a), ", but must be square"));
}

void require_rows(const char* function, Index rows, Index cols, const Operand& b) {
  if (b.rows != rows)
    throw ShapeError(
        message(function, ": A is ", shape(rows, cols), " and B is ", shape(b), ", but their rows must match"));
}

Number number(ScalarType type, double value) {
  return is_single(type) ? Number::of(static_cast<float>(value)) : Number::of(value);  // An imaginary part follows.
}

std::complex<double> widened(ScalarType type, Number x) {
  return with_field(type, [&](auto tag) { return std::complex<double>(x.as<typename decltype(tag)::type>()); });
}

double epsilon_of(ScalarType type) {
  return is_single(type) ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

std::vector<std::complex<double>> peek_widened(Device& device, const View& values) {
  return with_field(values.type, [&](auto tag) {
    const auto host = peek<typename decltype(tag)::type>(device, values);
    return std::vector<std::complex<double>>(host.begin(), host.end());
  });
}

std::string of_member(bool batched, Index member) { return batched ? message(" of batch member ", member) : ""; }

}  // namespace eigenlift::detail
