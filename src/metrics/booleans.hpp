// The metrics that take each coordinate for true or false.
#pragma once

#include "src/metrics/formula.hpp"
#include "src/metrics/protocol.hpp"

namespace eigenlift::detail {

/// How many coordinates of two points are true in both, in only one, and in neither.
template <class T>
struct Agreement {
  T both;
  T only_x;
  T only_y;
  T neither;
};

/// Every boolean metric is unlike / (unlike + alike), or twice that. They differ in what counts as each.
template <class T>
class BooleanRatio {
 public:
  explicit BooleanRatio(const MetricSpec& metric)
      : per_one_(metric.kind == MetricKind::yule                                                       ? T(0)
                 : metric.kind == MetricKind::dice                                                     ? T(0.5)
                 : metric.kind == MetricKind::rogerstanimoto || metric.kind == MetricKind::sokalsneath ? T(2)
                                                                                                       : T(1)),
        neither_unlike_(metric.kind == MetricKind::russellrao ? 1 : 0),
        neither_alike_(metric.kind == MetricKind::rogerstanimoto || metric.kind == MetricKind::hamming ? 1 : 0),
        yule_(metric.kind == MetricKind::yule ? 1 : 0),
        undefined_(metric.kind == MetricKind::jaccard || metric.kind == MetricKind::yule ? 0 : T(metric.undefined)) {}

  /// Products with the coefficients are exact, so the bits do not depend on which of them a compiler fuses.
  EIGENLIFT_HOST_DEVICE T operator()(Agreement<T> n) const {
    const T unlike = per_one_ * (n.only_x + n.only_y) + neither_unlike_ * n.neither + yule_ * (n.only_x * n.only_y);
    const T alike = n.both * (yule_ * n.neither + (1 - yule_)) + neither_alike_ * n.neither;
    const T ratio = (1 + yule_) * quotient(unlike, unlike + alike);
    return unlike + alike == 0 ? undefined_ : ratio;
  }

 private:
  T per_one_;
  T neither_unlike_;
  T neither_alike_;
  T yule_;
  T undefined_;
};

/// On points that are packed into the bits of their scalars, and followed by their count of true coordinates.
template <class T>
struct Boolean : Summed<T> {
  using Bits = typename Format<T>::Bits;
  using State = std::make_signed_t<Bits>;
  static constexpr bool summarized = true;
  BooleanRatio<T> ratio;
  State bits;

  explicit Boolean(const Formula& formula) : ratio(formula), bits(State(formula.bits)) {}

  EIGENLIFT_HOST_DEVICE void step(State& both, T x, T y) const {
    both += State(count_ones(bit_cast<Bits>(x) & bit_cast<Bits>(y)));
  }
  EIGENLIFT_HOST_DEVICE void fold(State& total, State& part) const { total = part; }
  EIGENLIFT_HOST_DEVICE T finish(State both, T x_count, T y_count) const {
    const State only_x = bit_cast<State>(x_count) - both;
    const State only_y = bit_cast<State>(y_count) - both;
    return ratio({T(both), T(only_x), T(only_y), T(bits - bit_cast<State>(x_count) - only_y)});
  }
};

/// With weights, on points as they came. Each count has its own sum, since a difference of sums would cancel.
template <class T>
struct WeightedBoolean : Summed<T> {
  using State = Agreement<T>;
  static constexpr int chunk = 32;  // The four sums share the error.
  static constexpr bool weighted = true;
  static constexpr bool costly = true;
  WeightsOf<T> weights;
  BooleanRatio<double> ratio;

  explicit WeightedBoolean(const Formula& formula) : weights(formula.weights), ratio(formula) {}

  EIGENLIFT_HOST_DEVICE void step(State& n, T x, T y, T weight) const {
    const T with_x = x != 0 ? weight : T(0);
    const T with_y = y != 0 ? T(1) : T(0);
    n.both += with_x * with_y;
    n.only_x += with_x * (1 - with_y);
    n.only_y += (weight - with_x) * with_y;
    n.neither += (weight - with_x) * (1 - with_y);
  }
  EIGENLIFT_HOST_DEVICE void fold(State& total, State& part) const {
    carry(total.both, part.both);
    carry(total.only_x, part.only_x);
    carry(total.only_y, part.only_y);
    carry(total.neither, part.neither);
  }
  EIGENLIFT_HOST_DEVICE T finish(State n) const { return T(ratio({n.both, n.only_x, n.only_y, n.neither})); }
};

}  // namespace eigenlift::detail
