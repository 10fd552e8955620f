#include "src/linalg/eigen_probe.hpp"

#include <random>

#include "src/linalg/backend.hpp"
#include "src/linalg/working_copy.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

/// One probe may happen to be nearly orthogonal to a residual, but not all of these.
constexpr Index probes = 4;

Array from_host(Device& device, ScalarType type, Index rows, const std::vector<std::complex<double>>& values) {
  Array result = allocate(device, type, rows, static_cast<Index>(values.size()) / rows, "eig's check");
  with_field(type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    std::vector<T> host;
    host.reserve(values.size());
    for (const std::complex<double> value : values) host.push_back(narrowed<T>(value));
    device.upload({host.data(), type, rows, result.cols, 1, rows}, result);
  });
  return result;
}

std::vector<std::complex<double>> adjoint_times(Device& device, const View& a, const View& b) {
  const Array result = allocate(device, a.type, a.cols, b.cols, "eig's check");
  device.linalg().gemm(number(a.type, 1), a.adjoint(), b, {}, result);
  return peek_widened(device, result);
}

}  // namespace

EigenProbe::EigenProbe(const Array& a) {
  Device& device = a.device();
  std::mt19937 random;
  std::normal_distribution<float> normal;
  std::vector<std::complex<double>> columns(static_cast<std::size_t>(a.rows * probes));
  for (std::complex<double>& entry : columns) entry = normal(random);
  const auto images = adjoint_times(device, a, from_host(device, a.type, a.rows, columns));
  columns.insert(columns.end(), images.begin(), images.end());
  columns_ = from_host(device, complex_type(a.type), a.rows, columns);
  tolerance_ =
      static_cast<double>(2 * a.rows + 16) * epsilon_of(a.type) * device.linalg().norm({a.data, a.type, a.size(), 1});
}

bool EigenProbe::accepts(const View& values, const View& vectors) const {
  const auto lambda = peek_widened(columns_.device(), values);
  const auto products = adjoint_times(columns_.device(), columns_, vectors);
  for (std::size_t j = 0; j < lambda.size(); ++j) {
    const std::complex<double>* const column = &products[2 * probes * j];
    for (Index p = 0; p < probes; ++p) {
      if (!(std::abs(column[probes + p] - lambda[j] * column[p]) <= tolerance_)) return false;
    }
  }
  return true;
}

}  // namespace eigenlift::detail
