#include "test/distance/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace test {
namespace {

using Exact = long double;
using Point = std::vector<Exact>;

Exact minkowski(const Point& x, const Point& y, Exact p) {
  Exact most = 0;
  Exact differing = 0;
  bool spoilt = false;
  for (std::size_t k = 0; k < x.size(); ++k) {
    most = std::max(most, std::abs(x[k] - y[k]));
    spoilt = spoilt || std::isnan(x[k] - y[k]);
    differing += x[k] != y[k] ? 1 : 0;
  }
  if (p == 0) return differing;
  if (spoilt) return quiet_nan<double>;
  if (std::isinf(p) || std::isinf(most) || most == 0) return most;
  Exact sum = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    const Exact ratio = std::abs(x[k] - y[k]) / most;
    sum += p == 1 ? ratio : p == 2 ? ratio * ratio : std::exp2(p * std::log2(ratio));
  }
  return most * std::pow(sum, 1 / p);
}

Exact cosine(const Point& x, const Point& y) {
  const auto dot = [](const Point& a, const Point& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L);
  };
  return 1 - dot(x, y) / std::sqrt(dot(x, x)) / std::sqrt(dot(y, y));
}

/// Subtracting the first coordinate is exact for a point far from the origin, which its mean is not.
Point centred(Point x) {
  const Exact first = x.empty() ? 0 : x[0];
  for (Exact& value : x) value -= first;
  const Exact mean = std::accumulate(x.begin(), x.end(), 0.0L) / static_cast<Exact>(x.size());
  for (Exact& value : x) value -= mean;
  return x;
}

Exact jaccard(const Point& x, const Point& y) {
  Exact one = 0;
  Exact either = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    one += (x[k] != 0) != (y[k] != 0) ? 1 : 0;
    either += x[k] != 0 || y[k] != 0 ? 1 : 0;
  }
  return either == 0 ? 0 : one / either;
}

Exact distance(const Point& x, const Point& y, const std::string& name, Exact p) {
  if (name == "sqeuclidean") return std::pow(minkowski(x, y, 2), 2);
  if (name == "cosine") return cosine(x, y);
  if (name == "correlation") return cosine(centred(x), centred(y));
  if (name == "hamming") return minkowski(x, y, 0) / static_cast<Exact>(x.size());
  if (name == "jaccard") return jaccard(x, y);
  return minkowski(x, y, p);
}

Exact power_of(const std::string& name) {
  if (name.find(':') != std::string::npos) return std::stod(name.substr(name.find(':') + 1));
  return name == "cityblock" ? 1 : name == "chebyshev" ? infinity<double> : 2;
}

template <class T>
std::vector<Point> points_of(const Matrix<T>& x) {
  std::vector<Point> points;
  for (Index i = 0; i < x.rows(); ++i) points.emplace_back(x.row(i).begin(), x.row(i).end());
  return points;
}

}  // namespace

const std::vector<el::Metric>& all_metrics() {
  static const std::vector<el::Metric> metrics = [] {
    std::vector<el::Metric> list{el::Metric::euclidean(), el::Metric::sqeuclidean(), el::Metric::cityblock(),
                                 el::Metric::chebyshev(), el::Metric::cosine(),      el::Metric::correlation(),
                                 el::Metric::hamming(),   el::Metric::jaccard()};
    for (const double p : {0.0, 0.3, 1.0, 1.01, 2.0, 2.5, 3.0, 4.0, 30.0, infinity<double>})
      list.push_back(el::Metric::minkowski(p));
    return list;
  }();
  return metrics;
}

template <class T>
boost::test_tools::assertion_result keeps_promise(const Matrix<T>& distances, const Matrix<T>& x, const Matrix<T>& y,
                                                  const el::Metric& metric) {
  const std::string name = metric.name();
  boost::test_tools::assertion_result result(false);
  result.message() << name << " of " << x.rows() << " x " << y.rows() << " points, d = " << x.cols();
  if (distances.rows() != x.rows() || distances.cols() != y.rows()) return result;

  constexpr bool single = std::is_same_v<T, float>;
  const Exact p = power_of(name);
  const bool angular = name == "cosine" || name == "correlation";
  const Exact relative = (single ? 1e-5L : 1e-11L) / (p > 0 && p < 1 ? p : 1);
  const Exact absolute = angular ? (single ? 1e-6L : 1e-14L) : 0;
  const std::vector<Point> from = points_of(x);
  const std::vector<Point> to = points_of(y);
  const Index spacing = (distances.size() * (x.cols() + 4) / 40'000) | 1;

  for (Index j = 0; j < y.rows(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      const bool edge = (i + 1 == x.rows() && j % 7 == 0) || (j + 1 == y.rows() && i % 7 == 0);
      if (!edge && (i + 4 * j) % spacing != 0) continue;
      const Point& a = from[static_cast<std::size_t>(i)];
      const Point& b = to[static_cast<std::size_t>(j)];
      const Exact exact = distance(a, b, name, p);
      const Exact got = distances(i, j);
      const Exact slack = exact != 0 && exact < std::numeric_limits<T>::min() ? std::numeric_limits<T>::min() : 0;
      bool right = std::abs(got - exact) <= relative * exact + absolute + slack && got >= 0 && (!angular || got <= 2);
      if (a == b) right = got == 0;
      if (exact > std::numeric_limits<T>::max()) right = std::isinf(got);
      if (std::isnan(exact)) right = std::isnan(got);
      if (right) continue;
      result.message() << ": (" << i << ", " << j << ") is " << got << ", not " << exact << ", off by " << got - exact;
      return result;
    }
  }
  return true;
}

template boost::test_tools::assertion_result keeps_promise(const Matrix<float>&, const Matrix<float>&,
                                                           const Matrix<float>&, const el::Metric&);
template boost::test_tools::assertion_result keeps_promise(const Matrix<double>&, const Matrix<double>&,
                                                           const Matrix<double>&, const el::Metric&);

}  // namespace test
