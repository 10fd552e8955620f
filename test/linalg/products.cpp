#include <array>

#include "test/linalg/oracle.hpp"

using namespace test;
using Eigen::MatrixXf;
using Eigen::VectorXf;

namespace {

template <class T>
double product_residual(const Exact& c, const Exact& a, const Exact& b) {
  return residual(c, times(a, b), norm(a) * norm(b) * precision<T>.epsilon);
}

}  // namespace

FIELD_TEST_CASE(matmul_in_every_pair_of_orders) {
  for (const auto& [n, k, m] : {std::array<Index, 3>{17, 5, 31},
                                {1, 1, 1},
                                {1, 9, 1},
                                {6, 1, 4},
                                {1, 7, 5},
                                {5, 7, 1},
                                {0, 3, 2},
                                {3, 0, 2},
                                {3, 4500, 3},
                                {8, 33'001, 2},
                                {130, 140, 90}}) {
    const Matrix<T> a = gaussian<T>(n, k, 1);
    const Matrix<T> b = gaussian<T>(k, m, 2);
    for (const int orders : {0, 1, 2, 3}) {
      const Stored<T> left(a, orders % 2 == 1);
      const Stored<T> right(b, orders / 2 == 1);
      BOOST_TEST(product_residual<T>(exact(el::matmul(*left, *right)), exact(a), exact(b)) < product_limit);
    }
  }
}

FIELD_TEST_CASE(device_views_become_flags) {
  const Matrix<T> h = gaussian<T>(40, 40, 3);
  const el::GpuMatrix<T> g = h;
  const auto check = [](const auto& a, const auto& b, bool copies) {
    el::reset_stats();
    const std::size_t before = el::stats().peak_bytes;
    const el::GpuMatrix<T> c = a * b;
    if (!copies) BOOST_TEST(el::stats().peak_bytes - before == c.size() * sizeof(T));
    BOOST_CHECK(moved(0, 0));
    BOOST_TEST(product_residual<T>(exact(c), exact(a), exact(b)) < product_limit);
  };
  check(g.transpose(), g.block(0, 1, 40, 7), false);
  check(g.block(1, 3, 9, 5).adjoint(), g.block(2, 2, 30, 9).adjoint(), false);
  check(g.row(3), g.diagonal(), false);
  check(g, g.row(1).adjoint(), false);
  check(g.col(0).segment(1, 8).adjoint(), g.middleRows(1, 8), false);
  check(g.diagonal(), g.diagonal().transpose(), false);
  check(g.conjugate(), g + g, true);
  const el::GpuMatrix<T> tall = gaussian<T>(5000, 3, 4);
  check(tall.adjoint(), tall, true);
}

FIELD_TEST_CASE(gemm_writes_only_its_window) {
  const Matrix<T> a = gaussian<T>(6, 9, 4);
  const el::GpuMatrix<T> b = gaussian<T>(4, 9, 5);
  const T alpha = gaussian<T>(1, 1, 6)(0);
  const T beta = gaussian<T>(1, 1, 7)(0);
  Matrix<T> padded = Matrix<T>::Constant(8, 6, T(7));
  el::GpuMatrix<T> by_columns = padded;
  el::GpuMatrix<T> by_rows = padded.transpose();
  el::gemm(alpha, a, b.adjoint(), beta, by_columns.block(1, 1, 6, 4));
  el::gemm(alpha, a, b.adjoint(), beta, by_rows.transpose().block(1, 1, 6, 4));
  const Exact expected = times(exact(alpha * a), adjoint(exact(b))) + exact(Matrix<T>::Constant(6, 4, beta * T(7)));
  for (Matrix<T> result : {Matrix<T>(by_columns), Matrix<T>(by_rows.transpose())}) {
    BOOST_TEST(residual(exact(result.block(1, 1, 6, 4)), expected, norm(expected) * precision<T>.epsilon) <
               product_limit);
    result.block(1, 1, 6, 4).setConstant(T(7));
    BOOST_CHECK(result == padded);
  }
}

TEST_CASE(gemm_at_its_edges) {
  el::GpuMatrix<float> c = MatrixXf::Constant(2, 2, 7);
  const el::GpuMatrix<float> copy = c;
  el::gemm(1, MatrixXf(2, 0), MatrixXf(0, 2), 1, c);
  BOOST_CHECK(same(c, copy));
  el::gemm(1, c, c, -1, c);
  BOOST_CHECK(same(c, MatrixXf::Constant(2, 2, 91)) && same(copy, MatrixXf::Constant(2, 2, 7)));
  el::gemm(1, MatrixXf(2, 0), MatrixXf(0, 2), 0, c);
  BOOST_CHECK(same(c, MatrixXf::Zero(2, 2)));
  c.setConstant(quiet_nan<float>);
  el::gemm(1, copy, MatrixXf::Identity(2, 2), 0, c);
  BOOST_CHECK(same(c, copy));
  el::reset_stats();
  CHECK_ERROR(el::gemm(1, MatrixXf::Ones(3, 2), copy, 0, c), ShapeError, "C is 2 x 2", "3 x 2");
  CHECK_ERROR(el::matmul(MatrixXf::Ones(2, 3), MatrixXf::Ones(2, 3)), ShapeError, "2 x 3");
  CHECK_ERROR(el::dot(VectorXf::Ones(3), VectorXf::Ones(4)), ShapeError, "3 x 1", "4 x 1");
  BOOST_CHECK(moved(0, 0));
}

TEST_CASE(a_product_of_many_tiles_and_then_a_long_sum) {
  const Eigen::MatrixXd a = (4 * gaussian<double>(3500, 8, 1)).array().round();  // Whole numbers multiply exactly.
  const Eigen::MatrixXd outer = a.lazyProduct(a.transpose());
  BOOST_CHECK(same(el::matmul(a, a.transpose()), outer));
  BOOST_TEST(el::dot(outer, outer) == outer.squaredNorm());
}

TEST_CASE(known_products) {
  const MatrixXf a{{1, 2, 3}, {4, 5, 6}};
  const MatrixXf b{{7, 8}, {9, 10}, {11, 12}};
  const MatrixXf ab{{58, 64}, {139, 154}};
  const RowMatrix<float> a_rows = a;
  const RowMatrix<float> b_rows = b;
  BOOST_CHECK(same(el::matmul(a, b), ab) && same(el::matmul(a_rows, b), ab));
  BOOST_CHECK(same(el::matmul(a, b_rows), ab) && same(el::matmul(a_rows, b_rows), ab));
  const MatrixXf identity = MatrixXf::Identity(64, 64);
  BOOST_CHECK(same(el::matmul(4097 * identity, identity), 4097 * identity));
  const Eigen::VectorXcf x{{{1, 2}, {0, 3}}};
  BOOST_CHECK(el::matmul(x.adjoint(), x).to_host()(0, 0) == 14.0F);
  BOOST_TEST(el::asum(Eigen::MatrixXcf::Constant(1, 1, {3, -4})) == 7);
  BOOST_TEST(el::asum(VectorXf{{1, -2, 3}}.reverse()) == 6);
  const auto twos = el::GpuBatch<float>::from_stacked(VectorXf::Constant(65'537, 2), 65'537);
  const auto threes = el::GpuBatch<float>::from_stacked(VectorXf::Constant(65'537, 3), 65'537);
  BOOST_CHECK(same(el::matmul(twos, threes).stacked(), VectorXf::Constant(65'537, 6)));
}

FIELD_TEST_CASE(batched_products_broadcast) {
  const auto a = el::GpuBatch<T>::from_stacked(gaussian<T>(5 * 7, 3, 8), 5);
  const auto b = el::GpuBatch<T>::from_stacked(gaussian<T>(5 * 3, 4, 9), 5);
  const el::GpuBatch<T> each = el::matmul(a, b);
  const el::GpuBatch<T> one_a = el::matmul(el::GpuBatch<T>::from_stacked(a[1], 1), b);
  const el::GpuBatch<T> one_b = el::matmul(a, b[2].conjugate());
  for (Index k = 0; k < 5; ++k) {
    BOOST_TEST(product_residual<T>(exact(each[k]), exact(a[k]), exact(b[k])) < product_limit);
    BOOST_TEST(product_residual<T>(exact(one_a[k]), exact(a[1]), exact(b[k])) < product_limit);
    BOOST_TEST(product_residual<T>(exact(one_b[k]), exact(a[k]), exact(b[2].conjugate())) < product_limit);
  }
  CHECK_ERROR(el::matmul(a, el::GpuBatch<T>::from_stacked(gaussian<T>(6, 1, 1), 2)), ShapeError, "5 and 2");
}

FIELD_TEST_CASE(reductions_at_any_stride) {
  const Matrix<T> h = gaussian<T>(2, 5001, 10);
  const el::GpuMatrix<T> g = h;
  const auto check = [](const auto& x, const auto& y) {
    const Exact a = exact(x).reshaped();
    const Exact b = exact(y).reshaped();
    const long double tolerance = product_limit * precision<T>.epsilon;
    const long double sum = (a.real().cwiseAbs() + a.imag().cwiseAbs()).sum();
    BOOST_TEST(std::abs(el::asum(x) - sum) <= tolerance * sum);
    BOOST_TEST(std::abs(el::norm(x) - a.norm()) <= tolerance * a.norm());
    BOOST_TEST(std::abs(Exact::Scalar(el::dot(x, y)) - times(adjoint(a), b)(0)) <= tolerance * a.norm() * b.norm());
  };
  check(h.row(0), g.row(1));  // A stride of 2.
  check(g.row(1).adjoint(), g.row(0).segment(0, 5001));
  check(g.row(0), g.row(1).conjugate());
  check(g.transpose(), h.transpose());
  check(g.block(1, 1, 1, 8), g.block(0, 3, 1, 8));
  check(g.transpose().topRows(9), g.transpose().bottomRows(9));
  check(g.leftCols(0), h.leftCols(0));
}

REAL_TEST_CASE(norm_neither_overflows_nor_underflows) {
  for (const T scale : {std::numeric_limits<T>::max() / 8, std::numeric_limits<T>::min()})
    BOOST_TEST(std::abs(el::norm(Vector<T>{{3 * scale, 0, 4 * scale}}) / scale - 5) <= 20 * precision<T>.epsilon);
  BOOST_CHECK(std::isnan(el::norm(Vector<T>{{0, quiet_nan<T>}})));
  BOOST_CHECK(std::isinf(el::norm(Vector<T>{{1, infinity<T>}})));
}

FIELD_TEST_CASE(norm_of_many_tiny_or_huge_values) {
  using Limits = std::numeric_limits<Real<T>>;
  for (const Real<T> size :
       {Limits::min() / 12, Limits::denorm_min(), std::sqrt(Limits::min()) / 1000, Limits::max() / 150}) {
    const el::GpuMatrix<T> x = Matrix<T>::Constant(10'000, 2, -size);
    for (const Real<T> length : {el::norm(x.col(0)), el::norm(x.topRows(5000))})
      BOOST_TEST(std::abs(length / (100.0L * size) - 1) <= 4 * precision<T>.epsilon);
  }
}

/// A running sum of equal terms rounds the same way each time.
template <class T>
static void check_long_sums(Index size) {
  el::GpuVector<T> x(size);
  x.setConstant(T(0.1));
  const long double term = Real<T>(0.1);
  const long double tolerance = 3 * precision<T>.epsilon;
  BOOST_TEST(std::abs(el::asum(x) / (term * size) - 1) <= tolerance);
  BOOST_TEST(std::abs(std::real(el::dot(x, x)) / (term * term * size) - 1) <= tolerance);
  BOOST_TEST(std::abs(el::norm(x) / (term * std::sqrt(1.0L * size)) - 1) <= tolerance);
}

FIELD_TEST_CASE(long_sums_do_not_drift) { check_long_sums<T>(3'000'001); }

GPU_TEST_CASE(sums_of_a_billion_terms) {
  check_long_sums<float>(Index{1} << 30);
  check_long_sums<double>(Index{1} << 28);
}

/// NVIDIA_TF32_OVERRIDE must not change this.
FIELD_TEST_CASE(the_identity_changes_no_bit) {
  const Index n = el::backend() == el::Backend::cpu ? 64 : 1024;
  const Matrix<T> a = gaussian<T>(n, n, 12);
  const Matrix<T> identity = Matrix<T>::Identity(n, n);
  BOOST_CHECK(same(el::matmul(a, identity), a) && same(el::matmul(a, identity.col(0)), a.col(0)));
  const auto identities = el::GpuBatch<T>::from_stacked(identity.replicate(4, 1), 4);
  BOOST_CHECK(same(el::matmul(el::GpuBatch<T>::from_stacked(a, 4), identities).stacked(), a));
}

FIELD_TEST_CASE(transposes_around_tile_edges) {
  for (const auto& [rows, cols] :
       {std::array<Index, 2>{0, 3}, {1, 1}, {1, 70}, {3, 500}, {15, 16}, {31, 33}, {64, 65}, {130, 63}}) {
    const Matrix<T> h = gaussian<T>(rows, cols, 11);
    const el::GpuMatrix<T> g = h;
    const Matrix<T> turned = h.transpose();
    const Matrix<T> conjugated = h.adjoint();
    BOOST_CHECK(same(el::transpose(g), turned) && same(el::adjoint(g), conjugated));
    BOOST_CHECK(same(el::adjoint(g.adjoint()), h) && same(RowMatrix<T>(g.adjoint()), conjugated));
    for (const bool by_rows : {false, true})
      BOOST_CHECK(same(el::transpose(*Stored<T>(h, by_rows)), turned) &&
                  same(el::adjoint(*Stored<T>(h, by_rows)), conjugated));
  }
}

REAL_TEST_CASE(a_few_long_rows_meet_a_few_long_columns) {
  const Matrix<T> x = (gaussian<T>(600'001, 7, 1) * 2).array().round();  // Every sum is exact.
  const Matrix<T> gram = x.transpose() * x;
  const el::GpuMatrix<T> points = x;
  const el::GpuMatrix<T> turned = x.transpose();
  el::GpuMatrix<T> sum = gram.topLeftCorner(3, 5);
  sum -= 2 * turned.topRows(3) * points.leftCols(5);
  BOOST_CHECK(same(points.transpose() * points, gram) && same(sum, -gram.topLeftCorner(3, 5)));
}
