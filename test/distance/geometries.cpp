// inner_product, haversine and periodic boxes, against their definitions in long double.
#include <cmath>

#include "test/distance/ranks.hpp"

using namespace test;
using el::Metric;

namespace {

using Long = long double;
constexpr Long pi = 3.14159265358979323846264338327950288L;
constexpr double endless = std::numeric_limits<double>::infinity();

/// `exact(i, j)` gives a distance, and the size against which its error counts.
template <class T, class Exact>
boost::test_tools::assertion_result is_accurate(const Matrix<T>& seen, const Exact& exact) {
  boost::test_tools::assertion_result result(false);
  for (Index e = 0; e < seen.size(); ++e) {
    const auto [value, size] = exact(e % seen.rows(), e / seen.rows());
    if (std::abs(seen(e) - value) <= promised<T> * size || seen(e) == T(value)) continue;
    result.message() << "pair (" << e % seen.rows() << ", " << e / seen.rows() << ") is at " << seen(e) << ", not "
                     << value;
    return result;
  }
  return true;
}

/// Every output form agrees with `cdist`, by the direct search and by a tree.
template <class T>
void check_forms(const Matrix<T>& x, const Metric& metric) {
  const Matrix<T> all = el::cdist(x, x, metric);
  BOOST_CHECK(same(all, all.transpose()) && same(el::lazy_cdist(x, x, metric), all));
  BOOST_CHECK(same(el::pdist(x, metric), el::squareform_inverse(all, el::Checks::off)));
  BOOST_CHECK(same(el::paired_distances(x.topRows(x.rows() - 1), x.bottomRows(x.rows() - 1), metric), all.diagonal(1)));
  RowMatrix<T> streamed(x.rows(), x.rows());
  el::cdist_into(streamed, x, x, metric);
  BOOST_CHECK(same(streamed, all));
  const T radius = all(0, ranked<T>(all, 0, 6, false, {}).back());
  for (const Index visits : {0, 1000}) {
    PathOptions forced;
    forced.tree_visits = visits;
    with_paths(forced, [&] {
      BOOST_CHECK(ranks<T>(el::knn_graph(x, 5, metric), all, 5, true));
      BOOST_CHECK(lists<T>(el::NeighborIndex(x, metric).radius(x, radius), all, radius, false));
    });
  }
}

/// Whether a tree settles every query in a few visits.
template <class T>
bool tree_prunes(const Matrix<T>& x, const Metric& metric) {
  PathOptions forced;
  forced.tree_visits = 200;
  return with_paths(forced, [&] { el::knn_graph(x, 3, metric); }).left_by_tree == 0;
}

/// With no weights if there are none.
template <class T>
void check_inner_products(const Matrix<T>& x, const Vector<double>& weights) {
  const bool weighs = weights.size() > 0;
  const Metric metric = weighs ? Metric::inner_product().weighted(weights) : Metric::parse("inner_product");
  BOOST_CHECK(is_accurate<T>(el::cdist(x, x, metric), [&](Index i, Index j) {
    std::pair<Long, Long> sums;
    for (Index k = 0; k < x.cols(); ++k) {
      const Long term = Long{x(i, k)} * x(j, k) * (weighs ? weights(k) : 1);
      sums = {sums.first - term, sums.second + std::abs(term)};
    }
    return sums;
  }));
  check_forms(x, metric);
}

template <class T>
Matrix<T> uniform(Index rows, Index cols, unsigned seed) {
  return gaussian<T>(rows, cols, seed).unaryExpr([](T z) { return std::erf(z / std::sqrt(T(2))); });
}

}  // namespace

REAL_TEST_CASE(inner_products_rank_the_best_match_first) {
  for (const Index d : {1, 7, 700}) {
    const Matrix<T> x = gaussian<T>(70, d, 1);
    check_inner_products<T>(x, {});
    check_inner_products<T>(x, gaussian<double>(d, 1, 2).cwiseAbs());
  }
}

