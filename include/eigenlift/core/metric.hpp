// The choice of distance.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "eigenlift/core/metric_spec.hpp"

namespace eigenlift {
namespace detail {

/// A copy of a metric's vector or matrix, from a braced list, a std::vector or any dense Eigen expression. It crosses
/// into the compiled library, so it holds no container: the user's flags can change the layout of those.
struct Table {
  std::ptrdiff_t rows;
  std::ptrdiff_t cols;
  double epsilon;                    ///< Of the scalar type that it came in.
  std::unique_ptr<double[]> values;  ///< Column by column.

  Table(std::initializer_list<double> list) : Table(std::vector<double>(list)) {}

  template <class T>
  Table(const std::vector<T>& list)
      : rows(static_cast<std::ptrdiff_t>(list.size())),
        cols(1),
        epsilon(std::numeric_limits<T>::epsilon()),
        values(std::make_unique<double[]>(size())) {
    for (std::size_t k = 0; k < size(); ++k) values[k] = static_cast<double>(list[k]);
  }

  template <class X, class Plain = typename X::PlainObject>
  Table(const X& x)
      : rows(x.rows()),
        cols(x.cols()),
        epsilon(std::numeric_limits<typename X::Scalar>::epsilon()),
        values(std::make_unique<double[]>(size())) {
    const Plain plain = x.derived();
    double* next = values.get();
    for (std::ptrdiff_t j = 0; j < cols; ++j) {
      for (std::ptrdiff_t i = 0; i < rows; ++i) *next++ = static_cast<double>(plain(i, j));
    }
  }

  std::size_t size() const { return static_cast<std::size_t>(rows * cols); }
  const double* begin() const { return values.get(); }
  const double* end() const { return begin() + size(); }
};

/// A metric's name, which holds p.
struct MetricName {
  char text[48];
};
MetricName name_of(const MetricSpec& metric);

/// All that a Metric says. Each table is null unless it was given.
struct MetricDefinition : MetricSpec {
  std::shared_ptr<const Table> weights;
  std::shared_ptr<const Table> variances;
  std::shared_ptr<const Table> factor;  ///< A square F for which FᵀF is the symmetric part of VI.
  std::shared_ptr<const Table> box;
  std::shared_ptr<const CustomMetric> custom;
  std::ptrdiff_t packed_bits = 0;  ///< If not 0, the points come as words that hold so many booleans.
};

/// Whether it can take points that way.
bool counts_bits(const MetricDefinition& metric);

}  // namespace detail

/// A distance between two points x and y of d coordinates. The formulas are SciPy's, where it has them.
class Metric {
 public:
  /// √Σ(x − y)².
  static Metric euclidean() { return Metric(Kind::euclidean); }
  /// Σ(x − y)².
  static Metric sqeuclidean() { return Metric(Kind::sqeuclidean); }
  /// Σ|x − y|.
  static Metric cityblock() { return Metric(Kind::cityblock); }
  /// Another name for cityblock.
  static Metric manhattan() { return cityblock(); }
  /// max|x − y|.
  static Metric chebyshev() { return Metric(Kind::chebyshev); }
  /// (Σ|x − y|ᵖ)^(1/p). p = 0 counts the coordinates that differ, and p = ∞ is chebyshev.
  /// Throws ArgumentError if p is negative or NaN.
  static Metric minkowski(double p);
  /// 1 − x·y / (|x||y|).
  static Metric cosine() { return Metric(Kind::cosine); }
  /// The cosine distance after each point's own mean is subtracted.
  static Metric correlation() { return Metric(Kind::correlation); }
  /// The share of coordinates that differ.
  static Metric hamming() { return Metric(Kind::hamming); }
  /// Σ|x − y| / (|x| + |y|), where a term 0/0 is 0.
  static Metric canberra() { return Metric(Kind::canberra); }
  /// Σ|x − y| / Σ|x + y|.
  static Metric braycurtis() { return Metric(Kind::braycurtis); }
  /// The root of the Jensen–Shannon divergence, in nats, of x / Σx and y / Σy. A negative coordinate gives NaN.
  static Metric jensenshannon() { return Metric(Kind::jensenshannon); }
  /// −x·y, so that the best match is the nearest. Equal points are not at 0, and a radius may be negative.
  static Metric inner_product() { return Metric(Kind::inner_product); }
  /// The angle between two places on a sphere, each a latitude and a longitude in radians. A call throws ShapeError for
  /// other than two columns, and ArgumentError for a latitude beyond ±π/2.
  static Metric haversine() { return Metric(Kind::haversine); }

