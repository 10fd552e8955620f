#include "src/ops/arrays.hpp"

#include <limits>

#include "src/ops/reducers.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

void copy(Device& device, const View& from, const View& to) {
  if (!to.empty()) device.elementwise().copy(from, to);
}

void fill(Device& device, const View& to, Number value) {
  Pass pass;
  pass.append(Op::stored, to.type).set_constant(to.type, value);
  store(device, pass, to);
}

Array copy_across(const Array& source, Device& target) {
  Array result = allocate(target, source.type, source.rows, source.cols, "a matrix from another context");
  Device& origin = source.device();
  if (origin.address_space == target.address_space) {
    origin.synchronize();
    copy(target, source, result);
    target.synchronize();  // The origin may reuse the memory once we let go of it.
    return result;
  }
  if (origin.address_space == Device::host) {
    target.upload(source, result);
  } else if (target.address_space == Device::host) {
    origin.download(source, result);
  } else {
    return copy_across(copy_across(source, device_in(Device::host)), target);
  }
  target.counters->add_upload(result.bytes());
  return result;
}

void store(Device& device, Pass& pass, const View& to) {
  if (to.empty()) return;
  pass.rows = to.rows;
  pass.cols = to.cols;
  pass.type = to.type;
  pass.out = to.data;
  pass.out_strides = {to.row_stride, to.col_stride};
  if (runs_along_rows(to)) pass.transpose();
  pass.flatten();
  device.elementwise().run(device, pass);
}

void reduce(Device& device, Pass& pass, const Ending& ending) {
  pass.end_with(ending);
  if (pass.whole) {
    // One long column if the memory allows, and otherwise the fewest columns, since each leaves a partial result.
    if (pass.inputs_along_rows() > pass.inputs_down_columns()) pass.transpose();
    pass.flatten();
    if (pass.rows < pass.cols) pass.transpose();
  }
  device.elementwise().run(device, pass);
}

Array allocate_accumulators(Device& device, Index count) {
  return allocate(device, ScalarType::index, sizeof(Accumulator) / sizeof(Index), count, "a reduction's workspace");
}

double sum_of_squares(Device& device, const View& x) {
  const Array sum = allocate(device, real_type(x.type), 1, 1, "a reduction's result");
  reduce(device, Pass().read(x).then(Op::abs2), {Reduction::sum, Nans::win, true, sum.data});
  return peek_widened(device, sum)[0].real();
}

Number number(ScalarType type, std::complex<double> value) {
  if (!is_complex_type(type))
    return with_scalar(type, [&](auto tag) { return Number::of(typename decltype(tag)::type(value.real())); });
  return is_single(type) ? Number::of(std::complex<float>(value)) : Number::of(value);
}

std::complex<double> widened(ScalarType type, Number x) {
  return with_field(type, [&](auto tag) { return std::complex<double>(x.as<typename decltype(tag)::type>()); });
}

std::vector<std::complex<double>> peek_widened(Device& device, const View& values) {
  return with_field(values.type, [&](auto tag) {
    const auto host = peek<typename decltype(tag)::type>(device, values);
    return std::vector<std::complex<double>>(host.begin(), host.end());
  });
}

double epsilon_of(ScalarType type) {
  return is_single(type) ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

}  // namespace eigenlift::detail
