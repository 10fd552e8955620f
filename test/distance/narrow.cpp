// Bytes, halves and bits as points, against floats of the same values.
#include <cstring>

#include "test/distance/ranks.hpp"

using namespace test;
using el::Metric;

namespace {

Matrix<std::uint8_t> random_bytes(Index rows, Index cols, unsigned seed) {
  std::mt19937 random(seed);
  return Matrix<std::uint8_t>::NullaryExpr(rows, cols, [&] { return static_cast<std::uint8_t>(random()); });
}

/// Every form gives for x and y what `cdist` gives for the floats.
template <class X>
void check_forms(const X& x, const X& y, const Matrix<float>& wide_x, const Matrix<float>& wide_y,
                 const Metric& metric) {
  BOOST_TEST_INFO_SCOPE(metric.name() << ", d = " << x.cols());
  const Matrix<float> all = el::cdist(wide_x, wide_y, metric);
  Matrix<float> streamed(all.rows(), all.cols());
  el::cdist_into(streamed, x, y, metric);
  BOOST_CHECK(same(el::cdist(x, y, metric), all) && same(el::lazy_cdist(x, y, metric), all) && same(streamed, all));
  BOOST_CHECK(same(el::cdist(wide_x, y, metric), all) && same(el::pdist(x, metric), el::pdist(wide_x, metric)));
  BOOST_CHECK(same(el::paired_distances(x, y, metric), all.diagonal()));
  BOOST_CHECK(ranks<float>(el::knn(x, y, 3, metric), all, 3, false));
  el::NeighborIndex index(y, metric);
  BOOST_CHECK(index.dimensions() == y.cols() && lists<float>(index.radius(x, 0.5), all, 0.5, false));
  index.add(y);
  BOOST_CHECK(ranks<float>(index.knn(x, 3), all.replicate(1, 2), 3, false));
}

template <class T>
void check_scalar() {
  for (const Index d : {1, 5, 35}) {
    const Matrix<T> x = (gaussian<float>(31, d, 1).cwiseAbs() * 20).cast<T>();
    const Matrix<T> y =
        (gaussian<float>(31, d, 2) * 20).array().max(std::is_unsigned_v<T> ? 0 : -99).template cast<T>();
    const Matrix<float> wide_x = x.template cast<float>();
    const Matrix<float> wide_y = y.template cast<float>();
    check_forms(x, y, wide_x, wide_y, Metric::euclidean().direct());
    check_forms(RowMatrix<T>(x), RowMatrix<T>(y), wide_x, wide_y, Metric::cosine().direct());
  }

  // Every bit pattern.
  constexpr Index patterns = 1 << 8 * sizeof(T);
  Eigen::Matrix<T, Eigen::Dynamic, 1> all(patterns);
  for (Index k = 0; k < patterns; ++k) std::memcpy(static_cast<void*>(&all(k)), &k, sizeof(T));
  const Matrix<float> seen = el::cdist(all, Matrix<float>::Constant(1, 1, -1), Metric::inner_product());
  BOOST_CHECK(same(seen, all.template cast<float>()));
}

}  // namespace

TEST_CASE(narrow_scalars_count_as_their_exact_values) {
  check_scalar<std::uint8_t>();
  check_scalar<std::int8_t>();
  check_scalar<Eigen::half>();
  check_scalar<Eigen::bfloat16>();
}

