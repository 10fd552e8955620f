// Every kind of argument and destination.
#include <vector>

#include "test/support/matrices.hpp"

using namespace test;
using Eigen::MatrixXf;
using AnyStride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;

namespace {

/// Whether an argument is uploaded once, and means what its plain copy means, as a matrix and as points.
template <class X>
bool reads_right(const X& x) {
  const MatrixXf plain = x;  // NOLINT(performance-unnecessary-copy-initialization): X is seldom MatrixXf.
  const el::GpuMatrix<float> origin(1, x.cols());
  const MatrixXf expected = el::cdist(plain, origin);
  el::reset_stats();
  return same(el::GpuMatrix<float>(x), plain) && same(el::cdist(x, origin), expected) && moved(2, 2);
}

}  // namespace

TEST_CASE(host_arguments_of_every_layout) {
  MatrixXf a = gaussian<float>(37, 41, 1);
  RowMatrix<float> r = a;
  BOOST_CHECK(reads_right(a));
  BOOST_CHECK(reads_right(r));
  BOOST_CHECK(reads_right(a.array()));
  BOOST_CHECK(reads_right(a.transpose()));
  BOOST_CHECK(reads_right(r.block(3, 5, 20, 17)));
  BOOST_CHECK(reads_right(a.row(4)));
  BOOST_CHECK(reads_right(a.col(2).head(9)));
  BOOST_CHECK(reads_right(a.diagonal()));
  BOOST_CHECK(reads_right(Eigen::Ref<MatrixXf>(a.bottomRows(1))));
  BOOST_CHECK(reads_right(Eigen::Ref<const RowMatrix<float>>(r.rightCols(30))));
  BOOST_CHECK(reads_right(Eigen::Matrix3f(a.topLeftCorner(3, 3))));
  using Strided = Eigen::Map<const MatrixXf, 0, AnyStride>;
  BOOST_CHECK(reads_right(Strided(a.data(), 18, 20, AnyStride(74, 2))));
  BOOST_CHECK(reads_right(Strided(a.data(), 20, 30, AnyStride(0, 1))));
  BOOST_CHECK(reads_right(Strided(a.data(), 20, 30, AnyStride(1, 0))));
  BOOST_CHECK(reads_right(Strided(a.data() + a.size() - 1, 37, 41, AnyStride(-37, -1))));
}

TEST_CASE(other_expressions_are_evaluated_once) {
  const MatrixXf a = gaussian<float>(9, 6, 2);
  BOOST_CHECK(reads_right(2 * a + a));
  BOOST_CHECK(reads_right(a.colwise().reverse()));
  BOOST_CHECK(reads_right(a * a.transpose()));
  BOOST_CHECK(reads_right(a(std::vector<int>{4, 1, 1}, Eigen::seq(0, 5))));
  BOOST_CHECK(reads_right(a(Eigen::seq(0, 8, 2), Eigen::seq(1, 4))));
  BOOST_CHECK(reads_right(a(Eigen::seq(0, 8, 2), Eigen::seq(1, 4)).transpose().array()));
  int calls = 0;
  const auto counted = a.unaryExpr([&](float x) { return ++calls, x; });
  el::cdist(counted, counted);
  BOOST_TEST(calls == a.size());
}

TEST_CASE(device_arguments_are_used_where_they_are) {
  const MatrixXf a = gaussian<float>(10, 10, 3);
  const el::GpuMatrix<float> g = a;
  const el::GpuVector<float> v = a.col(0);
  const MatrixXf of_block = el::cdist(a.block(1, 2, 5, 8), a.col(0).segment(1, 8).transpose());
  const MatrixXf of_sum = el::pdist(a + a.transpose());
  el::reset_stats();
  BOOST_CHECK(same(el::cdist(g.block(1, 2, 5, 8), v.segment(1, 8).transpose()), of_block));
  BOOST_CHECK(same(el::pdist(g + g.transpose()), of_sum));
  BOOST_CHECK(moved(0, 2));
}

