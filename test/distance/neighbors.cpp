// knn and knn_graph against a stable sort of the distance matrix, which the other suites hold to the oracle.
#include <algorithm>
#include <array>
#include <numeric>

#include "test/distance/oracle.hpp"
#include "test/distance/ranks.hpp"

using namespace test;
using Eigen::MatrixXf;
using el::Metric;

namespace {

template <class T>
void check_knn(const Matrix<T>& queries, const Matrix<T>& points, Index k, const Metric& metric = Metric::euclidean()) {
  BOOST_TEST_CONTEXT(metric.name() << ", d = " << points.cols()) {
    BOOST_CHECK(ranks<T>(el::knn(queries, points, k, metric), el::cdist(queries, points, metric.direct()), k, false));
  }
}

/// pdist estimates V and VI from the same points as knn_graph.
template <class T>
void check_graph(const Matrix<T>& x, Index k, const Metric& metric = Metric::euclidean()) {
  BOOST_TEST_CONTEXT(metric.name() << ", d = " << x.cols()) {
    BOOST_CHECK(ranks<T>(el::knn_graph(x, k, metric), el::squareform(el::pdist(x, metric.direct())), k, true));
  }
}

bool estimates(const Metric& metric) { return metric.name() == "seuclidean" || metric.name() == "mahalanobis"; }

}  // namespace

TEST_CASE(known_neighbors) {
  const MatrixXf origin = MatrixXf::Zero(1, 1);
  const auto [indices, distances] = el::knn(origin, MatrixXf{{quiet_nan<float>}, {infinity<float>}, {1}}, 3);
  BOOST_CHECK(same(indices, Matrix<Index>{{2, 1, 0}}));
  BOOST_CHECK(same(distances, MatrixXf{{1, infinity<float>, quiet_nan<float>}}));
  const MatrixXf falling = Eigen::VectorXf::LinSpaced(3000, 3000, 1);
  for (const Index k : {257, 2049, 3000})
    BOOST_CHECK(same(el::knn(origin, falling, k).distances, falling.bottomRows(k).reverse().transpose()));
  BOOST_CHECK(
      same(el::knn_graph(MatrixXf{{5}, {5}, {5}, {9}}, 2).indices, Matrix<Index>{{1, 2}, {0, 2}, {0, 1}, {0, 1}}));
  BOOST_CHECK(same(el::knn(MatrixXf(2, 0), MatrixXf(5, 0), 2).indices, Matrix<Index>{{0, 1}, {0, 1}}));
}

REAL_TEST_CASE(every_kernel_ranks_by_its_own_distances) {
  for (const auto& [n, d, k] : {std::array<Index, 3>{1100, 3, 10}, {300, 13, 299}, {290, 137, 40}}) {
    const Matrix<T> x = positive_noise<T>(n, d, 1);
    for (const Metric& metric : each_kernel(d)) {
      check_graph(x, k, metric);
      if (!estimates(metric)) check_knn<T>(x.topRows(3), x, k + 1, metric.undefined_as(-1));
    }
  }
}

/// Seeded. Small whole numbers give many ties, and a few points that are not finite give NaN and infinity.
REAL_TEST_CASE(random_shapes_with_ties) {
  std::mt19937 random(2);
  const auto up_to = [&](double most) { return static_cast<Index>(std::pow(most + 1, (random() % 1000) / 1000.0)); };
  for (unsigned trial = 0; trial < 60; ++trial) {
    const Index m = up_to(6000) + 1;
    const Index d = up_to(40);
    Matrix<T> points = (T(trial % 3 + 1) * gaussian<T>(m, d, trial)).array().round();
    for (Index spoilt = up_to(20) - 1; spoilt > 0; --spoilt)
      points(random() % m, random() % d) = spoilt % 2 == 0 ? quiet_nan<T> : infinity<T>;
    const Metric& metric = all_metrics()[trial % all_metrics().size()];
    check_knn<T>(points.bottomRows(std::min(m, up_to(150))), points, up_to(static_cast<double>(m)), metric);
    if (m < 700) check_graph(points, up_to(static_cast<double>(m - 1)), metric);
  }
}

REAL_TEST_CASE(sorted_duplicated_and_offset_points) {
  const Matrix<T> noise = gaussian<T>(40'000, 4, 3);
  const Matrix<T> sorted = noise.colwise() + Vector<T>::LinSpaced(noise.rows(), 9000, 0);
  const Matrix<T> offset = noise.array() + 100'000;
  for (const Matrix<T>& points : {sorted, offset, Matrix<T>(noise.topRows(5).replicate(8000, 1))}) {
    for (const Index n : {1, 70}) {
      for (const Index k : {1, 10, 700}) check_knn<T>(points.bottomRows(n), points, k);
    }
  }
}

REAL_TEST_CASE(at_every_scale) {
  const int most = std::numeric_limits<T>::max_exponent;
  for (const int exponent : {-most - 8, -most / 2 - 2, -most / 2 + 14, most / 2 - 1, most - 3}) {
    const Matrix<T> x = sparse_noise<T>(600, 3, 4).unaryExpr([&](T value) { return std::ldexp(value, exponent); });
    for (const char* name : {"euclidean", "sqeuclidean", "minkowski:3"}) check_graph(x, 20, Metric::parse(name));
  }
}

REAL_TEST_CASE(a_memory_limit_does_not_change_the_answer) {
  const RowMatrix<T> points = positive_noise<T>(9000, 9, 5);
  const Matrix<T> queries = positive_noise<T>(40, 9, 6);
  const Matrix<T> wide = positive_noise<T>(700, 60, 7);
  const auto answers = [&](const Metric& metric, const Metric& wide_metric) {
    std::vector<Matrix<double>> all;
    const auto keep = [&](const el::Neighbors<T>& found) {
      all.push_back(found.indices.to_host().template cast<double>());
      all.push_back(found.distances.to_host().template cast<double>());
    };
    keep(el::knn(queries, points, 33, metric));
    keep(el::knn(points.topRows(3000), queries, 1, metric));
    keep(el::knn_graph(wide, 3, wide_metric));
    keep(el::knn(wide.topRows(2), wide, 600, wide_metric));  // More than a block holds.
    return all;
  };
  const std::vector<Metric> metrics = each_kernel(9);
  for (const std::size_t m : {0, 7, 12, 13, 14, 16}) {
    const auto expected = answers(metrics[m], each_kernel(60)[m]);
    in_context({0, nullptr, 180'000}, [&] {
      const auto streamed = answers(metrics[m], each_kernel(60)[m]);
      BOOST_CHECK_MESSAGE(std::equal(expected.begin(), expected.end(), streamed.begin(), same_values<double>),
                          metrics[m].name());
      BOOST_CHECK(moved(7, 8));
    });
  }
}

TEST_CASE(the_distance_matrix_is_never_stored) {
  const el::GpuMatrix<float> x = gaussian<float>(8000, 2, 8);
  el::reset_stats();
  const el::Neighbors<float> graph = el::knn_graph(x, 5, Metric::cityblock());
  BOOST_TEST(el::stats().peak_bytes < sizeof(float) * 8000 * 8000 / 6);
  BOOST_CHECK(moved(0, 0));
  const MatrixXf host = x;
  in_context({0, nullptr, 100'000}, [&] { CHECK_ERROR(el::knn_graph(host, 5), OutOfMemory, "knn_graph: the result"); });
  in_context({0, nullptr, 1000}, [&] { CHECK_ERROR(el::knn(host.row(0), host, 5), OutOfMemory, "knn", "one tile"); });
}