REAL_TEST_CASE(inner_products_are_accurate_at_any_scale) {
  const T root = std::sqrt(std::numeric_limits<T>::max());
  const double far = std::pow(double{root}, 1.3);
  for (const Index d : {3, 300}) {
    Matrix<T> x = uniform<T>(40, d, 1);
    x.topRows(20) = x.topRows(20).array().sign() * root * (1 + x.topRows(20).array() / 9);  // The terms overflow.
    x.row(39).setZero();
    check_inner_products<T>(x, {});
    check_inner_products<T>(x, Vector<double>::Constant(d, 1 / far));
    x = uniform<T>(40, d, 2) / T(far);  // The products underflow.
    check_inner_products<T>(x, Vector<double>::LinSpaced(d, far, 3 * far));
    check_inner_products<T>(uniform<T>(40, d, 3) * T(1e15), Vector<double>::Constant(d, 1e-50));
    check_inner_products<T>(uniform<T>(40, d, 3) / T(1e15), Vector<double>::Constant(d, 1e50));
  }
  const Matrix<T> odd{{infinity<T>, 1}, {0, 1}, {quiet_nan<T>, 1}, {-1, 1}};
  const Matrix<T> expected{{-infinity<T>, quiet_nan<T>, quiet_nan<T>, infinity<T>}};
  BOOST_CHECK(same(el::cdist(odd.topRows(1), odd, Metric::inner_product()), expected));
}