TEST_CASE(inputs_may_change_once_a_call_returns) {
  MatrixXf x = gaussian<float>(3000, 700, 4);
  const MatrixXf original = x;
  const el::GpuMatrix<float> g = x;
  x.setZero();
  BOOST_CHECK(same(g, original));
}

FIELD_TEST_CASE(transfers_repack_at_any_shape) {
  for (const auto& [rows, cols] : {std::pair<Index, Index>{1, 1}, {3, 70'001}, {600'001, 2}, {63, 65}, {1025, 1023}}) {
    const Matrix<T> x = gaussian<T>(rows, cols, 5);
    const el::GpuMatrix<T> g = RowMatrix<T>(x);
    BOOST_CHECK(same(g, x));
    RowMatrix<T> padded = RowMatrix<T>::Constant(rows + 2, cols + 2, T(7));
    RowMatrix<T> expected = padded;
    expected.block(1, 1, rows, cols) = x;
    padded.block(1, 1, rows, cols) = g;
    BOOST_CHECK(padded == expected);
  }
}

TEST_CASE(each_destination_is_one_download) {
  const MatrixXf x = gaussian<float>(3, 3, 6);
  const el::GpuMatrix<float> g = x;
  MatrixXf big = MatrixXf::Zero(6, 6);
  el::reset_stats();
  BOOST_CHECK([&](const MatrixXf& m) { return m == x; }(g));
  BOOST_CHECK([&](const Eigen::Ref<const MatrixXf>& m) { return m == x; }(g));
  BOOST_CHECK(Eigen::ArrayXXf(g).matrix() == x);
  BOOST_CHECK(Eigen::Matrix3f(g) == x);
  BOOST_CHECK((Eigen::Map<MatrixXf, 0, AnyStride>(big.data(), 3, 3, AnyStride(12, 2)) = g) == x);
  BOOST_CHECK((Eigen::Ref<MatrixXf>(big.topRightCorner(3, 3)) = g) == x);
  BOOST_CHECK((big.block(1, 2, 3, 3).transpose() = g) == x);
  BOOST_CHECK(Eigen::RowVectorXf(g.col(1)) == x.col(1).transpose());
  BOOST_CHECK(g.to_host() == x);
  BOOST_CHECK(moved(0, 9));
  MatrixXf sum = x;
  sum += g;
  big(std::vector<int>{5, 0, 2}, Eigen::seq(0, 2)) = g;
  BOOST_CHECK(sum == 2 * x && big(0, 1) == x(1, 1));
  BOOST_CHECK(moved(0, 2));
}

TEST_CASE(a_destination_of_the_wrong_shape_is_left_alone) {
  const el::GpuMatrix<float> g = MatrixXf::Ones(2, 3);
  MatrixXf host = MatrixXf::Zero(4, 4);
  Eigen::VectorXf vector = Eigen::VectorXf::Zero(6);
  Eigen::Matrix2f fixed = Eigen::Matrix2f::Zero();
  Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, 0, 2, 2> bounded = fixed;
  el::GpuVector<float> device(6);
  CHECK_ERROR(host.block(0, 0, 3, 2) = g, ShapeError, "2 x 3", "3 x 2");
  CHECK_ERROR(host += g, ShapeError, "2 x 3", "4 x 4");
  CHECK_ERROR(vector = g, ShapeError, "2 x 3", "n x 1");
  CHECK_ERROR(fixed = g, ShapeError, "2 x 2");
  CHECK_ERROR(bounded = g, ShapeError, "2 x 3");
  CHECK_ERROR(device = g, ShapeError, "n x 1");
  CHECK_ERROR(device.head(2) = vector, ShapeError, "6 x 1", "2 x 1");
  BOOST_CHECK(host.isZero(0) && vector.isZero(0) && fixed.isZero(0) && same(device, vector));
}
