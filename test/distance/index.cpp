// NeighborIndex and searches within a radius, whatever path they take.
#include <thread>

#include "test/distance/oracle.hpp"
#include "test/distance/ranks.hpp"

using namespace test;
using Eigen::MatrixXf;
using el::Metric;

TEST_CASE(known_lists) {
  const MatrixXf points{{3}, {-1}, {quiet_nan<float>}, {1}, {infinity<float>}, {0}};
  const el::NeighborIndex index(points);
  const MatrixXf queries{{0}, {10}, {2}};
  const auto [offsets, indices, distances] = index.radius(queries, 1);
  BOOST_CHECK(same(offsets, Vector<Index>{{0, 3, 3, 5}}));
  BOOST_CHECK(same(indices, Vector<Index>{{5, 1, 3, 0, 3}}));
  BOOST_CHECK(same(distances, Vector<float>{{0, 1, 1, 1, 1}}));
  BOOST_CHECK(same(index.count(queries, infinity<float>), Vector<Index>{{5, 5, 5}}));
  BOOST_CHECK(same(index.knn(queries, 2, 0.5F).indices, Matrix<Index>{{5, -1}, {-1, -1}, {-1, -1}}));
  BOOST_CHECK(same(index.knn(queries.row(0), 7, infinity<float>).indices, Matrix<Index>{{5, 1, 3, 0, 4, -1, -1}}));
  BOOST_CHECK(same(el::radius_graph(MatrixXf{{5}, {5}, {9}}, 0).indices, Vector<Index>{{1, 0}}));
  BOOST_CHECK(same(el::NeighborIndex(MatrixXf(3, 0)).count(MatrixXf(1, 0), 0), Vector<Index>{{3}}));
}

REAL_TEST_CASE(every_kernel) {
  for (const Index d : {3, 137}) {
    const RowMatrix<T> x = positive_noise<T>(330, d, 1);
    for (const Metric& metric : each_kernel(d)) {
      BOOST_TEST_CONTEXT(metric.name() << ", d = " << d) {
        const Matrix<T> all = el::squareform(el::pdist(x, metric.direct()));  // It estimates from the same points.
        const T radius = all(0, ranked<T>(all, 0, 40, false, {}).back());
        if (std::isnan(radius)) continue;
        BOOST_CHECK(lists(el::radius_graph(x, radius, metric), all, radius, true));
        if (!all.allFinite()) continue;  // Its diagonal is 0 even for a point that has no distances.
        const el::NeighborIndex index(x, metric);
        for (const Index n : {1, 2, 50}) {
          BOOST_CHECK(ranks<T>(index.knn(x.topRows(n), 9), all.topRows(n), 9, false));
          BOOST_CHECK(lists<T>(index.radius(x.topRows(n), radius), all.topRows(n), radius, false));
        }
      }
    }
  }
}

REAL_TEST_CASE(added_points_are_numbered_on) {
  const Matrix<T> points = positive_noise<T>(900, 70, 2);
  const Matrix<T> queries = positive_noise<T>(7, 70, 3);
  for (const Metric& metric :
       {Metric::euclidean(), Metric::correlation(), Metric::parse("yule"),
        Metric::mahalanobis(Eigen::MatrixXd::Identity(70, 70) + Eigen::MatrixXd::Ones(70, 70))}) {
    const Matrix<T> all = el::cdist(queries, points, metric.direct());
    el::NeighborIndex<T> index(points.topRows(3), metric);
    const el::NeighborIndex<T> first = index;
    for (const Index rows : {1, 1, 0, 500, 100, 30, 1, 264}) {
      index.add(points.middleRows(index.size(), rows));
      BOOST_CHECK(ranks<T>(index.knn(queries, 4), all.leftCols(index.size()), 4, false));
      BOOST_CHECK(lists<T>(index.radius(queries, all(0, 0)), all.leftCols(index.size()), all(0, 0), false));
    }
    BOOST_CHECK(index.size() == 900 && index.dimensions() == 70 && first.size() == 3);
  }
}

TEST_CASE(estimates_are_made_once) {
  el::NeighborIndex index(MatrixXf{{0}, {2}, {4}}, Metric::seuclidean());
  index.add(MatrixXf{{1000}});
  BOOST_CHECK(same(index.knn(MatrixXf{{0}}, 4).distances, MatrixXf{{0, 1, 2, 500}}));
}

TEST_CASE(it_keeps_its_own_copy) {
  el::GpuMatrix<float> points = MatrixXf{{0}, {5}};
  const el::NeighborIndex index(points);
  el::reset_stats();
  BOOST_TEST(index.knn(points, 1).distances.sum() == 0);
  BOOST_CHECK(moved(0, 0));
  points.array() += 1;
  points(1, 0) = 8;
  BOOST_CHECK(same(index.knn(points, 1).distances, MatrixXf{{1}, {3}}));

  el::NeighborIndex survivor = index;
  in_context({}, [&] { survivor = el::NeighborIndex(points); });
  BOOST_CHECK(same(survivor.knn(points, 2).distances, MatrixXf{{0, 7}, {0, 7}}));
}

