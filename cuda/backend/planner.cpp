#include "cuda/backend/planner.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/pairs/direct/direct.hpp"
#include "cuda/search/filter/filter.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// A sum writes nothing, but with fewer coordinates than this the guard doubts too many pairs.
constexpr Index least_summed_d = 23;
/// The bounds on underflow assume it.
constexpr Index most_product_d = 1 << 20;
/// With fewer coordinates, a block is done before the launches that slices need.
constexpr Index least_sliced_d = 1024;
constexpr Index least_slice = 128;
constexpr Index most_slices = 2048;

bool may_rearrange(const Formula& metric) { return !metric.direct && metric.weights.values == nullptr; }
bool allows_slices(const Formula& metric, Index d) {
  const bool counts = metric.kind == MetricKind::hamming && metric.bits == 0;
  return may_rearrange(metric) && (traits_of(metric).p >= 1 || counts) && d >= least_sliced_d;
}

bool can_multiply(const JobContext& context, const Formula& metric) {
  return allows_product(metric) && context.stream.card().tensor_cores != TensorCores::none &&
         context.paths.tensor_cores != false;
}

/// Estimates the microseconds that each path takes for `count` times the pairs of n and m points.
class Costs {
 public:
  Costs(const Card& card, const View& x, const View& y, double count)
      : card_(card), n_(x.rows), m_(y.rows), d_(x.cols), count_(count), single_(is_single(x.type)) {}

  /// The slices that give every multiprocessor as many pairs as it holds. Their results are smaller than the points.
  Index slices(bool tensor_cores) const {
    const double held = card_.multiprocessors * 128.0 * (single_ ? 256 : 128);
    const auto filling =
        static_cast<Index>(held / (tensor_cores ? tensor_pairs() : std::min(padded(128, 128), direct_pairs())));
    return std::clamp<Index>(std::min({filling, d_ / least_slice, d_ / n_ + d_ / m_}), 1, most_slices);
  }

  double of(DistancePath path) const {
    const auto slices = static_cast<double>(path.slices);
    const double d = static_cast<double>(d_) / slices;
    const auto members = [&](double count) { return path.tensor_cores ? by_product(d, count) : direct(d, count); };
    if (path.slices == 1) return members(count_);
    constexpr double launches = 14;
    return std::ceil(count_) * (members(slices) + launches + moving(2 * slices * static_cast<double>(n_ * m_)));
  }

 private:
  double padded(Index height, Index width) const {
    return static_cast<double>(round_up(n_, height)) * static_cast<double>(round_up(m_, width));
  }
  double tensor_pairs() const { return padded(single_ ? 256 : 128, 128); }
  /// Smaller tiles waste fewer pairs, and take longer over each.
  double direct_pairs() const {
    return std::min({padded(128, 128), 1.4 * padded(32, 32), 4 * padded(128, 4), 6 * padded(8, 8)});
  }

  double moving(double scalars) const {
    return scalars * (single_ ? 4 : 8) / (Card::bytes_rate * card_.multiprocessors);
  }
  double computing(double pairs, double d) const {
    return pairs * d / (card_.direct_rate(single_) * card_.multiprocessors);
  }

  double direct(double d, double count) const {
    constexpr double each_coordinate = 0.025;  // A block waits for each slab, however few its pairs.
    constexpr double storing = 8;              // A result costs as much as this many coordinates.
    const bool large_tiles = padded(128, 128) * count >= 128 * 128 * card_.multiprocessors;
    const double pairs = large_tiles ? direct_pairs() : std::min(1.4 * padded(32, 32), 6 * padded(8, 8));
    return std::max(computing(pairs * count, d + storing), each_coordinate * d);
  }

  double by_product(double d, double count) const {
    constexpr double planning = 55;
    constexpr double sampling_each_coordinate = 0.04;
    constexpr double passes_over_points = 6.5;  // A copy by rows, and the packing.
    const double wave = card_.multiprocessors * 128.0 * (single_ ? 256 : 128);
    const double share = (single_ ? card_.split_half_cost() : Card::full_double_cost(false)).share(d);
    return planning + sampling_each_coordinate * d +
           moving(passes_over_points * static_cast<double>(n_ + m_) * count * d) +
           share * computing(std::ceil(tensor_pairs() * count / wave) * wave, d);
  }

  const Card& card_;
  Index n_;
  Index m_;
  Index d_;
  double count_;
  bool single_;
};

/// The data may send a product's pairs to the direct kernel after all, so it must promise to save an eighth.
constexpr double product_handicap = 1.15;

bool product_suits(const JobContext& context, const Formula& metric, const View& x, Index least_d = least_product_d) {
  const bool sizes = x.cols <= most_product_d && (x.cols >= least_d || context.paths.tensor_cores == true);
  return can_multiply(context, metric) && sizes && (is_single(x.type) || context.stream.card().fast_doubles);
}

}  // namespace

