// Small inputs with known distances, each of a kind that breaks simpler code.
#include <cmath>

#include "test/support/matrices.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::MatrixXf;
using el::Metric;

namespace {

template <class T = float>
T between(std::initializer_list<T> x, std::initializer_list<T> y, const Metric& metric = Metric::euclidean()) {
  return el::cdist(Matrix<T>({x}), Matrix<T>({y}), metric).to_host()(0, 0);
}

bool near(double value, double expected) { return std::abs(value - expected) <= 1e-5 * expected; }

struct Known {
  const char* name;
  bool weighted;
  std::vector<double> distances;
};

namespace scipy {
#include "test/distance/scipy_values.inc"
}  // namespace scipy

}  // namespace

REAL_TEST_CASE(scipy_agrees) {
  const auto& x = scipy::x.cast<T>();
  const auto& y = scipy::y.cast<T>();
  for (const Known& known : scipy::known) {
    const Metric metric = Metric::parse(known.name);
    const Matrix<T> distances = el::cdist(x, y, known.weighted ? metric.weighted(scipy::weights) : metric);
    for (Index i = 0; i < x.rows(); ++i) {
      const double error = std::abs(distances(i, i) - known.distances[i]);
      BOOST_CHECK_MESSAGE(error <= promised<T> * known.distances[i],
                          known.name << (known.weighted ? " with weights" : "") << " is off by " << error);
    }
  }
}

TEST_CASE(ratios_and_weights) {
  BOOST_CHECK(near(between({3e38F}, {1e38F}, Metric::canberra()), 0.5));
  BOOST_CHECK(near(between({3e38F}, {1e38F}, Metric::braycurtis()), 0.5));
  BOOST_TEST(between({1.F, -2.F}, {-1.F, 2.F}, Metric::braycurtis().undefined_as(3)) == infinity<float>);
  BOOST_TEST(between({1.F, 1.F}, {1.F, 1.F}, Metric::yule()) == 0);
  BOOST_TEST(between({5.F, 0.F, 2.F}, {-3.F, 1.F, 0.F}, Metric::dice()) == 0.5);
  BOOST_CHECK(std::isnan(between({-1.F, 3.F}, {0.F, 0.F}, Metric::jensenshannon().undefined_as(3))));
  for (const char* name : {"braycurtis", "jensenshannon", "dice", "sokalsneath"}) {
    BOOST_CHECK(std::isnan(between({0.F, 0.F}, {0.F, 0.F}, Metric::parse(name))));
    BOOST_TEST(between({0.F, 0.F}, {0.F, 0.F}, Metric::parse(name).undefined_as(3)) == 3);
  }
  BOOST_CHECK(near(between({1000.F}, {1000.0625F}, Metric::euclidean().weighted({3})), 0.108253));
  BOOST_TEST(between({9.F, 2.F, 3.F}, {0.F, 0.F, 0.F}, Metric::chebyshev().weighted({0, 5, 1})) == 3);
  BOOST_TEST(between({quiet_nan<float>, 2.F}, {0.F, 0.F}, Metric::cityblock().weighted({0, 5})) == 10);
  BOOST_TEST(between({1.F}, {2.F}, Metric::hamming().weighted({0}).undefined_as(3)) == 3);
}

TEST_CASE(by_hand) {
  const MatrixXf corners{{0, 0}, {1, 0}, {0, 1}};
  BOOST_CHECK(same(el::cdist(corners, MatrixXf{{1, 1}}), MatrixXf{{std::sqrt(2.0F)}, {1}, {1}}));
  BOOST_CHECK(same(el::cdist(corners, MatrixXf{{1, 1}}, Metric::manhattan()), MatrixXf{{2}, {1}, {1}}));
  BOOST_CHECK(same(el::cdist(MatrixXf{{0, 0}, {3, 1}}, MatrixXf{{1, 5}}, Metric::chebyshev()), MatrixXf{{5}, {4}}));
  const MatrixXf rows{{1, 2}, {3, 4}, {5, 6}};
  const MatrixXf lengths{{std::sqrt(5.0F)}, {5}, {std::sqrt(61.0F)}};
  BOOST_CHECK(same(el::cdist(rows, MatrixXf::Zero(1, 2)), lengths));
  BOOST_CHECK(same(el::cdist(RowMatrix<float>(rows), MatrixXf::Zero(1, 2)), lengths));
  const MatrixXf wide{{1, 2, 3}, {4, 5, 6}};
  const Eigen::Ref<const MatrixXf> last = wide.bottomRows(1);
  BOOST_CHECK(same(el::cdist(last, MatrixXf::Zero(1, 3), Metric::cityblock()), MatrixXf{{15}}));
  BOOST_TEST(between({1.F, 2.F, 0.F}, {1.F, 3.F, 0.F}, Metric::jaccard()) == 0);
  BOOST_TEST(between({0.F, 0.F}, {0.F, 0.F}, Metric::jaccard()) == 0);
  BOOST_TEST(between({9.F, 2.F, 3.F}, {0.F, 0.F, 0.F}, Metric::minkowski(infinity<double>)) == 9);
  BOOST_TEST(between({9.F, 2.F, 3.F}, {0.F, 2.F, 0.F}, Metric::minkowski(0)) == 2);
}