TEST_CASE(empty_sides) {
  const MatrixXf none(0, 2);
  const MatrixXf two = MatrixXf::Ones(2, 2);
  const el::NeighborIndex empty(none, Metric::cosine());
  BOOST_CHECK(same(empty.radius(two, 1).offsets, Vector<Index>::Zero(3)) && empty.radius(two, 1).indices.size() == 0);
  BOOST_CHECK(same(empty.count(two, 1), Vector<Index>::Zero(2)));
  BOOST_CHECK(ranks<float>(empty.knn(two, 3, 1), MatrixXf(2, 0), 3, false));
  const el::NeighborIndex index(two);
  BOOST_CHECK(index.knn(none, 2).indices.cols() == 2 && index.count(none, 1).size() == 0);
  BOOST_CHECK(same(index.radius(none, 1).offsets, Vector<Index>::Zero(1)));
  BOOST_CHECK(lists<float>(el::radius_graph(none, 1), MatrixXf(0, 0), 1, true));
  BOOST_CHECK(lists<float>(el::radius_neighbors(two, none, 1), MatrixXf(2, 0), 1, false));
}

TEST_CASE(bad_input_throws_before_any_work) {
  const MatrixXf x = gaussian<float>(5, 3, 4);
  el::NeighborIndex index(x);
  el::reset_stats();
  CHECK_ERROR(index.knn(x, 0), ArgumentError, "NeighborIndex::knn", "k is 0");
  CHECK_ERROR(index.knn(x, 6), ArgumentError, "k is 6", "5");
  CHECK_ERROR(index.knn(x, -1, 1), ArgumentError, "k is -1");
  CHECK_ERROR(index.knn(x, 1, -2), ArgumentError, "max_distance is -2");
  CHECK_ERROR(index.radius(x, quiet_nan<float>), ArgumentError, "radius is NaN");
  CHECK_ERROR(index.count(x, -1), ArgumentError, "NeighborIndex::count", "no euclidean distance is negative");
  CHECK_ERROR(index.count(x.transpose(), 1), ShapeError, "queries have 5 columns", "has 3", "transpose");
  CHECK_ERROR(index.add(x.leftCols(2)), ShapeError, "NeighborIndex::add", "2 columns");
  CHECK_ERROR(el::radius_graph(x, -1, Metric::euclidean().undefined_as(-2)), ArgumentError, "radius_graph");
  CHECK_ERROR(el::radius_neighbors(x, x.leftCols(2), 1), ShapeError, "radius_neighbors", "3 columns");
  CHECK_ERROR(el::NeighborIndex(x, Metric::euclidean().weighted(x.col(0).cwiseAbs())), ArgumentError, "5 weights");
  BOOST_CHECK(moved(0, 0) && index.size() == 5);
  CHECK_ERROR(el::NeighborIndex(x.topRows(0), Metric::seuclidean()), NumericalError, "from 0 points");
  BOOST_TEST(el::radius_neighbors(0 * x, x, -1, Metric::cosine().undefined_as(-2)).indices.size() == 25);
}

REAL_TEST_CASE(within_a_memory_limit) {
  const Matrix<T> points = gaussian<T>(30'000, 5, 5);
  const Matrix<T> queries = gaussian<T>(30, 5, 6);
  const Matrix<T> all = el::cdist(queries, points, Metric::euclidean().direct());
  in_context({0, nullptr, 400'000}, [&] {
    BOOST_CHECK(lists(el::radius_neighbors(queries, points, T(1)), all, T(1), false));
    CHECK_ERROR(el::radius_neighbors(queries, points, T(100)), OutOfMemory, "radius_neighbors", "900000 neighbors");

    el::NeighborIndex index(points.topRows(500));
    CHECK_ERROR(index.add(points), OutOfMemory, "bytes");
    BOOST_CHECK(ranks<T>(index.knn(queries, 3), all.leftCols(500), 3, false));
    const Matrix<Index> counts = el::NeighborIndex(queries).count(points, 1);
    BOOST_CHECK(same(counts, (all.array() <= 1).colwise().count().transpose()));
  });
}

REAL_TEST_CASE(long_and_uneven_lists) {
  Matrix<T> points = gaussian<T>(20'000, 2, 7);
  points.topRows(9000).setZero();
  const Matrix<T> queries = 2 * gaussian<T>(12, 2, 8);
  const Matrix<T> all = el::cdist(queries, points, Metric::cityblock());
  for (const T radius : {T(0.3), T(2), infinity<T>})
    BOOST_CHECK(lists(el::radius_neighbors(queries, points, radius, Metric::cityblock()), all, radius, false));
  in_context({0, nullptr, 240'000 * (8 + sizeof(T)) * 3 / 2}, [&] {  // No room for a second copy of the lists.
    BOOST_CHECK(lists(el::radius_neighbors(queries, points, T(100), Metric::cityblock()), all, T(100), false));
  });
}

TEST_CASE(an_index_holds_little_more_than_its_points) {
  for (const auto& [d, most] : {std::pair<Index, double>{3, 3}, {24, 1.6}, {128, 1.6}}) {
    const MatrixXf points = gaussian<float>(40'000, d, 9);
    in_context({}, [&, most = most] {
      const el::NeighborIndex index(points);
      el::reset_stats();
      BOOST_TEST(static_cast<double>(el::stats().peak_bytes) <=
                 most * sizeof(float) * static_cast<double>(points.size()));
    });
  }
}

TEST_CASE(threads_search_one_tree) {
  const MatrixXf points = gaussian<float>(20'000, 3, 10);
  const MatrixXf all = el::cdist(points.topRows(100), points, Metric::euclidean().direct());
  paths().tree_visits = 1000;
  const el::NeighborIndex index(points);
  std::vector<el::Neighbors<float>> found(8);
  std::vector<std::thread> threads(8);
  for (Index t = 0; t < 8; ++t)
    threads[t] = std::thread([&, t] { found[t] = index.knn(points.topRows(100), 1 + 9 * t); });
  for (std::thread& thread : threads) thread.join();
  for (Index t = 0; t < 8; ++t) BOOST_CHECK(ranks(found[t], all, 1 + 9 * t, false));
}
