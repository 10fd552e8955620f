#include "test/distance/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace test {
namespace {

using Exact = long double;
using Point = std::vector<Exact>;

/// The sum of the weights times `term(x, y)`.
template <class Term>
Exact sum(const Point& x, const Point& y, const Point& w, Term term) {
  Exact total = 0;
  for (std::size_t k = 0; k < x.size(); ++k) total += w[k] * term(x[k], y[k]);
  return total;
}

Exact minkowski(const Point& x, const Point& y, const Point& w, Exact p) {
  if (p == 0) return sum(x, y, w, [](Exact a, Exact b) { return a != b; });
  Exact most = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    if (std::isnan(x[k] - y[k])) return quiet_nan<double>;
    most = std::max(most, std::abs(x[k] - y[k]));
  }
  if (std::isinf(p) || std::isinf(most) || most == 0) return most;
  const auto power = [&](Exact a, Exact b) {
    const Exact ratio = std::abs(a - b) / most;
    return p == 1 ? ratio : p == 2 ? ratio * ratio : std::exp2(p * std::log2(ratio));
  };
  return most * std::pow(sum(x, y, w, power), 1 / p);
}

Exact cosine(const Point& x, const Point& y, const Point& w) {
  const auto dot = [&](const Point& a, const Point& b) { return sum(a, b, w, std::multiplies<>()); };
  return 1 - dot(x, y) / std::sqrt(dot(x, x)) / std::sqrt(dot(y, y));
}

Exact total(const Point& x) { return std::accumulate(x.begin(), x.end(), 0.0L); }

/// Subtracting the first coordinate is exact for a point far from the origin, which its mean is not.
Point centered(Point x, const Point& w) {
  const Exact first = x.empty() ? 0 : x[0];
  for (Exact& value : x) value -= first;
  const Exact mean = std::inner_product(x.begin(), x.end(), w.begin(), 0.0L) / total(w);
  for (Exact& value : x) value -= mean;
  return x;
}

Exact jensenshannon(const Point& x, const Point& y, const Point& w) {
  const Exact x_sum = total(x);
  const Exact y_sum = total(y);
  if (!(x_sum > 0 && y_sum > 0) || *std::min_element(x.begin(), x.end()) < 0 ||
      *std::min_element(y.begin(), y.end()) < 0)
    return quiet_nan<double>;
  const auto entropy = [](Exact p, Exact q) { return p == 0 ? 0 : p * std::log(2 * p / (p + q)); };
  const auto term = [&](Exact a, Exact b) { return entropy(a / x_sum, b / y_sum) + entropy(b / y_sum, a / x_sum); };
  return std::sqrt(std::abs(sum(x, y, w, term)) / 2);
}

Exact boolean(const Point& x, const Point& y, const Point& w, const std::string& name) {
  const auto count = [&](bool in_x, bool in_y) {
    return sum(x, y, w, [&](Exact a, Exact b) { return (a != 0) == in_x && (b != 0) == in_y; });
  };
  const Exact both = count(true, true);
  const Exact neither = count(false, false);
  const Exact one = count(true, false) + count(false, true);
  const Exact crossed = count(true, false) * count(false, true);
  if (name == "jaccard") return one == 0 ? 0 : one / (one + both);
  if (name == "dice") return one / (one + 2 * both);
  if (name == "rogerstanimoto") return 2 * one / (2 * one + both + neither);
  if (name == "russellrao") return (one + neither) / total(w);
  if (name == "sokalsneath") return 2 * one / (2 * one + both);
  return crossed == 0 ? 0 : 2 * crossed / (crossed + both * neither);
}

Exact quadratic(const Point& x, const Point& y, const Matrix<Exact>& VI) {
  Exact square = 0;
  for (Index j = 0; j < VI.cols(); ++j) {
    for (Index i = 0; i < VI.rows(); ++i) square += (x[i] - y[i]) * VI(i, j) * (x[j] - y[j]);
  }
  return std::sqrt(square);
}

Exact distance(const Point& x, const Point& y, const Point& w, const std::string& name, Exact p, const Form& form) {
  const auto apart = [](Exact a, Exact b) { return std::abs(a - b); };
  if (name == "sqeuclidean") return std::pow(minkowski(x, y, w, 2), 2);
  if (name == "cosine") return cosine(x, y, w);
  if (name == "correlation") return cosine(centered(x, w), centered(y, w), w);
  if (name == "hamming") return minkowski(x, y, w, 0) / total(w);
  if (name == "canberra")
    return sum(x, y, w,
               [&](Exact a, Exact b) { return a == 0 && b == 0 ? 0 : apart(a, b) / (std::abs(a) + std::abs(b)); });
  if (name == "braycurtis") return sum(x, y, w, apart) / sum(x, y, w, [&](Exact a, Exact b) { return apart(a, -b); });
  if (name == "jensenshannon") return jensenshannon(x, y, w);
  if (name == "seuclidean" || name == "mahalanobis") return quadratic(x, y, form.VI);
  for (const char* known : {"jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}) {
    if (name == known) return boolean(x, y, w, name);
  }
  return minkowski(x, y, w, p);
}

Exact power_of(const std::string& name) {
  if (name.find(':') != std::string::npos) return std::stod(name.substr(name.find(':') + 1));
  return name == "cityblock" ? 1 : name == "chebyshev" ? infinity<double> : 2;
}

/// The rows, without the coordinates whose weight is zero.
template <class T>
std::vector<Point> points_of(const Matrix<T>& x, const std::vector<double>& weights) {
  std::vector<Point> points(static_cast<std::size_t>(x.rows()));
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index k = 0; k < x.cols(); ++k) {
      if (weights[k] != 0) points[i].push_back(x(i, k));
    }
  }
  return points;
}

}  // namespace

