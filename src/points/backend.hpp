// What a back end does for distances.
#pragma once

#include <optional>
#include <vector>

#include "eigenlift/core/window.hpp"
#include "src/metrics/formula.hpp"
#include "src/ops/input.hpp"
#include "src/ops/stages.hpp"

namespace eigenlift::detail {

/// Distances from each row of x to each row of y, for every member of `out`.
struct DistanceJob {
  Formula metric;
  View x;  ///< The points of both sides have been through the metric's Preparation.
  View y;
  View out;
  bool condensed = false;  ///< y is the top of x, and `out` is a vector of the pairs below the diagonal, by columns.

  /// The same distances with the sides exchanged. It is not for a condensed job.
  DistanceJob transposed() const {
    DistanceJob other{metric, y, x, out.transposed()};
    other.metric.swapped = !metric.swapped;
    return other;
  }
};

/// By the back end's kernels, or for a custom metric that has none, by its interpreter.
void compute_pairs(Device& device, const DistanceJob& job);

/// What a pass reads as Source::distance: that between point `row` of x and point `col` of y.
struct DistanceLeaf {
  Formula metric;
  View x;
  View y;
  bool is_product = false;  ///< It is x·y instead, and the metric is not read.
};

/// A matrix that is a formula over the pairs of some points.
struct PairFormula {
  std::vector<DistanceLeaf> leaves;
  Stages stages;

  const Pass& pass() const { return stages.back(); }
  /// Whether an interpreter can run it.
  bool is_plain() const { return stages.size() == 1 && leaves.size() == 1; }
};

/// What a formula's values multiply before they are summed down each column. It has their type.
struct Factor {
  const Input& rows;  ///< One for each of the formula's.

  /// If there is one, it is a function that takes the place of each entry of `rows`. Its arguments are that coordinate
  /// of the column's origin, the entry, the pair's first leaf, and the coordinate's parameter.
  Stages slope = {};
  View origins = {};     ///< A row for each column of the formula.
  View parameters = {};  ///< A row, if the slope reads it.
  bool divides = false;  ///< The slope is divided by the first leaf wherever that is not 0.
};

/// Sums over points, from which their means and covariances follow. With u a coordinate times its scale, less its
/// shift, those of coordinate a are Σu(a), Σ|u(a)|, and then Σu(a) u(a − j) for j = 0, 1 …
struct MomentsJob {
  View points;
  View frame;  ///< d × 2 doubles: the scales and the shifts.
  /// A member for each kind of sum, with a column for each coordinate. The job adds to the WideSums in these doubles,
  /// each of which takes a share of the points.
  View sums;
};

class DistanceBackend {
 public:
  virtual ~DistanceBackend() = default;

  virtual void pairwise(const DistanceJob& job) = 0;

  /// Whether `pairwise` gives a pair the same bits in every job, for a metric on d coordinates.
  virtual bool is_direct(const Formula& /*metric*/, Index /*d*/) const { return true; }

  /// The coefficients in a tile of distances that are not stored: enough to hide what starting on one costs.
  virtual Index ample_tile() const = 0;

  /// Whether `reduce` has kernels for a metric on points of this type and d prepared coordinates.
  virtual bool fuses(const Formula& /*metric*/, ScalarType /*type*/, Index /*d*/) const { return false; }
  /// Whether it takes formulas that are not plain, and factors with a slope.
  virtual bool compiles() const { return false; }

  /// Runs the reduction that ends a formula, and stores no distance. Returns false, having written nothing, if tiles
  /// would serve better. Throws OutOfMemory.
  virtual bool reduce(const PairFormula& /*formula*/) { return false; }

  /// The transpose of a formula's values times a factor, in double. Null if reductions or tiles would serve better.
  virtual std::optional<Array> multiply(const PairFormula& /*formula*/, const Factor& /*factor*/) {
    return std::nullopt;
  }

  /// Does a job of a custom metric with the interpreter's bits, or returns false.
  virtual bool pairwise_custom(const DistanceJob& /*job*/) { return false; }
  /// Adds each part of a sum to its total, as a metric's `fold` does.
  virtual void fold(const View& totals, const View& parts) = 0;

  /// Both have adjacent rows, or both are contiguous by rows. `points` has a column for each scalar of the words.
  virtual void widen(const View& words, Narrow narrow, const View& points) = 0;

  // The steps of a Preparation.

  /// Copies the listed columns.
  virtual void select(const View& points, const Index* columns, const View& selected) = 0;
  /// In place, for contiguous rows.
  virtual void normalize(const View& points, PointForm how, const double* root_weights) = 0;
  /// Sets a bit for each coordinate that is not zero.
  virtual void pack(const View& points, const View& packed) = 0;
  /// Writes each point's count of set bits after its words.
  virtual void count_bits(const View& packed) = 0;
  /// Multiplies the last d of a point's 3d columns by the factor, to twice the precision of a scalar. Each product's
  /// high and low part take two of the columns before them.
  virtual void whiten(const View& prepared, const double* factor) = 0;
  /// Brings each coordinate to within half its side of 0, exactly and in place.
  virtual void wrap(const View& points, const void* half_sides) = 0;
  /// Fills the first three of five columns with the unit vector of the latitude and longitude after them. Waits, and
  /// returns the largest size of any latitude.
  virtual double place_on_sphere(const View& prepared) = 0;
  virtual void add_moments(const MomentsJob& job) = 0;

  virtual void expand(const View& condensed, const View& square) = 0;
  virtual void condense(const View& square, const View& condensed) = 0;

  /// The first cell that differs from its mirror image, or is on the diagonal and not zero.
  virtual std::optional<Cell> find_asymmetry(const View& square) = 0;
};

}  // namespace eigenlift::detail