bool allows_product(const Formula& metric) { return may_rearrange(metric) && traits_of(metric).p == 2; }

bool is_always_direct(const Formula& metric, Index d) {
  return !allows_slices(metric, d) && (!allows_product(metric) || d < least_product_d);
}

DistancePath plan_distances(const JobContext& context, const DistanceJob& job, bool tensor_cores) {
  const PathOptions& forced = context.paths;
  tensor_cores = tensor_cores && product_suits(context, job.metric, job.x);
  const Costs costs(context.stream.card(), job.x, job.y, job.condensed ? 0.5 : static_cast<double>(job.out.count));
  DistancePath best;
  double least = HUGE_VAL;
  const auto consider = [&](DistancePath path) {
    if (path.tensor_cores && path.slices == 1 && job.out.row_stride != 1) return;
    const double cost = costs.of(path) * (!path.tensor_cores ? 1 : forced.tensor_cores ? 1e-9 : product_handicap);
    if (cost < least) best = path;
    least = std::min(least, cost);
  };
  const bool sliced = allows_slices(job.metric, job.x.cols);
  for (const bool product : {false, true}) {
    if (product && !tensor_cores) break;
    consider({product, sliced ? forced.slices.value_or(1) : 1});
    if (sliced && !forced.slices) consider({product, costs.slices(product)});
  }
  return best;
}

bool reduces_by_product(const JobContext& context, const Formula& metric, const View& x, const View& y, bool is_tail) {
  if (!is_single(x.type) || !product_suits(context, metric, x, is_tail ? least_summed_d : least_product_d))
    return false;
  const Costs costs(context.stream.card(), x, y, 1);
  const bool fills_card = !allows_slices(metric, x.cols) || costs.slices(true) == 1;  // Or stored tiles are sliced.
  return context.paths.tensor_cores.value_or(fills_card && product_handicap * costs.of({true}) < costs.of({false}));
}

bool can_filter(const JobContext& context, const Formula& metric) {
  Formula unweighted = metric;
  if (metric.kind == MetricKind::inner_product && metric.weights.values == nullptr)
    unweighted.kind = MetricKind::sqeuclidean;
  unweighted.weights = {};
  if (metric.kind == MetricKind::seuclidean) unweighted.kind = MetricKind::euclidean;
  return can_multiply(context, unweighted) && !metric.weights.clamped;
}

bool searches_by_filter(const JobContext& context, const NeighborJob& job) {
  constexpr Index least_d = 8;               // Below it, a direct pair costs no more than the filter's epilogue.
  constexpr double least_work = 2e9;         // Coordinates that take the direct search as long as a round's launches.
  constexpr double least_packed_work = 4e8;  // The same if it only saves reading half, which takes eight queries' time.
  const auto n = static_cast<double>(job.queries.rows);
  const auto size = static_cast<double>(job.points.size());
  const bool pays = job.packed != nullptr
                        ? (n + 8) * size >= least_packed_work
                        : n >= least_filtered_queries && job.queries.cols >= least_d && n * size >= least_work;
  return can_filter(context, job.metric) && filter_takes(job) && context.paths.tensor_cores.value_or(pays);
}

bool filters_bits(const JobContext& context, const NeighborJob& job) {
  constexpr Index least_queries = 512;  // Unpacking a point takes as long as half as many direct pairs.
  constexpr double least_pairs = 1e8;
  Formula squares = job.metric;
  squares.kind = MetricKind::sqeuclidean;
  const double pairs = static_cast<double>(job.queries.rows) * static_cast<double>(job.points.rows);
  return job.metric.kind == MetricKind::hamming && job.metric.bits > 0 && can_multiply(context, squares) &&
         context.paths.tensor_cores.value_or(job.queries.rows >= least_queries && pairs >= least_pairs);
}

SearchCosts search_costs(const JobContext& context, const Formula& metric, const View& points) {
  const Card card = context.card();
  const auto d = static_cast<double>(points.cols);
  const double step = 1000 / (card.direct_rate(is_single(points.type)) * card.multiprocessors);
  // A pair costs three steps beside its coordinates, and the filter takes any d of a tree in the time of three.
  const double pair = step * (3 + (can_filter(context, metric) && points.cols >= 8 ? 3 : d));
  constexpr int lanes = BoxTree::width;
  return {50'000,
          pair,
          2,
          24,
          120'000,
          0.15 + 0.05 * d,
          step * lanes * lanes * (4 + 2 * d),
          700 + 60 * d,
          lanes,
          16 * Index{card.multiprocessors}};
}

}  // namespace eigenlift::detail::gpu