  /// √Σ(x − y)² / V, with each coordinate's variance V estimated from the points of the call.
  static Metric seuclidean() { return Metric(Kind::seuclidean); }
  /// The same with V given: an Eigen vector, a std::vector or a braced list.
  /// Throws ShapeError unless it is a vector, and ArgumentError unless it is positive and finite.
  static Metric seuclidean(detail::Table V);
  /// √((x − y)ᵀ VI (x − y)), with the inverse covariance VI estimated from the points of the call.
  static Metric mahalanobis() { return Metric(Kind::mahalanobis); }
  /// The same with VI given as an Eigen matrix, which is factored here, once. Throws ShapeError unless it is square,
  /// and ArgumentError unless it is finite and its symmetric part is positive semi-definite.
  static Metric mahalanobis(detail::Table VI);

  // The boolean metrics take non-zero for true. Of the coordinates, `both` are true in both points, `one` in just one
  // of them, and `neither` in neither.

  /// one / (one + both), or 0 for two zero points.
  static Metric jaccard() { return Metric(Kind::jaccard); }
  /// one / (one + 2 both).
  static Metric dice() { return Metric(Kind::dice); }
  /// 2 one / (2 one + both + neither).
  static Metric rogerstanimoto() { return Metric(Kind::rogerstanimoto); }
  /// (d − both) / d.
  static Metric russellrao() { return Metric(Kind::russellrao); }
  /// 2 one / (2 one + both).
  static Metric sokalsneath() { return Metric(Kind::sokalsneath); }
  /// 2 R / (R + both × neither), or 0 if R is, where R multiplies the counts of those true only in x and only in y.
  static Metric yule() { return Metric(Kind::yule); }

  /// finish(Σ term(x, y)), summed over the coordinates. It need not be symmetric, positive, or 0 for equal points.
  /// Each function is called once, here, with Eigen-style arrays that stand for one coordinate of many pairs, or for
  /// their sums. Throws ArgumentError unless it is a coefficient-wise formula of those and of scalars, of at most 40
  /// steps. eigenlift/custom_metric.hpp defines it.
  template <class Term, class Finish>
  static Metric custom(const Term& term, const Finish& finish);
  /// The same with the sum as it is.
  template <class Term>
  static Metric custom(const Term& term) {
    return custom(term, [](const auto& sum) { return sum; });
  }

  /// A factory's name in any letter case, with p after a colon: "cosine", "Minkowski:3.2". Throws ArgumentError.
  static Metric parse(std::string_view text);

  /// This metric with a weight on each coordinate's terms: an Eigen vector, a std::vector or a braced list. A zero
  /// drops its coordinate. Throws ArgumentError unless the weights are finite and not negative, and for jensenshannon,
  /// haversine, seuclidean and mahalanobis.
  [[nodiscard]] Metric weighted(detail::Table weights) const;

  /// This metric in a box whose sides wrap around, so that each difference goes to its nearest image. An infinite side
  /// does not wrap. Throws ArgumentError unless the metric is of the Minkowski family and the sides are positive.
  [[nodiscard]] Metric periodic(detail::Table box) const;

  /// This metric with `value` in place of the NaN that 0/0 gives, as for the cosine of a zero row.
  [[nodiscard]] Metric undefined_as(double value) const {
    Metric other = *this;
    other.definition_.undefined = value;
    return other;
  }

  /// This metric, never computed by a matrix product. A distance's bits then depend on its two points alone.
  [[nodiscard]] Metric direct() const {
    Metric other = *this;
    other.definition_.direct = true;
    return other;
  }

  /// The name that `parse` takes, or "custom".
  std::string name() const { return detail::name_of(definition_).text; }

  /// For the compiled library.
  friend const detail::MetricDefinition& spec_of(const Metric& metric) { return metric.definition_; }

 private:
  using Kind = detail::MetricKind;
  explicit Metric(Kind kind) { definition_.kind = kind; }

  detail::MetricDefinition definition_;
};

}  // namespace eigenlift
