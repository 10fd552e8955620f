#include "src/points/preparation.hpp"

#include <algorithm>
#include <cmath>

#include "src/metrics/whitening.hpp"
#include "src/metrics/wrapped.hpp"
#include "src/points/backend.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

using Kind = MetricKind;

constexpr const char* tables = "the metric's weights, V or VI";

std::vector<double> values_of(const Table& table) { return {table.begin(), table.end()}; }

Array poke_as(ScalarType type, Device& device, const std::vector<double>& values) {
  if (type == ScalarType::float64) return poke(device, values, tables);
  return poke(device, std::vector<float>(values.begin(), values.end()), tables);
}

}  // namespace

void check_coordinates(const char* function, const InputShape& x, const InputShape& y, const MetricDefinition& metric,
                       const char* x_name, const char* y_name) {
  const Index d = x.cols;
  if (y.cols != d)
    throw ShapeError(message(function, ": ", x_name, " has ", d, " columns but ", y_name, " has ", y.cols,
                             "; points are rows, so pass ", x_name, ".transpose() if yours are columns"));
  const auto size = [](const Table& table) { return table.rows * table.cols; };
  const auto against_points = [&] { return message(", but the points have ", d, " coordinates"); };
  if (metric.weights && size(*metric.weights) != d)
    throw ArgumentError(message(function, ": there are ", size(*metric.weights), " weights", against_points()));
  if (metric.variances && size(*metric.variances) != d)
    throw ShapeError(message(function, ": V has ", size(*metric.variances), " variances", against_points()));
  if (metric.factor && metric.factor->rows != d)
    throw ShapeError(message(function, ": VI is ", shape(*metric.factor), against_points()));
  if (metric.box && size(*metric.box) != d)
    throw ArgumentError(message(function, ": the box has ", size(*metric.box), " sides", against_points()));
  if (metric.kind == Kind::haversine && d != 2)
    throw ShapeError(message(function, ": haversine takes a latitude and a longitude", against_points()));
  const Index bits = traits_of(metric).form == PointForm::bits ? d : 0;
  if (x.type == ScalarType::float32 && std::max(bits, metric.packed_bits) >= Index{1} << 31)
    throw ShapeError(message(function, ": a boolean metric in float counts below 2^31", against_points()));
}

Array allocate_points(Device& device, ScalarType type, Index rows, Index cols, bool row_major, Index count) {
  Array points = allocate(device, type, row_major ? cols : rows, row_major ? rows : cols, "the points", count);
  if (count == 1) points.batch_stride = 0;
  return row_major ? points.showing(points.transposed()) : points;
}

Array joined(const std::vector<Array>& parts, Index cols, bool row_major) {
  const Array& first = parts.front();
  if (parts.size() == 1 && (row_major ? first.transposed() : View(first)).contiguous()) return first;
  Index rows = 0;
  for (const Array& part : parts) rows += part.rows;
  Array all = allocate_points(first.device(), first.type, rows, cols, row_major);
  Index row = 0;
  for (const Array& part : parts) {
    copy(first.device(), part.block(0, 0, part.rows, cols), all.block(row, 0, part.rows, cols));
    row += part.rows;
  }
  all.cols = first.cols;
  return all;
}

Preparation::Preparation(const char* function, Device& device, const MetricDefinition& metric, ScalarType type, Index d)
    : function_(function),
      device_(device),
      metric_(metric),
      type_(type),
      d_(d),
      custom_(metric.custom),
      formula_(metric) {
  const FloatModeScope standard;
  if (metric.weights) take_weights(values_of(*metric.weights));
  if (custom_) {
    if (d_ == 0) make_constant(0);
    formula_.kind = Kind::custom;
    formula_.custom = custom_.get();
    formula_.terms = d_;
  } else if (d_ == 0) {
    make_constant(traits_.is_ratio ? metric.undefined : 0);
  } else if (traits_.is_angular() || traits_.form == PointForm::unit_sum) {
    form_ = Form::normalized;
  } else if (metric.packed_bits > 0) {
    form_ = Form::counted;
    formula_.bits = metric.packed_bits;
  } else if (traits_.form == PointForm::bits && !metric.weights) {
    form_ = Form::packed;
    formula_.bits = d;
  } else if (traits_.form == PointForm::on_sphere) {
    form_ = Form::on_sphere;
  } else if (metric.periodic) {
    set_box(metric);
  } else if (metric.kind == Kind::seuclidean) {
    // Until they are estimated, the tables hold their place within the memory limit.
    needs_estimate_ = !metric.variances;
    std::vector<double> weights;
    std::vector<double> logs;
    for (const double variance : needs_estimate_ ? std::vector<double>(d, 1.0) : values_of(*metric.variances)) {
      weights.push_back(1 / variance);
      logs.push_back(-std::log2(variance));
    }
    set_weights(weights, logs);
  } else if (traits_.form == PointForm::whitened) {
    needs_estimate_ = !metric.factor;
    form_ = Form::whitened;
    if (needs_estimate_) {
      values_ = allocate(device, ScalarType::float64, d, d, tables);
    } else {
      set_factor(values_of(*metric.factor));
    }
  }
}