TEST_CASE(bytes_travel_and_stay_in_their_own_size) {
  using Rows = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Rows points = random_bytes(6000, 64, 1);
  const Matrix<float> queries = random_bytes(9, 64, 2).cast<float>();
  const Metric metric = Metric::euclidean().direct();
  const Matrix<float> all = el::cdist(queries, points.cast<float>(), metric);
  in_context({0, nullptr, 1'000'000}, [&] {  // The floats would take 1,536,000 bytes.
    el::NeighborIndex index(points.topRows(1000), metric);
    BOOST_CHECK_EQUAL(el::stats().bytes_uploaded, 64'000U);
    for (Index row = 1000; row < 6000; row += 500) index.add(points.middleRows(row, 500));
    BOOST_CHECK(ranks<float>(index.knn(queries, 40), all, 40, false));
    BOOST_CHECK(lists<float>(index.radius(queries, 700), all, 700, false));

    const std::size_t before = el::stats().bytes_uploaded;
    BOOST_CHECK(ranks<float>(el::knn(queries, points, 5, metric), all, 5, false));
    BOOST_CHECK_EQUAL(el::stats().bytes_uploaded - before, 384'000U + 4 * queries.size());
  });

  el::NeighborIndex mixed(points.topRows(5000), metric);
  const el::NeighborIndex copy = mixed;
  mixed.add(points.middleRows(5000, 10).cast<Eigen::half>());
  mixed.add(points.bottomRows(990));
  BOOST_CHECK(ranks<float>(mixed.knn(queries, 7), all, 7, false));
  BOOST_CHECK(ranks<float>(copy.knn(queries, 7), all.leftCols(5000), 7, false));
}

TEST_CASE(narrow_points_stay_so_in_every_metric_and_in_lazy_distances) {
  const Matrix<std::uint8_t> points = random_bytes(9000, 32, 1);
  const Matrix<float> wide = points.cast<float>();
  const Matrix<float> queries = wide.topRows(9);
  const Metric weighted = Metric::hamming().weighted(Vector<double>::LinSpaced(256, 1, 2));
  const auto by_bits = el::knn(el::bits(points.topRows(9)).cast<float>(), el::bits(points).cast<float>(), 4, weighted);
  const Matrix<Index> nearest_bits = by_bits.indices;
  for (const Metric& metric : {Metric::cosine().direct(), Metric::seuclidean()}) {
    const Matrix<Index> nearest = el::knn(queries, wide, 4, metric).indices;
    const Matrix<float> sums = el::cdist(wide, queries, metric).rowwise().sum();
    in_context({0, nullptr, 1'000'000}, [&] {  // The floats would take 1,152,000 bytes.
      BOOST_CHECK(same(el::NeighborIndex(points, metric).knn(queries, 4).indices, nearest));
      BOOST_CHECK(Matrix<float>(el::lazy_cdist(points, queries, metric).rowwise().sum()).isApprox(sums));
    });
  }
  in_context({0, nullptr, 1'000'000}, [&] {
    const el::NeighborIndex index(el::bits(points), weighted);
    BOOST_CHECK(same(index.knn(el::bits(points.topRows(9)), 4).indices, nearest_bits));
  });
}

TEST_CASE(bits_count_as_eight_booleans_a_byte) {
  const auto unpacked = [](const Matrix<std::uint8_t>& bytes) {
    return Matrix<float>(Matrix<float>::NullaryExpr(bytes.rows(), 8 * bytes.cols(), [&](Index i, Index j) {
      return (bytes(i, j / 8) & (128 >> j % 8)) != 0 ? 1.0F : 0.0F;
    }));
  };
  for (const Index bytes : {1, 5, 32, 530}) {
    Matrix<std::uint8_t> x = random_bytes(40, bytes, 1);
    const Matrix<std::uint8_t> y = random_bytes(40, bytes, 2);
    x.row(0).setConstant(255);  // Its words have the bits of NaN.
    const Vector<double> weights = Vector<double>::LinSpaced(8 * bytes, 1, 2);
    for (const Metric& metric : {Metric::hamming(), Metric::jaccard(), Metric::russellrao(), Metric::yule(),
                                 Metric::hamming().weighted(weights), Metric::cityblock()})
      check_forms(el::bits(x), el::bits(y), unpacked(x), unpacked(y), metric);
  }

  const Matrix<std::uint8_t> x = random_bytes(100, 32, 3);
  el::reset_stats();
  const el::NeighborIndex<float> index(el::bits(x), Metric::hamming());
  BOOST_CHECK_EQUAL(el::stats().bytes_uploaded, 3200U);
  CHECK_ERROR(index.knn(unpacked(x), 1), ShapeError, "bits() of as many bytes");
  CHECK_ERROR(index.knn(el::bits(x.leftCols(31)), 1), ShapeError, "248");
  CHECK_ERROR(el::cdist(el::bits(x), el::bits(x.leftCols(31)), Metric::hamming()), ShapeError, "256 columns", "248");
}