REAL_TEST_CASE(great_circles_are_accurate_near_and_far) {
  Matrix<T> x = uniform<T>(300, 2, 1) * Vector<T>{{T(pi / 2), T(pi)}}.asDiagonal();
  for (Index i = 0; i < 40; ++i) {
    const T step = std::pow(T(0.5), T(i));
    x.row(100 + i) << T(0.9) + step / 2, T(-2) + step;           // Ever nearer,
    x.row(140 + i) << T(-0.9) + step / 2, T(pi - 2) - step;      // ever more nearly opposite,
    x.row(180 + i) << T(0.3), (T(pi) - step) * (i % 2 * 2 - 1);  // across the date line,
    x.row(220 + i) << T(pi / 2) - step, T(i);                    // and round the pole.
  }
  x.bottomRows(3) << 0, 0, T(1e-30), T(2e-30), T(0.1), T(100);
  BOOST_CHECK(is_accurate<T>(el::cdist(x, x, Metric::parse("haversine")), [&](Index i, Index j) {
    const Long a = std::min<Long>(x(i, 0), double(pi / 2));
    const Long b = std::min<Long>(x(j, 0), double(pi / 2));
    const Long half = (Long{x(i, 1)} - x(j, 1)) / 2;
    const auto square = [](Long v) { return v * v; };
    const Long angle =
        2 * std::atan2(std::sqrt(square(std::sin((a - b) / 2)) + std::cos(a) * std::cos(b) * square(std::sin(half))),
                       std::sqrt(square(std::sin((a + b) / 2)) + std::cos(a) * std::cos(b) * square(std::cos(half))));
    return std::pair(angle, angle);
  }));
  x(7, 0) = x(9, 1) = quiet_nan<T>;
  check_forms(x, Metric::haversine());
  BOOST_CHECK(tree_prunes<T>(uniform<T>(20'000, 2, 2), Metric::haversine()));
}

REAL_TEST_CASE(differences_go_to_their_nearest_image) {
  const Vector<T> box{{T(0.7), 3, T(endless)}};
  const std::vector<double> weights{2, 0, 0.25};
  Matrix<T> x = gaussian<T>(200, 3, 1) * 2;
  for (Index i = 0; i < 40; ++i) {
    const T step = std::pow(T(0.5), T(i + 2));
    x.row(i) << (i % 2 == 0 ? step : box(0) - step), (T(1.5) - step) * (i % 2 * 2 - 1), 0;
  }
  for (const double p : {0.0, 0.5, 1.0, 2.0, 3.0, endless}) {
    for (const bool weighs : {false, true}) {
      BOOST_TEST_INFO_SCOPE("p = " << p << (weighs ? ", weighted" : ""));
      const Metric metric = (weighs ? Metric::minkowski(p).weighted(weights) : Metric::minkowski(p)).periodic(box);
      BOOST_CHECK(is_accurate<T>(el::cdist(x, x, metric), [&](Index i, Index j) {
        Long sum = 0;
        for (Index k = 0; k < 3; ++k) {
          // Each remainder is exact, and so is their difference wherever that is near a whole side.
          const auto wrapped = [&](Long v) { return std::remainder(v, Long{box(k)}); };
          const Long gap = std::abs(wrapped(wrapped(x(i, k)) - wrapped(x(j, k))));
          const Long weight = weighs ? weights[static_cast<std::size_t>(k)] : 1;
          if (weight != 0 && gap != 0) sum = p == endless ? std::max(sum, gap) : sum + weight * std::pow(gap, Long{p});
        }
        const Long distance = p == 0 || p == endless ? sum : std::pow(sum, 1 / Long{p});
        return std::pair(distance, distance);
      }));
      check_forms(x, metric);
    }
  }
  const Matrix<T> roots = el::cdist(x, x, Metric::euclidean().periodic(box));
  BOOST_CHECK(Matrix<T>(el::cdist(x, x, Metric::sqeuclidean().periodic(box))).isApprox(roots.cwiseAbs2()));
  const T tiny = std::numeric_limits<T>::min() * 4096;
  BOOST_CHECK(Matrix<T>(el::cdist(x.bottomRows(9) * tiny, x * tiny, Metric::euclidean().periodic(box * tiny)) / tiny)
                  .isApprox(roots.bottomRows(9)));
  x(50, 0) = quiet_nan<T>;
  x(60, 2) = infinity<T>;
  for (const Metric& metric : {Metric::euclidean(), Metric::minkowski(0), Metric::sqeuclidean().weighted(weights),
                               Metric::minkowski(3).weighted({1e-30, 1, 1e30})})
    check_forms(x, metric.periodic(box));
  for (const Metric& metric : {Metric::euclidean(), Metric::euclidean().weighted({0.1, 0.4}), Metric::minkowski(3)})
    BOOST_CHECK(tree_prunes<T>(uniform<T>(20'000, 2, 2), metric.periodic({2, 2})));
}

REAL_TEST_CASE(differences_may_overflow_where_distances_do_not) {
  const T most = std::numeric_limits<T>::max();
  const Matrix<T> ends{{0, most}, {0, -most}};
  const T apart = el::pdist(ends, Metric::euclidean().weighted({1, 1e-4}).periodic({1, endless})).value();
  BOOST_TEST(std::abs(apart / (most / 50) - 1) < promised<T>);
  const Long angle = 2 * std::asin(std::abs(std::sin(Long{most})));
  BOOST_TEST(std::abs(el::pdist(ends, Metric::haversine()).value() / angle - 1) < promised<T>);
}

TEST_CASE(bad_places_and_boxes_name_their_fault) {
  const Matrix<float> x = Matrix<float>::Ones(4, 3);
  CHECK_ERROR(el::cdist(x, x, Metric::haversine()), ShapeError, "a latitude and a longitude", "3 coordinates");
  CHECK_ERROR(el::cdist(x, x, Metric::euclidean().periodic({1, 2})), ArgumentError, "box has 2 sides", "3 coordinates");
  CHECK_ERROR(el::paired_distances(x, x.topRows(3)), ShapeError, "4 rows but Y has 3");
  BOOST_CHECK(moved(0, 0));
  CHECK_ERROR(el::knn_graph(48 * x.leftCols(2), 1, Metric::haversine()), ArgumentError, "48", "degrees");
  CHECK_ERROR(Metric::euclidean().periodic({1, 0}), ArgumentError, "side 1 is 0");
  CHECK_ERROR(Metric::euclidean().periodic({quiet_nan<double>}), ArgumentError, "must be positive");
  CHECK_ERROR(Metric::cosine().periodic({1}), ArgumentError, "cosine is not of the Minkowski family");
  CHECK_ERROR(Metric::haversine().weighted({1, 1}), ArgumentError, "takes no weights");
  const Matrix<double> pole{{float(pi / 2), 0}};
  BOOST_CHECK_EQUAL(el::cdist(pole, pole, Metric::haversine()).value(), 0);
}