void Preparation::take_weights(const std::vector<double>& weights) {
  std::vector<Index> columns;
  std::vector<double> kept;
  for (Index k = 0; k < d_; ++k) {
    if (weights[k] == 0) continue;
    columns.push_back(k);
    kept.push_back(weights[k]);
  }
  d_ = static_cast<Index>(kept.size());
  if (kept.empty()) return;
  if (kept.size() < weights.size()) {
    form_ = Form::selected;
    columns_ = poke(device_, columns, tables);
  }

  const double heaviest = *std::max_element(kept.begin(), kept.end());
  if (traits_.weighting == MetricTraits::Weighting::points) {
    for (double& weight : kept) weight = std::sqrt(weight) / std::sqrt(heaviest);
    values_ = poke(device_, kept, tables);
    return;
  }
  // Where only ratios of sums matter, the weights go as high in the range as their sums, and products of two, allow.
  const bool relative = traits_.weighting == MetricTraits::Weighting::relative;
  const int shift = relative ? (type_ == ScalarType::float32 ? 90 : 460) - std::ilogb(heaviest) : 0;
  std::vector<double> logs;
  for (double& weight : kept) {
    weight = std::ldexp(weight, shift);
    logs.push_back(std::log2(weight));
  }
  set_weights(kept, logs);
}

void Preparation::set_weights(std::vector<double> values, const std::vector<double>& logs) {
  Weights weights;
  const bool counts = metric_.kind == Kind::hamming || (metric_.kind == Kind::minkowski && metric_.p == 0);
  WideSum sum{};
  with_real(type_, [&](auto tag) {
    using F = Format<typename decltype(tag)::type>;
    for (double& value : values) {
      if (custom_ && value > F::largest)
        throw ArgumentError(message(function_, ": a weight of ", value, " is too large for the points' scalar type, ",
                                    "in which a custom metric is computed"));
      const double normal = counts || custom_ ? value : std::clamp<double>(value, F::smallest, F::largest);
      weights.clamped |= normal != value;
      value = normal;
      sum.add(value);
    }
  });
  values_ = logs_ = {};
  values_ = poke_as(type_, device_, values);
  logs_ = poke(device_, logs, tables);
  weights.values = values_.data;
  weights.logs = static_cast<const double*>(logs_.data);
  weights.least_log = *std::min_element(logs.begin(), logs.end());
  weights.greatest_log = *std::max_element(logs.begin(), logs.end());
  weights.sum = sum.value();
  formula_.weights = weights;
}

void Preparation::set_box(const MetricDefinition& metric) {
  const bool single = type_ == ScalarType::float32;
  const double least = 2 * (single ? Format<float>::smallest : Format<double>::smallest);
  const double most = single ? Format<float>::largest : Format<double>::largest;
  std::vector<double> halves;
  for (std::size_t k = 0; k < metric.box->size(); ++k) {
    const double side = metric.box->values[k];
    if (side < least)
      throw ArgumentError(message(function_, ": side ", k, " of the box is too small for the points' scalar type"));
    if (!metric.weights || metric.weights->values[k] != 0)
      halves.push_back(side > most ? Format<double>::infinity : side / 2);
  }
  half_sides_ = poke_as(type_, device_, halves);
  formula_.half_sides = half_sides_.data;
  form_ = Form::wrapped;
}

void Preparation::set_factor(const std::vector<double>& factor) {
  values_ = {};
  values_ = poke(device_, factor, tables);
  formula_.factor = static_cast<const double*>(values_.data);
}

/// Cityblock gives 0 between zeros, and cosine its undefined value between infinities.
void Preparation::make_constant(double distance) {
  form_ = Form::constant;
  formula_ = MetricSpec{distance == 0 ? Kind::cityblock : Kind::cosine, 2, distance, true};
  values_ = poke_as(type_, device_, {distance == 0 ? 0 : Format<double>::infinity});
}

