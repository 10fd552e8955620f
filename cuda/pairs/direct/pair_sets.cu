#include "cuda/pairs/direct/pair_sets.cuh"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <tuple>

#include "cuda/pairs/direct/copies.cuh"
#include "cuda/pairs/direct/direct.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

using short_loop::copy_padded;
using short_loop::padding;
using short_loop::threads;
using short_loop::WidePoints;

/// The number of a struct, or −1 if it is not among them.
template <class Metric, class... Metrics>
constexpr int kind_in(short_loop::OneOf<Metrics...> /*list*/) {
  int kind = 0;
  return ((!std::is_same_v<Metric, Metrics> && ++kind > 0) && ...) ? -1 : kind;
}

bool has_same_points(const DistanceLeaf& a, const DistanceLeaf& b) {
  const auto key = [](const View& v) { return std::tie(v.data, v.cols, v.row_stride, v.col_stride); };
  return key(a.x) == key(b.x) && key(a.y) == key(b.y);
}

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  if (!name) throw std::bad_alloc();
  return name.get();
}

}  // namespace

bool fits_short_loop(const Formula& metric, Index d) {
  if (metric.custom != nullptr && metric.terms == 0) return false;  // The points' one column is no coordinate.
  bool fits = d <= Summed<float>::chunk;
  with_metric<float>(metric, d, [&](const auto& own) { fits = d <= own.chunk * own.span; });
  return fits;
}

PairSets::PairSets(const JobContext& context, const PairFormula& formula, Expanding expanding)
    : context_(context),
      rows_(formula.pass().rows),
      cols_(formula.pass().cols),
      type_(formula.leaves.empty() ? formula.pass().type : formula.leaves.front().x.type),
      complete_(formula.leaves.size() <= short_loop::most_sets) {
  for (const DistanceLeaf& leaf : formula.leaves) {
    Set set{&leaf};
    complete_ = complete_ && (is_single(type_) ? take_metric<float>(set) : take_metric<double>(set));
    if (complete_ && may_expand(set, expanding)) {
      set.reading = Reading::expanded;
    } else if (set.kind >= 0 || leaf.is_product) {
      stage_if_short(set);
    }
    sets_.push_back(set);
  }
}

template <class T>
bool PairSets::take_metric(Set& set) const {
  const Formula& formula = set.leaf->metric;
  if (set.leaf->is_product) return set.x.cols <= Summed<T>::chunk;
  if (formula.custom != nullptr) std::memcpy(set.metric, &formula.weights.values, sizeof(void*));
  with_metric<T>(formula, set.x.cols, [&](const auto& metric) {
    using Metric = std::decay_t<decltype(metric)>;
    static_assert(sizeof(metric) <= sizeof(set.metric));
    std::memcpy(set.metric, &metric, sizeof(metric));
    set.name = &typeid(Metric);
    set.kind = kind_in<Metric>(FusedMetrics<T>());
    set.columns = short_loop::all_columns<Metric>(set.columns);
    set.span = Metric::span;
    set.costly = Metric::costly || std::is_same_v<Metric, Haversine<T>>;
    if constexpr (std::is_base_of_v<PowerSum<T>, Metric>) set.least_coordinate = metric.least_coordinate;
  });
  return fits_short_loop(formula, set.x.cols);
}

bool PairSets::may_expand(const Set& set, Expanding expanding) const {
  constexpr Index least_d = 13;        // With fewer, differences take no longer.
  constexpr double least_pairs = 2e8;  // With fewer, the sample and the copies take what expanding saves.
  const Formula& metric = set.leaf->metric;
  const Index d = set.x.cols;
  const bool squares = set.kind >= 0 && (traits_of(metric).p == 2 || metric.kind == MetricKind::seuclidean);
  const bool allowed = expanding == Expanding::freely || (expanding == Expanding::long_points && d >= least_product_d &&
                                                          metric.weights.values == nullptr);
  if (!squares || !allowed || metric.direct || metric.weights.clamped || !is_single(type_) ||
      context_.card().tensor_cores != TensorCores::wgmma)
    return false;
  const Index bytes = (rows_ + cols_ + 2 * padding) * (8 * WidePoints(static_cast<int>(d)).each_point() + 4 * (d + 1));
  if (bytes > Budget(context_.device).share(Use::accumulators)) return false;
  if (context_.paths.tensor_cores) return *context_.paths.tensor_cores;
  return d >= least_d && static_cast<double>(rows_ * cols_) >= least_pairs &&
         short_loop::are_mostly_trusted(context_.stream, *set.leaf);
}

void PairSets::stage_if_short(Set& set) {
  set.first = static_cast<int>(staged_d_);
  for (const Set& earlier : sets_) {
    if (earlier.reading == Reading::staged && has_same_points(*earlier.leaf, *set.leaf)) set.first = earlier.first;
  }
  const Index d = std::max(staged_d_, set.first + set.x.cols);
  if (d * size_of(type_) * threads > short_loop::x_bytes) return;
  set.reading = Reading::staged;
  staged_d_ = d;
}