TEST_CASE(near_points) {
  BOOST_TEST(el::cdist(MatrixXf{{300000}, {-5}}, MatrixXf{{300007}, {1}}).to_host()(0, 0) == 7);
  BOOST_TEST(between({1 + 0x1p-11F}, {1 + 0x1p-11F}) == 0);
  BOOST_CHECK(near(between({1.F, 1.0078125F}, {1.0078125F, 1.F}), 0.0110485));
}

TEST_CASE(angles) {
  BOOST_TEST(between<double>({1, 1}, {1, 1}, Metric::cosine()) == 0);
  BOOST_TEST(between<double>({1, 2, 4}, {1, 2, 4}, Metric::correlation()) == 0);
  BOOST_TEST(between({0.F, 0.F, 1.F}, {1e6F, 1e6F, 1e6F + 1}, Metric::correlation()) <= 1e-12);
  const MatrixXf x = gaussian<float>(200, 7, 1);
  const Eigen::VectorXf opposite = el::cdist(x, -x, Metric::cosine()).diagonal();
  BOOST_CHECK(opposite.maxCoeff() <= 2 && near(opposite.minCoeff(), 2));
}

REAL_TEST_CASE(zero_over_zero_can_be_given_a_value) {
  Matrix<T> x = gaussian<T>(4, 7, 2);
  x.row(0).setConstant(T(0.1));
  x.row(1).setZero();
  x(2, 3) = quiet_nan<T>;
  const Matrix<T> plain = el::cdist(x, x, Metric::correlation());
  BOOST_CHECK(plain.topRows(3).array().isNaN().all() && plain(3, 3) == 0);
  const T n = quiet_nan<T>;
  BOOST_CHECK(same(el::cdist(x, x, Metric::correlation().undefined_as(-1)),
                   Matrix<T>{{-1, -1, n, -1}, {-1, -1, n, -1}, {n, n, n, n}, {-1, -1, n, 0}}));
  BOOST_CHECK(same(el::cdist(x.row(1), x, Metric::cosine().undefined_as(1)), Matrix<T>{{1, 1, n, 1}}));
  BOOST_TEST(between<T>({0}, {0}, Metric::jaccard().undefined_as(5)) == 0);
}

TEST_CASE(sums_and_powers_at_the_limits) {
  const MatrixXf tenths = MatrixXf::Constant(1, 4096, 0.1F);
  BOOST_CHECK(near(el::cdist(tenths, 0 * tenths, Metric::cityblock()).to_host()(0, 0), 409.6));
  BOOST_CHECK(near(between({3e20F, 4e20F}, {0.F, 0.F}), 5e20));
  BOOST_CHECK(near(between({3e-30F, 4e-30F}, {0.F, 0.F}), 5e-30));
  for (const double p : {100.0, 1e15, 1e300}) {
    BOOST_CHECK(near(between({3.F, 4.F}, {0.F, 0.F}, Metric::minkowski(p)), 4));
    BOOST_CHECK(near(between({0.3F, 0.2F}, {0.F, 0.F}, Metric::minkowski(p)), 0.3));
  }
  const MatrixXd least = MatrixXd::Constant(1, 1024, std::numeric_limits<double>::denorm_min());
  const double many_small = el::cdist(least, 0 * least, Metric::minkowski(0.19)).to_host()(0, 0);
  BOOST_TEST(std::abs(many_small / std::exp2(10 / 0.19L - 1074) - 1) < 1e-11 / 0.19);
  BOOST_CHECK(near(between({0.F, 7.F}, {0.F, 0.F}, Metric::minkowski(1e-300)), 7));
}