void Preparation::estimate(const Sample& sample) {
  const FloatModeScope standard;
  const bool whitens = traits_.form == PointForm::whitened;
  const auto refuse = [&](const std::string& fault) {
    return NumericalError(message(function_, ": cannot estimate ", whitens ? "mahalanobis's VI" : "seuclidean's V",
                                  " from ", sample.size, " points of ", d_, " coordinates, since ", fault));
  };
  const char* const singular = "their covariance is singular";
  if (whitens && sample.size <= d_) throw refuse(singular);
  const std::optional<Spread> spread = measure_spread(device_, sample, d_, whitens);
  if (!spread) return make_constant(Format<double>::nan);
  for (Index k = 0; k < d_; ++k) {
    if (!(spread->variances[k] > 0))
      throw refuse(message("coordinate ", k, " has zero variance", whitens ? message(", so ", singular) : ""));
  }

  formula_ = metric_;
  form_ = whitens ? Form::whitened : Form::as_given;
  if (whitens) {
    auto factor = factor_of_inverse(spread->covariance, d_, epsilon_of(type_));
    if (!factor) throw refuse(singular);
    for (Index e = 0; e < d_ * d_; ++e) (*factor)[e] *= spread->scales[e / d_];
    return set_factor(*factor);
  }
  std::vector<double> weights;
  std::vector<double> logs;
  for (Index k = 0; k < d_; ++k) {
    weights.push_back(spread->scales[k] / spread->variances[k] * spread->scales[k]);
    logs.push_back(2 * std::log2(spread->scales[k]) - std::log2(spread->variances[k]));
  }
  set_weights(weights, logs);
}

Index Preparation::width() const {
  if (form_ == Form::packed) return divide_up(d_, 8 * size_of(type_)) + 1;
  if (form_ == Form::counted) return d_ + 1;
  if (form_ == Form::whitened) return 3 * d_;
  if (form_ == Form::on_sphere) return Haversine<double>::columns;
  return form_ == Form::as_given || form_ == Form::constant ? 0 : d_;
}

void Preparation::normalize(const Array& points) const {
  device_.distance().normalize({points.data, type_, points.rows * points.count, d_, d_, 1}, traits_.form,
                               static_cast<const double*>(values_.data));
}

Array Preparation::prepare(const Array& points) const {
  if (form_ == Form::as_given) return points;
  if (form_ == Form::constant) return values_.showing({values_.data, type_, points.rows, 1, 0, 0, points.count});

  DistanceBackend& backend = device_.distance();
  Array prepared = allocate_points(device_, type_, points.rows, width(),
                                   form_ == Form::normalized || form_ == Form::whitened, points.count);
  if (form_ == Form::packed || form_ == Form::counted) {
    prepared.cols -= 1;
    form_ == Form::packed ? backend.pack(points, prepared) : copy(device_, points, prepared);
    backend.count_bits(prepared);
  } else if (form_ == Form::whitened) {
    copy(device_, points, prepared.block(0, 2 * d_, points.rows, d_));
    backend.whiten(prepared, formula_.factor);
    prepared.cols = 2 * d_;
  } else if (form_ == Form::on_sphere) {
    copy(device_, points, prepared.block(0, 3, points.rows, 2));
    if (const double latitude = backend.place_on_sphere(prepared); latitude > float{Haversine<float>::quarter_turn})
      throw ArgumentError(message(function_, ": a latitude has the size ", latitude,
                                  ", but haversine takes radians from -pi/2 to pi/2; ",
                                  "if yours are degrees, multiply them by pi/180"));
  } else if (columns_.buffer) {
    backend.select(points, static_cast<const Index*>(columns_.data), prepared);
  } else {
    copy(device_, points, prepared);
  }
  if (form_ == Form::normalized) normalize(prepared);
  if (form_ == Form::wrapped) backend.wrap(prepared, half_sides_.data);
  return prepared;
}

Array Preparation::prepare(const Input& points) const {
  if (form_ != Form::normalized || columns_.buffer) return prepare(points.whole(device_));
  Array prepared = allocate_points(device_, type_, points.rows, width(), true, points.count);
  points.write(device_, prepared, false);
  normalize(prepared);
  return prepared;
}

Array Preparation::join(const std::vector<Array>& parts, bool row_major) const {
  if (form_ != Form::constant) return joined(parts, std::max(width(), parts.front().cols), row_major);
  Index rows = 0;
  for (const Array& part : parts) rows += part.rows;
  return values_.showing({values_.data, type_, rows, 1, 0, 0});
}

void Preparation::compute(const View& x, const View& y, const View& out, bool swapped) const {
  DistanceJob job{formula_, x, y, out};
  job.metric.swapped = job.metric.swapped != swapped;
  constexpr Index few = 8;  // Kernels spread their lanes along x.
  compute_pairs(device_, x.rows <= few && y.rows > x.rows ? job.transposed() : job);
}

}  // namespace eigenlift::detail