bool PairSets::are_precompiled(Reading reading) const {
  return complete_ && sets_.size() == 1 && sets_.front().kind >= 0 && sets_.front().reading == reading;
}

Index PairSets::unstaged_bytes() const {
  Index d = 0;
  for (const Set& set : sets_) d += set.reading == Reading::unstaged ? set.x.cols / set.span : 0;
  return d * size_of(type_);
}

bool PairSets::hold(Index results) const {
  return cols_ >= 2 * results * threads && staged_d_ * results * threads * size_of(type_) <= short_loop::most_y_bytes;
}

std::vector<LoopJob::Set> PairSets::described(bool quick, std::vector<Step>& operands) const {
  constexpr Index costly_size = 48;
  std::vector<LoopJob::Set> all;
  for (const Set& set : sets_) {
    const Formula& metric = set.leaf->metric;
    LoopJob::Set own{{}, static_cast<int>(set.x.cols), set.reading};
    if (set.leaf->is_product) {
      own.metric = message("Dot<", held_name(type_), '>');
    } else if (metric.custom != nullptr) {
      own.metric = message("Metric", all.size());
      const CustomSource source = write_custom(own.metric, metric, type_, "const Step*", operands);
      own.custom = source.text;
      own.size = std::max(own.size, source.size);
    } else {
      const bool is_quick = quick && !metric.direct && *set.name == typeid(Euclidean<float>);
      own.metric = is_quick ? "QuickEuclidean" : name_of(*set.name);
      if (set.costly) own.size = costly_size;
    }
    all.push_back(own);
  }
  return all;
}

PairGrid PairSets::plan(Index width, Index splits, Index state_bytes, Index waves) const {
  constexpr Index most_states_each = 16;  // For each point of x and y, so that memory grows with the points.
  const Index groups = divide_up(cols_, width);
  const Index roomy = Budget(context_.device).share(Use::accumulators) / state_bytes / cols_;
  const Index wanted =
      std::min(divide_up(waves * short_loop::resident_blocks * context_.stream.multiprocessors(), groups),
               std::min(roomy, (rows_ + cols_) / cols_ * most_states_each) / splits);
  const Index point_bytes = staged_d_ * size_of(type_);
  const Index staged = std::min<Index>(short_loop::x_bytes / std::max<Index>(point_bytes, 1) / threads, 4) * threads;
  const Index run = round_up(divide_up(rows_, std::max<Index>(wanted, 1)), staged);
  return {dim3(groups, divide_up(rows_, run)),
          {threads, static_cast<int>(point_bytes * width)},
          static_cast<int>(staged),
          run};
}

void PairSets::copy_points() {
  constexpr const char* purpose = "a copy of the points";
  for (Set& set : sets_) {
    if (set.reading == Reading::staged) continue;
    for (View* points : {&set.x, &set.y}) {
      const View padded = copies_.emplace_back(
          allocate(context_.device, type_, round_up(points->rows, padding), set.columns + 1, purpose));
      (is_single(type_) ? copy_padded<float> : copy_padded<double>)(context_.stream, *points, set.least_coordinate,
                                                                    padded);
      *points = padded.block(0, 0, points->rows, points->cols);
    }
    if (set.reading != Reading::expanded) continue;
    const auto widened = [&](const View& points, bool is_y) {
      const Index each = WidePoints(static_cast<int>(points.cols)).each_point();
      copies_.push_back(allocate(context_.device, ScalarType::float64, round_up(points.rows, padding), each, purpose));
      auto* const wide = static_cast<double*>(copies_.back().data);
      short_loop::copy_wide(context_.stream, points, short_loop::Centering(*set.leaf), is_y, wide);
      return wide;
    };
    set.wide_x = widened(set.x, false);
    set.wide_y = widened(set.y, true);
  }
}

template <class T>
short_loop::Arguments<T> PairSets::arguments(const PairGrid& grid) const {
  short_loop::Arguments<T> job{{}, rows_, cols_, grid.staged, grid.run};
  short_loop::PairSet<T>* next = job.sets;
  for (const Set& set : sets_) {
    *next = {{},
             set.kind,
             static_cast<int>(set.x.cols),
             set.first,
             Strided<const T>(set.x),
             Strided<const T>(set.y),
             set.wide_x,
             set.wide_y};
    std::memcpy(next++->metric, set.metric, sizeof(set.metric));
  }
  return job;
}

template short_loop::Arguments<float> PairSets::arguments(const PairGrid&) const;
template short_loop::Arguments<double> PairSets::arguments(const PairGrid&) const;

}  // namespace eigenlift::detail::gpu
