// Searches that go through a tree, on data that is hard for one.
#include <array>

#include "test/distance/oracle.hpp"
#include "test/distance/ranks.hpp"

using namespace test;
using el::Metric;

namespace {

constexpr Index endless = Index{1} << 30;

/// Runs `body` with every search in a tree, and returns how many queries the last one left to the direct search.
Index in_trees(Index visits, const std::function<void()>& body) {
  PathOptions forced;
  forced.tree_visits = visits;
  return with_paths(forced, body).left_by_tree.value_or(-1);
}

/// Every kind of search, with the radius of a distance that occurs.
template <class T>
void check_searches(const Matrix<T>& queries, const Matrix<T>& points, Index k,
                    const Metric& metric = Metric::euclidean()) {
  BOOST_TEST_CONTEXT(metric.name() << ", " << points.rows() << " points, d = " << points.cols() << ", k = " << k) {
    const Matrix<T> all = el::cdist(queries, points, metric.direct());
    const T kth = all(0, ranked<T>(all, 0, k, false, {}).back());
    const T radius = std::isnan(kth) ? 1 : kth;
    BOOST_CHECK(lists(el::radius_neighbors(queries, points, radius, metric), all, radius, false));
    BOOST_CHECK(ranks<T>(el::NeighborIndex(points, metric).knn(queries, k, radius), all, k, false, radius));
    if (points.rows() <= 1500) {
      const Matrix<T> square = el::cdist(points, points, metric.direct());
      BOOST_CHECK(lists(el::radius_graph(points, radius, metric), square, radius, true));
      BOOST_CHECK(ranks(el::knn_graph(points, k, metric), square, k, true));
    }
    BOOST_CHECK(ranks(el::knn(queries, points, k, metric), all, k, false));
  }
}

std::vector<Metric> monotone_metrics(Index d) {
  const Eigen::VectorXd weights = Eigen::VectorXd::LinSpaced(d, 0.01, 30);
  std::vector<Metric> metrics{Metric::seuclidean(weights)};
  for (const char* name : {"euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski:0.7", "minkowski:2.5",
                           "minkowski:3", "minkowski:4", "cosine"})
    metrics.push_back(Metric::parse(name));
  for (const char* name : {"sqeuclidean", "cityblock", "minkowski:3"})
    metrics.push_back(Metric::parse(name).weighted(weights));
  return metrics;
}

template <class T>
std::vector<std::pair<const char*, Matrix<T>>> hard_points(Index n) {
  const Matrix<T> noise = gaussian<T>(n, 3, 1);
  const auto every = [&](Index step) { return Eigen::seq(step / 2, n - 1, step); };
  const auto columns = Eigen::seq(0, 2);
  Matrix<T> outliers = noise;
  outliers(every(20), columns) *= T(1e4);
  outliers(every(n / 3), columns) *= T(1e12);
  Matrix<T> invalid = noise;
  invalid(every(7), 1).setConstant(quiet_nan<T>);
  invalid(every(11), 2).setConstant(infinity<T>);
  Matrix<T> copies = noise;
  copies(every(2), columns).setConstant(T(0.25));
  Matrix<T> nested = noise;
  nested(every(2), columns) *= T(1e-6);
  nested(every(4), columns) *= T(1e-6);
  return {{"outliers", outliers},
          {"invalid", invalid},
          {"copies", copies},
          {"nested", nested},
          {"lattice", (5 * noise).array().round()},
          {"line", noise.col(0) * Eigen::RowVector3<T>(1, -2, 0)},
          {"offset", noise.array() + 10'000}};
}

}  // namespace

REAL_TEST_CASE(every_metric_that_boxes_bound) {
  for (const auto& [d, k] : {std::array<Index, 2>{3, 10}, {7, 60}}) {
    for (const Metric& metric : monotone_metrics(d))
      BOOST_TEST(in_trees(endless, [&, d = d, k = k] {
                   check_searches(gaussian<T>(50, d, 2), gaussian<T>(400, d, 1), k, metric);
                 }) == 0);
  }
}

REAL_TEST_CASE(hard_data) {
  for (const Index n : {700, 40'000}) {
    for (const auto& [name, points] : hard_points<T>(n)) {
      Matrix<T> queries = points.topRows(40);
      queries.bottomRows(5) *= T(1e9);
      BOOST_TEST_CONTEXT(name) in_trees(endless, [&, &points = points] { check_searches(queries, points, 12); });
    }
  }
}

/// It counts visits, and so shows that the tree prunes without timing it.
REAL_TEST_CASE(hard_data_takes_few_visits) {
  for (const auto& [name, hard] : hard_points<T>(60'000)) {
    const el::GpuMatrix<T> points = hard;
    el::Neighbors<T> direct;
    el::Neighbors<T> found;
    BOOST_TEST(in_trees(0, [&] { direct = el::knn(points.topRows(2000), points, 6); }) == -1);
    const Index left = in_trees(150, [&] { found = el::knn(points, points, 6); });
    const Index invalid = (hard.array().isInf().rowwise().any() && !hard.array().isNaN().rowwise().any()).count();
    BOOST_CHECK_MESSAGE(left >= invalid && left < invalid + 1200, name << " leaves " << left);
    BOOST_CHECK_MESSAGE(
        same(found.indices.topRows(2000), direct.indices) && same(found.distances.topRows(2000), direct.distances),
        name);
  }
}

/// Seeded. With few visits, some of the queries are left to the direct search.
REAL_TEST_CASE(random_shapes_with_ties) {
  std::mt19937 random(3);
  const auto up_to = [&](double most) { return static_cast<Index>(std::pow(most + 1, (random() % 1000) / 1000.0)); };
  for (unsigned trial = 0; trial < 60; ++trial) {
    const Index m = up_to(600) + (trial % 4 == 0 ? 3000 : 1);
    const Index d = up_to(33);
    Matrix<T> points = (T(trial % 5 + 1) * gaussian<T>(m, d, trial)).array().round();
    for (Index spoilt = up_to(20) - 1; spoilt > 0; --spoilt)
      points(random() % m, random() % d) = spoilt % 2 == 0 ? quiet_nan<T> : -infinity<T>;
    const std::vector<Metric> metrics = monotone_metrics(d);
    const Matrix<T> queries = points.bottomRows(std::min(m, up_to(100)));
    const Index k = up_to(static_cast<double>(m - 1));
    in_trees(trial % 3 == 0 ? up_to(30) : endless,
             [&] { check_searches(queries, points, k, metrics[trial % metrics.size()]); });
  }
}

REAL_TEST_CASE(at_every_scale) {
  const int most = std::numeric_limits<T>::max_exponent;
  for (const int exponent : {-most - 8, -most / 2 - 2, -most / 2 + 14, most / 2 - 1, most - 3}) {
    const Matrix<T> x = sparse_noise<T>(130, 3, 4).unaryExpr([&](T value) { return std::ldexp(value, exponent); });
    for (const Metric& metric : monotone_metrics(3))
      in_trees(endless, [&] { check_searches<T>(x.topRows(9), x, exponent % 4 == 0 ? 1 : 5, metric); });
  }
}

REAL_TEST_CASE(many_queries_in_no_order) {
  const el::GpuMatrix<T> queries = gaussian<T>(70'001, 3, 5);
  const Matrix<T> points = gaussian<T>(1100, 3, 6);
  const Matrix<T> all = el::cdist(queries.bottomRows(3000), points, Metric::euclidean().direct());
  for (const Index visits : {Index{6}, endless}) {
    in_trees(visits, [&] {
      const el::NeighborIndex index(points);
      const el::Neighbors<T> found = index.knn(queries, 3);
      BOOST_CHECK(ranks<T>({found.indices.bottomRows(3000), found.distances.bottomRows(3000)}, all, 3, false));
      BOOST_CHECK(same(index.count(queries, T(0.3)).tail(3000), (all.array() <= T(0.3)).rowwise().count()));
    });
  }
}

REAL_TEST_CASE(blocks_of_points_each_get_a_tree) {
  const Matrix<T> points = gaussian<T>(500'000, 2, 7);
  const Matrix<T> queries = gaussian<T>(20, 2, 8);
  const Matrix<T> all = el::cdist(queries, points, Metric::euclidean().direct());
  el::NeighborIndex index(points.topRows(0));
  BOOST_TEST(in_trees(endless, [&] {
               for (const Index rows : {400'000, 90'000, 9000, 1000}) index.add(points.middleRows(index.size(), rows));
               BOOST_CHECK(ranks(index.knn(queries, 70), all, 70, false));
               BOOST_CHECK(lists(index.radius(queries, T(0.05)), all, T(0.05), false));
             }) == 0);
}

REAL_TEST_CASE(every_small_k_in_space) {
  for (const auto& [name, points] : hard_points<T>(300)) {
    BOOST_TEST_CONTEXT(name) {
      for (const Index k : {1, 2, 4, 5, 9, 16, 17, 32, 33})
        in_trees(endless, [&, &points = points] { check_searches<T>(points.topRows(20).array() + T(0.5), points, k); });
    }
  }
}

TEST_CASE(the_planner_takes_a_tree_where_it_prunes) {
  const auto takes_tree = [](const Matrix<float>& points) {
    return with_paths({}, [&] { el::knn_graph(points, 4); }).left_by_tree.value_or(points.rows()) < points.rows() / 20;
  };
  BOOST_CHECK(takes_tree(gaussian<float>(150'000, 3, 9)));
  BOOST_CHECK(takes_tree(gaussian<float>(150'000, 2, 10) * gaussian<float>(2, 8, 11)));
  BOOST_CHECK(!takes_tree(gaussian<float>(100, 3, 12)));
}
