// The search that filters on tensor cores must give the direct search's bits, which test/distance holds to a sort.
#include <array>

#include "test/tensor/hostile.hpp"

using namespace test;
using el::Metric;

namespace {

/// Returns the queries that each round left, if the filter ran. With no queries it searches for the graph.
template <class T>
auto check_filter(const PathOptions& forced, const el::GpuMatrix<T>& queries, const el::GpuMatrix<T>& points, Index k,
                  const Metric& metric = Metric::euclidean()) {
  const auto search = [&](const Metric& chosen) {
    return queries.rows() == 0 ? el::knn_graph(points, k, chosen) : el::knn(queries, points, k, chosen);
  };
  const el::Neighbors<T> direct = search(metric.direct());
  el::Neighbors<T> found;
  const PathOptions seen = with_paths(forced, [&] { found = search(metric); });
  BOOST_CHECK_MESSAGE(
      same(found.indices, direct.indices) && same(found.distances, direct.distances),
      metric.name() << ", " << k << " of " << points.rows() << " for " << queries.rows() << ", d = " << points.cols());
  return seen.unsettled;
}

template <class T>
void check_hostile_searches() {
  const std::array family{Metric::euclidean(), Metric::cosine(), Metric::sqeuclidean(), Metric::correlation()};
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    const el::GpuMatrix<T> x = hostile<T>(kind, 3001, 9 + 13 * seed, seed);
    for (const bool mma_only : {false, true}) {
      for (const Tier first : {Tier::direct, Tier::split_half}) {
        BOOST_TEST_CONTEXT("kind " << static_cast<int>(kind) << ", mma.sync " << mma_only << ", first round "
                                   << (first != Tier::split_half)) {
          const PathOptions forced{true, mma_only, first};
          BOOST_CHECK(check_filter<T>(forced, x.topRows(333), x.bottomRows(2900), 1 + seed).has_value());
          BOOST_CHECK(check_filter<T>(forced, {}, x, 12 - seed, family[seed % family.size()]).has_value());
        }
      }
    }
    ++seed;
  }
}

}  // namespace

GPU_TEST_CASE(hostile_searches_float) { check_hostile_searches<float>(); }
GPU_TEST_CASE(hostile_searches_double) { check_hostile_searches<double>(); }

GPU_TEST_CASE(offsets_copies_and_order_need_no_direct_search) {
  const Matrix<float> noise = gaussian<float>(40'000, 64, 1);
  const Matrix<float> sorted = noise.colwise() + Vector<float>::LinSpaced(noise.rows(), 300, 0);
  const Matrix<float> offset = noise.array() + 10'000;
  for (const Matrix<float>& points : {noise, offset, sorted, Matrix<float>(noise.topRows(16).replicate(2500, 1))}) {
    const auto unsettled = check_filter<float>({}, points.bottomRows(1000), points, 10);
    BOOST_CHECK(unsettled && (*unsettled)[1] == 0);
  }
  BOOST_CHECK(check_filter<float>({}, noise.topRows(1000), noise, 300).has_value());
}

GPU_TEST_CASE(the_filter_keeps_within_a_limit) {
  const Matrix<float> x = hostile<float>(Hostile::near_duplicates, 30'000, 40, 2);
  const el::Neighbors<float> direct = el::knn_graph(x, 7, Metric::euclidean().direct());
  for (const std::size_t limit : {10 << 20, 20 << 20}) {
    in_context({0, nullptr, limit}, [&] {
      el::Neighbors<float> found;
      BOOST_CHECK(with_paths({true}, [&] { found = el::knn_graph(x, 7); }).unsettled.has_value());
      BOOST_CHECK(same(found.indices, direct.indices) && same(found.distances, direct.distances));
    });
  }
}
