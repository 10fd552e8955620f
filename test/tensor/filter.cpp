// The search that filters on tensor cores must give the direct search's bits, which test/distance holds to a sort.
#include <array>

#include "test/tensor/hostile.hpp"

using namespace test;
using el::Metric;

namespace {

/// Returns the queries that each round left, if the filter ran. With no queries it searches for the graph.
template <class T>
auto check_filter(PathOptions forced, const el::GpuMatrix<T>& queries, const el::GpuMatrix<T>& points, Index k,
                  const Metric& metric = Metric::euclidean()) {
  const auto search = [&](const Metric& chosen) {
    return queries.rows() == 0 ? el::knn_graph(points, k, chosen) : el::knn(queries, points, k, chosen);
  };
  const el::Neighbors<T> direct = search(metric.direct());
  el::Neighbors<T> found;
  forced.tree_visits = 0;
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

GPU_TEST_CASE(inner_products_are_filtered_on_a_sphere) {
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    BOOST_TEST_INFO_SCOPE("kind " << static_cast<int>(kind));
    const auto check = [&](const auto& x) {
      using T = typename std::decay_t<decltype(x)>::Scalar;
      for (const Tier first : {Tier::direct, Tier::split_half})
        BOOST_CHECK(
            check_filter<T>({true, seed % 2 == 0, first}, x.topRows(333), x, 1 + seed, Metric::inner_product()));
    };
    check(hostile<float>(kind, 3001, 9 + 13 * seed, seed));
    check(hostile<double>(kind, 3001, 40, seed));
    ++seed;
  }
  Matrix<float> x = gaussian<float>(20'000, 64, 1);
  const Matrix<float> queries = 1e6F * gaussian<float>(200, 64, 2);
  x.row(5).setConstant(quiet_nan<float>);
  const std::array<Index, 2> none{};
  BOOST_CHECK(check_filter<float>({true}, queries, x, 10, Metric::inner_product()) == none);
  x(7, 1) = infinity<float>;  // It is the best match of half the queries.
  BOOST_CHECK(check_filter<float>({true}, queries, x, 10, Metric::inner_product()));

  const el::NeighborIndex<float> index(x.bottomRows(9000), Metric::inner_product());
  const el::Neighbors<float> direct = el::knn(queries, x.bottomRows(9000), 3, Metric::inner_product().direct());
  const auto search = [&] { BOOST_CHECK(same(index.knn(queries, 3).indices, direct.indices)); };
  BOOST_CHECK(with_paths({true}, search).unsettled == none);
}

GPU_TEST_CASE(bits_are_filtered_as_numbers) {
  for (const Index d : {40, 256}) {
    const Matrix<std::uint8_t> bytes = (gaussian<float>(6000, d / 8, 2).array() * 30 + 128).cast<std::uint8_t>();
    const auto search = [&](const Metric& metric) {
      el::NeighborIndex<float> index(el::bits(bytes.topRows(5000)), metric);
      index.add(el::bits(bytes.bottomRows(1000)));  // The second block finds seeds.
      return std::pair(index.knn(el::bits(bytes.topRows(300)), 3), el::knn_graph(el::bits(bytes), 2, metric));
    };
    const auto direct = search(Metric::hamming().direct());
    const auto check = [&] {
      const auto found = search(Metric::hamming());
      BOOST_CHECK(same(found.first.indices, direct.first.indices) && same(found.second.indices, direct.second.indices));
      BOOST_CHECK(same(found.first.distances, direct.first.distances) &&
                  same(found.second.distances, direct.second.distances));
    };
    BOOST_CHECK(with_paths({true}, check).unsettled);
  }
}

/// So little memory cuts the points into more blocks than each has points.
GPU_TEST_CASE(the_last_block_of_bits_is_as_large_as_the_others) {
  const Matrix<std::uint8_t> bytes = (gaussian<float>(500'000, 32, 3).array() * 30 + 128).cast<std::uint8_t>();
  const auto queries = el::bits(bytes.bottomRows(512));
  const Matrix<Index> expected = el::knn(queries, el::bits(bytes), 5, Metric::hamming().direct()).indices;
  constexpr Index limit = 128 << 20;
  in_context({0, nullptr, limit}, [&] {
    const el::NeighborIndex<float> index(el::bits(bytes), Metric::hamming());
    el::reset_stats();
    const Index left = limit - static_cast<Index>(el::stats().peak_bytes);
    for (Index spare = 5 << 20; spare < 6 << 20; spare += 1 << 16) {
      const el::GpuVector<float> filler = el::GpuVector<float>::Ones((left - spare) / 4);
      BOOST_CHECK(same(index.knn(queries, 5).indices, expected));
    }
  });
}

GPU_TEST_CASE(many_neighbors_are_selected_before_they_are_ranked) {
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    const el::GpuMatrix<float> x = hostile<float>(kind, 17'000, 20, seed);
    BOOST_CHECK(check_filter<float>({true, seed % 2 == 0}, {}, x, 65 + 5 * seed).has_value());
    ++seed;
  }
}

GPU_TEST_CASE(weights_are_filtered_too) {
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    const Index d = 9 + 21 * seed;
    const Eigen::VectorXd weights = (3 * gaussian<double>(d, 1, seed)).array().exp();
    const std::array family{Metric::euclidean().weighted(weights), Metric::sqeuclidean().weighted(1e-20 * weights),
                            Metric::seuclidean(weights)};
    const Metric& metric = family[seed % family.size()];
    const el::GpuMatrix<float> x = hostile<float>(kind, 3001, d, seed++);
    for (const Tier first : {Tier::direct, Tier::split_half}) {
      BOOST_CHECK(check_filter<float>({true, false, first}, {}, x, 7, metric).has_value());
      BOOST_CHECK(check_filter<double>({true, false, first}, {}, x.cast<double>(), 7, metric).has_value());
    }
  }
}

GPU_TEST_CASE(an_index_keeps_its_packed_points) {
  const auto check = [](const auto& points, Index n, const Metric& metric) {
    const auto direct = el::knn(points.bottomRows(n), points, 10, metric.direct());
    const el::NeighborIndex index(points, metric);
    auto found = direct;
    el::reset_stats();
    const std::size_t held = el::stats().peak_bytes;
    const auto unsettled = with_paths({true}, [&] { found = index.knn(points.bottomRows(n), 10); }).unsettled;
    BOOST_CHECK_MESSAGE(unsettled && same(found.indices, direct.indices) && same(found.distances, direct.distances),
                        metric.name() << ", " << n << " queries, d = " << points.cols());
    return el::stats().peak_bytes - held;
  };
  unsigned seed = 0;
  for (const Hostile kind : hostile_kinds) {
    check(hostile<float>(kind, 5001, 127, seed), 1 + 20 * seed, seed % 2 == 0 ? Metric::euclidean() : Metric::cosine());
    check(hostile<double>(kind, 4500, 40, seed), 70,
          Metric::sqeuclidean().weighted(Eigen::VectorXd::LinSpaced(40, 0, 9)));
    ++seed;
  }
  const el::GpuMatrix<float> many = el::GpuMatrix<float>::Random(1'100'001, 64);  // Two blocks of the filter.
  BOOST_TEST(check(many, 3, Metric::euclidean()) < static_cast<std::size_t>(many.size()));
}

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
