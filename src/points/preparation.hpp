// Turns a metric into a Formula, and points into what its kernels read.
#pragma once

#include <vector>

#include "eigenlift/core/metric.hpp"
#include "src/metrics/formula.hpp"
#include "src/ops/input.hpp"
#include "src/points/spread.hpp"

namespace eigenlift::detail {

/// Throws ShapeError or ArgumentError, naming `function`, unless x, y and the metric's tables all have as many
/// coordinates. It calls no device.
void check_coordinates(const char* function, const InputShape& x, const InputShape& y, const MetricDefinition& metric,
                       const char* x_name = "X", const char* y_name = "Y");

/// Uninitialized.
Array allocate_points(Device& device, ScalarType type, Index rows, Index cols, bool row_major, Index count = 1);

/// The first `cols` columns of some points, one part after another, in one storage order. One part that is so already
/// is not copied.
Array joined(const std::vector<Array>& parts, Index cols, bool row_major);

/// A metric made ready for points of one scalar type and d coordinates. A point's prepared form depends on that point
/// alone, so any block may be prepared at any time. Prepared points may have more columns than their view shows: cut
/// them by rows, and to move points elsewhere move them as they came.
class Preparation {
 public:
  /// Of a metric that has passed `check_coordinates`. `function` is for errors.
  Preparation(const char* function, Device& device, const MetricDefinition& metric, ScalarType type, Index d);

  /// Whether V or VI is to come from the data. Then `estimate` comes before the members below it.
  bool needs_estimate() const { return needs_estimate_; }
  /// The memory that `estimate` takes while it runs.
  Index estimate_workspace() const {
    return needs_estimate_ ? spread_workspace(device_, d_, traits_.form == PointForm::whitened) : 0;
  }
  /// The memory that `prepare` takes for each point, which is 0 if it uses them where they lie.
  Index bytes_per_point() const { return width() * size_of(type_); }

  /// Throws NumericalError for a zero variance or a singular covariance. Points that are not finite make every
  /// distance NaN. It may be called again, for other points.
  void estimate(const Sample& sample);

  const Formula& formula() const { return formula_; }
  const MetricSpec& metric() const { return metric_; }
  ScalarType type() const { return type_; }
  const char* function() const { return function_; }
  Device& device() const { return device_; }

  /// Of a matrix or a batch that has rows.
  Array prepare(const Array& points) const;
  /// The same for an argument, with no second copy if it can be prepared in place.
  Array prepare(const Input& points) const;

  /// As `joined`, for prepared points.
  Array join(const std::vector<Array>& parts, bool row_major) const;

  /// The distances between prepared points, into device memory of any layout. With `swapped`, they are from y to x.
  void compute(const View& x, const View& y, const View& out, bool swapped = false) const;

  /// Makes all distances go from y to x. It is for a transposed result, and for a condensed one, which holds the pairs
  /// below the diagonal and means those above.
  void swap_sides() { formula_.swapped = true; }

 private:
  enum class Form {
    as_given,
    selected,    ///< Without the coordinates whose weight is zero.
    normalized,  ///< Selected too.
    packed,
    counted,  ///< They came packed.
    whitened,
    on_sphere,
    wrapped,  ///< Selected too.
    constant  ///< Every distance is the same, so one coordinate stands for every point.
  };

  Index width() const;
  void normalize(const Array& points) const;

  void take_weights(const std::vector<double>& weights);
  void set_weights(std::vector<double> values, const std::vector<double>& logs);
  void set_box(const MetricDefinition& metric);
  void set_factor(const std::vector<double>& factor);
  void make_constant(double distance);

  const char* function_;
  Device& device_;
  MetricSpec metric_;
  MetricTraits traits_ = traits_of(metric_);
  ScalarType type_;
  Index d_;  ///< Of the coordinates that count.
  Form form_ = Form::as_given;
  bool needs_estimate_ = false;
  std::shared_ptr<const CustomMetric> custom_;
  Formula formula_;

  Array columns_;  ///< Those that count, if not all do.
  Array values_;   ///< The weights, their roots, the factor or the constant coordinate.
  Array logs_;
  Array half_sides_;
};

}  // namespace eigenlift::detail