const std::vector<el::Metric>& all_metrics() {
  static const std::vector<el::Metric> metrics = [] {
    std::vector<el::Metric> list;
    for (const char* name :
         {"euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation", "hamming", "canberra",
          "braycurtis", "jensenshannon", "jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"})
      list.push_back(el::Metric::parse(name));
    for (const double p : {0.0, 0.3, 1.0, 1.01, 2.0, 2.5, 3.0, 4.0, 30.0, infinity<double>})
      list.push_back(el::Metric::minkowski(p));
    return list;
  }();
  return metrics;
}

std::vector<el::Metric> each_kernel(Index d) {
  std::vector<double> weights(d);
  for (Index k = 0; k < d; ++k) weights[k] = k == 1 ? 0 : 0.3 + static_cast<double>(k % 5);
  std::vector<el::Metric> list;
  for (const char* name :
       {"euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski:2.5", "minkowski:3", "minkowski:4", "cosine",
        "hamming", "canberra", "braycurtis", "jensenshannon", "seuclidean", "mahalanobis", "dice"})
    list.push_back(el::Metric::parse(name));
  for (const char* name : {"cityblock", "correlation", "yule"})
    list.push_back(el::Metric::parse(name).weighted(weights));
  return list;
}

Form estimated_form(const Matrix<double>& points, bool diagonal) {
  const Index d = points.cols();
  std::vector<Point> columns;
  for (const auto column : points.colwise())
    columns.push_back(centered(Point(column.begin(), column.end()), Point(column.size(), 1)));
  Matrix<Exact> VI(d, d);
  for (Index e = 0; e < d * d; ++e) {
    const Exact products =
        std::inner_product(columns[e % d].begin(), columns[e % d].end(), columns[e / d].begin(), 0.0L);
    VI(e) = diagonal && e % d != e / d ? 0 : products / static_cast<Exact>(points.rows() - 1);
  }
  for (Index p = 0; p < d; ++p) {  // Gauss–Jordan elimination, in place.
    const Exact pivot = std::exchange(VI(p, p), 1);
    for (Index j = 0; j < d; ++j) VI(p, j) /= pivot;
    for (Index i = 0; i < d; ++i) {
      const Exact multiple = i == p ? 0 : std::exchange(VI(i, p), 0);
      for (Index j = 0; j < d; ++j) VI(i, j) -= multiple * VI(p, j);
    }
  }
  return {VI};
}

template <class T>
boost::test_tools::assertion_result keeps_promise(const Matrix<T>& distances, const Matrix<T>& x, const Matrix<T>& y,
                                                  const el::Metric& metric, const Form& form) {
  const std::string name = metric.name();
  boost::test_tools::assertion_result result(false);
  result.message() << name << " of " << x.rows() << " x " << y.rows() << " points, d = " << x.cols();
  if (distances.rows() != x.rows() || distances.cols() != y.rows()) return result;

  constexpr bool single = std::is_same_v<T, float>;
  const Exact p = power_of(name);
  const bool angular = name == "cosine" || name == "correlation";
  const bool entropic = name == "jensenshannon";
  const Exact relative = form.slack * (single ? 1e-5L : 1e-11L) / (p > 0 && p < 1 ? p : 1);
  const Exact absolute = angular || entropic ? (single ? 1e-6L : 1e-14L) : 0;
  const Exact most = angular ? 2 : entropic ? std::sqrt(std::log(2.0L)) : infinity<double>;
  const auto& given = spec_of(metric).weights;
  const auto weights = given ? std::vector<double>(given->begin(), given->end()) : std::vector<double>(x.cols(), 1);
  Point w(weights.begin(), weights.end());
  w.erase(std::remove(w.begin(), w.end(), 0), w.end());
  const std::vector<Point> from = points_of(x, weights);
  const std::vector<Point> to = points_of(y, weights);
  const Index spacing = (distances.size() * (x.cols() + 4) / 40'000) | 1;

  for (Index j = 0; j < y.rows(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      const bool edge = (i + 1 == x.rows() && j % 7 == 0) || (j + 1 == y.rows() && i % 7 == 0);
      if (!edge && (i + 4 * j) % spacing != 0) continue;
      const Point& a = from[static_cast<std::size_t>(i)];
      const Point& b = to[static_cast<std::size_t>(j)];
      const Exact exact = distance(a, b, w, name, p, form);
      const Exact got = distances(i, j);
      const Exact slack = exact != 0 && exact < std::numeric_limits<T>::min() ? std::numeric_limits<T>::min() : 0;
      const Exact error = std::abs(got - exact) - relative * exact - slack;
      bool right = error * (entropic ? got + exact : 1) <= absolute && got >= 0 && got <= most;
      if (a == b && name != "russellrao") right = got == 0;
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
                                                           const Matrix<float>&, const el::Metric&, const Form&);
template boost::test_tools::assertion_result keeps_promise(const Matrix<double>&, const Matrix<double>&,
                                                           const Matrix<double>&, const el::Metric&, const Form&);

}  // namespace test
