// What a back end does for distances.
#pragma once

#include <limits>
#include <optional>

#include "eigenlift/core/window.hpp"
#include "src/distance/formula.hpp"

namespace eigenlift::detail {

struct Pass;

/// Distances from each row of x to each row of y, for every member of `out`.
struct DistanceJob {
  Formula metric;
  View x;  ///< The points of both sides have been through the metric's Preparation.
  View y;
  View out;
  bool condensed = false;  ///< y is the top of x, and `out` is a vector of the pairs below the diagonal, by columns.
};

/// The index in a place that no point has taken yet. Its distance is NaN, so it ranks after every point.
constexpr Index no_neighbour = std::numeric_limits<Index>::max();

/// The k nearest of a block of points for each query. They are ranked by the direct kernel's distance, with NaN last,
/// and then by index. Both sides are prepared as for a DistanceJob, and a block may have fewer than k points.
struct NeighbourJob {
  Formula metric;
  View queries;
  View points;
  Index first_index = 0;      ///< The index of the first row of `points`.
  std::optional<Index> self;  ///< If set, query i passes over the point whose index is `*self + i`.
  View indices;               ///< queries × k, nearest first, at any strides.
  View distances;
  bool seeded = false;  ///< The results already hold the nearest of other points, which these compete with.
  /// The bytes that the back end should plan to take at most, where the memory limit would allow more.
  Index workspace = std::numeric_limits<Index>::max();
};

/// Whether the metric is a function of the plain sum of squared differences, and may come from a matrix product.
inline bool allows_product(const Formula& metric) {
  const MetricKind kind = metric.kind;
  return !metric.direct && metric.weights.values == nullptr &&
         (kind == MetricKind::euclidean || kind == MetricKind::sqeuclidean || kind == MetricKind::cosine ||
          kind == MetricKind::correlation || (kind == MetricKind::minkowski && metric.p == 2));
}

/// The most points that a NeighbourJob may number.
constexpr Index most_neighbour_points = Index{1} << 39;

enum class Normalisation { unit_length, centred_unit_length, unit_sum };

/// Sums over points, from which their means and covariances follow. With u a coordinate times its scale, less its
/// shift, those of coordinate a are Σu(a), Σ|u(a)|, and then Σu(a) u(a − j) for j = 0, 1 …
struct TallyJob {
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

  /// Throws OutOfMemory if the limit leaves no workspace for even one query.
  virtual void nearest(const NeighbourJob& job) = 0;

  /// Whether `pairwise` gives a pair the same bits in every job, for a metric on d coordinates.
  virtual bool is_direct(const Formula& /*metric*/, Index /*d*/) const { return true; }

  /// The coefficients in a tile of distances that are not stored: enough to hide what starting on one costs.
  virtual Index ample_tile() const = 0;

  /// Whether `reduce` has kernels for a metric on points of this type and d prepared coordinates.
  virtual bool fuses(const Formula& /*metric*/, ScalarType /*type*/, Index /*d*/) const { return false; }

  /// Runs a reduction whose Source::distance is that between point `row` of x and point `col` of y, and stores no
  /// distance. Returns false, having written nothing, if tiles would serve better. Throws OutOfMemory.
  virtual bool reduce(const Formula& /*metric*/, const View& /*x*/, const View& /*y*/, const Pass& /*pass*/) {
    return false;
  }

  // The steps of a Preparation. Their kernels say what they do.

  virtual void select(const View& points, const Index* columns, const View& selected) = 0;
  virtual void normalise(const View& points, Normalisation how, const double* root_weights) = 0;
  virtual void pack(const View& points, const View& packed) = 0;
  virtual void whiten(const View& prepared, const double* factor) = 0;
  virtual void tally(const TallyJob& job) = 0;

  virtual void expand(const View& condensed, const View& square) = 0;
  virtual void condense(const View& square, const View& condensed) = 0;

  /// The first cell that differs from its mirror image, or is on the diagonal and not zero.
  virtual std::optional<Cell> find_asymmetry(const View& square) = 0;
};

}  // namespace eigenlift::detail
