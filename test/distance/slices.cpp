// Few pairs of long points, whose coordinates a GPU cuts into slices.
#include "test/distance/oracle.hpp"

using namespace test;
using el::Metric;

namespace {

const std::vector<Metric> metrics{Metric::euclidean(),    Metric::sqeuclidean(), Metric::cityblock(),
                                  Metric::chebyshev(),    Metric::cosine(),      Metric::correlation(),
                                  Metric::minkowski(1.5), Metric::minkowski(40), Metric::hamming()};

/// Calls `body` for each metric: as the planner chooses, and on a GPU also with few and many slices on either path.
void in_every_way(const std::function<void(const Metric&)>& body) {
  std::vector<PathOptions> ways(el::backend() == el::Backend::cuda ? 5 : 1);
  for (std::size_t k = 1; k < ways.size(); ++k) {
    ways[k].tensor_cores = k % 2 == 0;
    ways[k].slices = k < 3 ? 3 : 100;
  }
  for (std::size_t k = 0; k < ways.size(); ++k) {
    for (const Metric& metric : metrics) {
      BOOST_TEST_CONTEXT(metric.name() << " in way " << k) {
        with_paths(ways[k], [&] { body(metric); });
      }
    }
  }
}

}  // namespace

REAL_TEST_CASE(long_points_keep_the_promise) {
  for (const auto& [n, d] : {std::pair(1, 20011), std::pair(9, 1024), std::pair(5, 4099)}) {
    const Matrix<T> x = gaussian<T>(n, d, 1).array() + 100;
    const Matrix<T> y = gaussian<T>(3, d, 2).array() + 100;
    in_every_way([&](const Metric& metric) {
      const Matrix<T> distances = el::cdist(x, y, metric);
      BOOST_CHECK(keeps_promise<T>(distances, x, y, metric));
      BOOST_CHECK(keeps_promise<T>(el::cdist(RowMatrix<T>(x), y, metric), x, y, metric));
      BOOST_CHECK(same(el::cdist(x, y, metric), distances));
    });
  }
}

/// Each slice's distance may be subnormal where the whole is not, and the whole may overflow where no slice does.
REAL_TEST_CASE(slices_at_the_ends_of_the_range) {
  using Limits = std::numeric_limits<T>;
  constexpr Index d = 2003;
  const Vector<T> levels{{0, Limits::min() / 1900, Limits::min() / 41, std::sqrt(Limits::min()) / 43,
                          std::sqrt(Limits::max()) / 30, Limits::max() / 900, 1, 1}};
  Matrix<T> x = levels.replicate(1, d);
  x(6, 1500) = quiet_nan<T>;
  x(7, 3) = infinity<T>;
  const Matrix<T> zero = Matrix<T>::Zero(1, d);
  in_every_way(
      [&](const Metric& metric) { BOOST_CHECK(keeps_promise<T>(el::cdist(x, zero, metric), x, zero, metric)); });
}

REAL_TEST_CASE(slices_keep_zeros_symmetry_and_every_form) {
  Matrix<T> x = gaussian<T>(12, 1300, 3);
  x.row(7) = x.row(2);
  const auto batch = el::GpuBatch<T>::from_stacked(x, 2);
  in_every_way([&](const Metric& metric) {
    const Matrix<T> square = el::cdist(x, x, metric);
    BOOST_CHECK(square.diagonal().isZero(0) && square(7, 2) == 0 && same(square, square.transpose()));
    BOOST_CHECK(keeps_promise<T>(el::squareform(el::pdist(x, metric)), x, x, metric));
    BOOST_CHECK(keeps_promise<T>(el::cdist(batch, x, metric)[1], x.bottomRows(6), x, metric));
    BOOST_CHECK(same(el::cdist(x, x, metric.direct()).row(4), el::cdist(x.row(4), x, metric.direct())));
  });
}
