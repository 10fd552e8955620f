#include "src/points/spread.hpp"

#include <algorithm>
#include <cmath>

#include "src/points/backend.hpp"
#include "src/runtime/budget.hpp"

namespace eigenlift::detail {
namespace {

Index kinds_of_sum(Index d, bool with_covariance) { return 2 + (with_covariance ? d : 1); }

/// The first `kinds` of a MomentsJob's sums, over the whole sample: d of each kind in turn.
std::vector<WideSum> add_moments(Device& device, const Sample& sample, const std::vector<double>& frame, Index kinds) {
  constexpr const char* purpose = "the sums that estimate V or VI";
  const auto d = static_cast<Index>(frame.size() / 2);
  const Index fitting = Budget(device).share(Use::moments) / (d * kinds * Index{sizeof(WideSum)});
  const Index shares = std::max<Index>(1, std::min(fitting, sample.size / 64));
  const Array on_device = poke(device, frame, purpose);
  const Array sums = allocate(device, ScalarType::float64, 2 * shares, d * kinds, purpose);
  fill(device, sums, {});
  sample.visit([&](const View& points) {
    device.distance().add_moments({points,
                                   {on_device.data, ScalarType::float64, d, 2, 1, d},
                                   {sums.data, ScalarType::float64, sums.rows, d, 1, sums.rows, kinds, sums.rows * d}});
  });

  const std::vector<double> parts = peek<double>(device, sums);
  std::vector<WideSum> totals(static_cast<std::size_t>(d * kinds));
  for (Index e = 0; e < d * kinds * shares; ++e) totals[e / shares].add({parts[2 * e], parts[2 * e + 1]});
  if (sample.complete) sample.complete(totals);
  return totals;
}

}  // namespace

Index spread_workspace(const Device& device, Index d, bool with_covariance) {
  const Index row = d * Index{sizeof(WideSum)};  // The frame takes as much as one kind of sum.
  return row + std::max(Budget(device).share(Use::moments), row * kinds_of_sum(d, with_covariance));
}

std::optional<Spread> measure_spread(Device& device, const Sample& sample, Index d, bool with_covariance) {
  const auto n = static_cast<double>(sample.size);
  std::vector<double> frame(static_cast<std::size_t>(2 * d));
  std::fill_n(frame.begin(), d, 1 / n);
  const std::vector<WideSum> means = add_moments(device, sample, frame, 2);

  Spread spread;
  for (Index a = 0; a < d; ++a) {
    const double mean_magnitude = means[d + a].value();
    if (!std::isfinite(mean_magnitude)) return std::nullopt;
    frame[a] = spread.scales.emplace_back(scale_to_unit(mean_magnitude));
    frame[d + a] = means[a].value() * frame[a];
  }

  // The sums of the deviations correct for the rounding of the means.
  const std::vector<WideSum> sums = add_moments(device, sample, frame, kinds_of_sum(d, with_covariance));
  const auto covariance = [&](Index a, Index b) {
    const double products = sums[(2 + std::abs(a - b)) * d + std::max(a, b)].value();
    return (products - sums[a].value() * (sums[b].value() / n)) / (n - 1);
  };
  for (Index a = 0; a < d; ++a) {
    spread.variances.push_back(covariance(a, a));
    for (Index b = 0; with_covariance && b < d; ++b) spread.covariance.push_back(covariance(a, b));
  }
  return spread;
}

}  // namespace eigenlift::detail
