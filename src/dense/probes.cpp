#include "src/dense/probes.hpp"

#include <algorithm>
#include <cmath>

#include "src/dense/backend.hpp"

namespace eigenlift::detail::dense {
namespace {

using Values = std::vector<std::complex<double>>;

constexpr const char* check_purpose = "a solver's check";

/// Uniform noise of this amplitude has a variance of 1.
const double unit_variance = std::sqrt(3.0);

/// Noise of this amplitude keeps the sketch of any finite matrix finite.
double safe_amplitude(const View& a) { return 0.5 / static_cast<double>(a.rows); }

/// A stable solver's roundings add up at random, so its residual grows as √n.
double solver_tolerance(const View& a) {
  return (16 + 8 * std::sqrt(static_cast<double>(a.rows))) * epsilon_of(a.type);
}

Array random_matrix(Device& device, ScalarType type, Index rows, Index cols, double amplitude) {
  Array result = allocate(device, type, rows, cols, check_purpose);
  device.linalg().probes().randomize(result, amplitude);
  return result;
}

void multiply(Device& device, const View& a, const View& b, const View& to) {
  device.linalg().gemm(number(to.type, 1), a, b, {}, to);
}

/// P A for each member of a contiguous batch, as one product.
Array sketch_of(const Array& p, const View& a) {
  Array sketch = allocate(p.device(), a.type, p.rows, a.cols, check_purpose, a.count);
  const auto side_by_side = [](const View& x) { return View{x.data, x.type, x.rows, x.cols * x.count, 1, x.rows}; };
  multiply(p.device(), p, side_by_side(a), side_by_side(sketch));
  return sketch;
}

double length_of(const std::complex<double>* values, Index count) {
  double squares = 0;
  for (Index k = 0; k < count; ++k) squares += std::norm(values[k]);
  return std::sqrt(squares);
}

}  // namespace

SolutionProbe::SolutionProbe(const Array& a, const View& b) {
  const Array p = random_matrix(a.device(), a.type, probe_count, a.rows, safe_amplitude(a));
  matrices_ = sketch_of(p, a);
  sides_ = sketch_of(p, b);
}

std::vector<Index> SolutionProbe::wrong_members(const View& x) const {
  Device& device = matrices_.device();
  const Array wrong = allocate(device, ScalarType::boolean, x.cols, 1, check_purpose);
  if (device.linalg().probes().judge(device, {matrices_, sides_, x}, solver_tolerance(x), wrong)) return {};

  const std::vector<char> verdicts = peek<char>(device, wrong);
  std::vector<Index> members;
  for (Index member = 0; member < matrices_.count; ++member) {
    Index col = member;
    while (col < x.cols && verdicts[static_cast<std::size_t>(col)] == 0) col += matrices_.count;
    if (col < x.cols) members.push_back(member);
  }
  return members;
}

FactorProbe::FactorProbe(const Array& a)
    : rows_(random_matrix(a.device(), a.type, probe_count, a.rows, safe_amplitude(a))),
      sketch_(sketch_of(rows_, a)),
      sizes_(allocate(a.device(), real_type(a.type), 1, a.cols, check_purpose)) {
  reduce(a.device(), Pass().read(a).then(Op::abs), {Reduction::sum, Nans::win, false, sizes_.data});
}

bool FactorProbe::accepts(const View& packed, const View& swaps) const {
  Device& device = rows_.device();
  return device.linalg().probes().judge(device, {rows_, sketch_, sizes_, packed, swaps},
                                        solver_tolerance(packed) * safe_amplitude(packed));
}

SpectrumProbe::SpectrumProbe(Kind kind, const WorkingCopy& a, bool vectors)
    : device_(a.device()),
      kind_(kind),
      // Both lie inside LAPACK's limits, which are 20 n ε for the general problem and 50 n ε or more for the others.
      tolerance_(static_cast<double>((kind == Kind::general ? 2 : 4) * (a.rows + 8)) * epsilon_of(a.type)),
      norm_(std::ldexp(a.largest, -a.exponent)) {
  if (kind == Kind::hermitian) device_.linalg().probes().mirror(a);
  if (!vectors) {
    if (kind != Kind::general) norm_ = std::sqrt(sum_of_squares(device_, a));
    return;
  }
  rows_ = random_matrix(device_, a.type, probe_count, a.rows, unit_variance);
  sketch_ = sketch_of(rows_, a);
  if (kind != Kind::general) return;
  // Even a real matrix has complex eigenvectors.
  for (Array* part : {&rows_, &sketch_}) *part = converted_copy(complex_type(a.type), *part);
}

bool SpectrumProbe::accepts(const View& values, const View& left, const View& right) const {
  const Values spectrum = peek_widened(device_, values);
  const double length = length_of(spectrum.data(), values.rows);
  if (!std::isfinite(length)) return false;
  if (right.empty()) return kind_ == Kind::general || std::abs(length - norm_) <= tolerance_ * norm_;

  // Everything is gathered side by side, to be read in one download. G is the first k columns of P.
  const Index k = right.cols;
  const Index tested = kind_ == Kind::general ? 0 : kind_ == Kind::hermitian ? 1 : 2;
  const Array gathered = allocate(device_, rows_.type, probe_count, (3 + tested) * k + sketch_.cols, check_purpose);
  const auto slot = [&](Index number) { return gathered.block(0, number * k, probe_count, k); };
  const View g = rows_.block(0, 0, probe_count, k);
  multiply(device_, sketch_, right, slot(0));
  multiply(device_, rows_, left, slot(1));
  copy(device_, g, slot(2));
  for (Index side = 0; side < tested; ++side) {
    const View& q = side == 0 ? left : right;
    const Array turned = allocate(device_, q.type, probe_count, q.rows, check_purpose);
    multiply(device_, g, q.adjoint(), turned);
    multiply(device_, turned, q, slot(3 + side));  // G Qᴴ Q, which should be G.
  }
  copy(device_, sketch_, gathered.block(0, (3 + tested) * k, probe_count, sketch_.cols));

  const Values host = peek_widened(device_, gathered);
  const Index size = probe_count * k;
  const auto read = [&](Index number) { return host.data() + number * size; };
  const double norm = std::max({norm_, length, length_of(read(3 + tested), sketch_.size()) / std::sqrt(probe_count)});
  for (Index at = 0; at < size; ++at) {
    const std::complex<double> value = spectrum[static_cast<std::size_t>(at / probe_count)];
    if (!(std::abs(read(0)[at] - value * read(1)[at]) <= tolerance_ * norm)) return false;
    for (Index side = 0; side < tested; ++side) {
      if (!(std::abs(read(3 + side)[at] - read(2)[at]) <= tolerance_)) return false;
    }
  }
  return true;
}

bool has_unitary_reflectors(const Array& a, const View& scales) {
  Device& device = a.device();
  Pass below;  // |a|² below the diagonal, and 0 elsewhere.
  below.append(Op::stored, ScalarType::float32).set_side({a.rows, scales.rows});
  below.then(Op::less).read(a.block(0, 0, a.rows, scales.rows)).then(Op::abs2).then(Op::select);
  const Array sums = allocate(device, real_type(a.type), 1, scales.rows, check_purpose);
  reduce(device, below, {Reduction::sum, Nans::win, false, sums.data});

  // I − τ v vᴴ is unitary if |τ|² |v|² = 2 Re τ. The first entry of v is 1, and is not stored.
  const double tolerance = (32 + std::sqrt(static_cast<double>(a.rows))) * epsilon_of(a.type);
  const Values lengths = peek_widened(device, sums);
  const Values taus = peek_widened(device, scales);
  return std::equal(taus.begin(), taus.end(), lengths.begin(), [&](auto tau, auto below_diagonal) {
    return std::abs(std::norm(tau) * (1 + below_diagonal.real()) - 2 * tau.real()) <= tolerance;
  });
}

}  // namespace eigenlift::detail::dense
