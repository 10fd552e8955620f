#include <Eigen/Cholesky>
#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "test/support/matrices.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Gpu = el::GpuMatrix<double>;

static_assert(std::is_nothrow_move_constructible_v<Gpu>);

namespace {

/// Small integers, so that every order of arithmetic gives the same result.
MatrixXd whole_numbers(Index rows, Index cols) { return (8 * gaussian<double>(rows, cols, 1)).array().round(); }

template <class Derived>
double generic(const Eigen::MatrixBase<Derived>& x) {
  return (x.rowwise() + x.row(0))(1, 0) + x.template topLeftCorner<2, 2>().sum();
}

}  // namespace

TEST_CASE(it_is_a_value) {
  const MatrixXd h = whole_numbers(4, 5);
  const Gpu original = h;
  Gpu copy = original;
  BOOST_TEST(el::stats().peak_bytes == 160U);
  copy.row(1).setZero();
  BOOST_CHECK(same(original, h) && !same(copy, h));
  copy = original;
  Gpu taken = std::move(copy);
  BOOST_CHECK(same(taken, h));
  copy = 2 * taken;
  std::swap(copy, taken);
  BOOST_CHECK(same(copy, h) && same(taken, 2 * h));
}

TEST_CASE(making_needs_no_transfer) {
  Gpu g(2, 3);
  BOOST_CHECK(same(g, MatrixXd::Zero(2, 3)));
  BOOST_CHECK(same(g.setIdentity(), MatrixXd::Identity(2, 3)));
  BOOST_CHECK(same(Gpu::Identity(3, 2) + Gpu::Constant(3, 2, 4), MatrixXd::Identity(3, 2).array() + 4));
  BOOST_CHECK(same(el::GpuRowVector<double>::Ones(3), MatrixXd::Ones(1, 3)));
  g.resize(0, 7);
  BOOST_CHECK(same(g, MatrixXd(0, 7)) && same(Gpu(), MatrixXd()) && same(el::GpuVector<double>(), VectorXd()));
  BOOST_CHECK(moved(0, 4));
  CHECK_ERROR(Gpu(-1, 2), ShapeError, "-1 x 2");
  CHECK_ERROR(Gpu(Index{1} << 40, Index{1} << 40), OutOfMemory, "overflows");
}

TEST_CASE(views_agree_with_eigens) {
  const MatrixXd h = whole_numbers(6, 7);
  const Gpu g = h;
  const auto each_view = [](const auto& m) {
    return std::vector<MatrixXd>{m.block(1, 2, 3, 4),
                                 m.row(2),
                                 m.col(3),
                                 m.topRows(2),
                                 m.middleRows(1, 3),
                                 m.bottomRows(2),
                                 m.leftCols(2),
                                 m.middleCols(2, 3),
                                 m.rightCols(3),
                                 m.topLeftCorner(2, 3),
                                 m.topRightCorner(2, 3),
                                 m.bottomLeftCorner(2, 3),
                                 m.bottomRightCorner(2, 3),
                                 m.col(1).head(2),
                                 m.row(1).tail(3),
                                 m.row(4).segment(1, 4),
                                 m.diagonal(),
                                 m.diagonal(2),
                                 m.diagonal(-1).tail(2),
                                 m.transpose().block(1, 0, 5, 4).diagonal(),
                                 (m + m).transpose().row(6)};
  };
  el::reset_stats();
  BOOST_CHECK(each_view(g) == each_view(h));
  BOOST_CHECK(moved(0, 21));
  CHECK_ERROR(g.block(4, 0, 3, 1), ShapeError, "3 x 1", "(4, 0)", "6 x 7");
  CHECK_ERROR(g.col(-1), ShapeError, "6 x 7");
  CHECK_ERROR(g.diagonal(8), ShapeError, "diagonal 8");
}

TEST_CASE(views_see_writes_until_the_shape_changes) {
  MatrixXd h = whole_numbers(4, 4);
  Gpu g = h;
  const auto view = g.transpose();
  g.diagonal().array() += 3;
  g.block(1, 0, 2, 2) = h.block(0, 1, 2, 2);
  g.row(3) = VectorXd::Ones(4);
  const MatrixXd corner = h.block(0, 1, 2, 2);
  h.diagonal().array() += 3;
  h.block(1, 0, 2, 2) = corner;
  h.row(3).setOnes();
  BOOST_CHECK(same(view, h.transpose()));
  g = 2 * h;
  BOOST_CHECK(same(view, 2 * h.transpose()));
  g = MatrixXd::Zero(2, 2);
  BOOST_CHECK(same(view, 2 * h.transpose()));
}

TEST_CASE(auto_never_dangles) {
  const el::GpuVector<double> g = Eigen::Vector2d(1, 2);
  const auto sum = [&] {
    const Eigen::Ref<const VectorXd> owner = 10 * Eigen::Vector2d(1, 2);
    return g + owner;
  }();
  const auto view = Gpu(MatrixXd::Identity(2, 2)).diagonal();
  const auto by_eigen = Gpu(-MatrixXd::Ones(2, 1)).cwiseAbs();
  BOOST_CHECK(same(sum, Eigen::Vector2d(11, 22)) && same(view, VectorXd::Ones(2)) && same(by_eigen, VectorXd::Ones(2)));
}

TEST_CASE(expressions_keep_the_values_that_they_were_written_with) {
  const MatrixXd h = whole_numbers(8, 8);
  Gpu g = h;
  const auto whole = g - 2 * g.transpose();
  const auto part = -g.col(1);
  const auto by_eigen = g.cwiseAbs();
  g.setZero();
  BOOST_CHECK(same(whole, h - 2 * h.transpose()) && same(part, -h.col(1)) && same(by_eigen, h.cwiseAbs()));
}

TEST_CASE(aliasing_is_always_right) {
  const MatrixXd rows = VectorXd::LinSpaced(512, 0, 511).replicate(1, 512);
  Gpu a = rows;
  a += a.transpose();
  BOOST_CHECK(same(a, rows + rows.transpose()));

  const MatrixXd h = whole_numbers(5, 3);
  a = h;
  a = a.transpose();
  a = a * h;
  a *= a;
  const MatrixXd gram = h.transpose() * h;
  MatrixXd expected = gram * gram;
  BOOST_CHECK(same(a, expected));
  a.bottomRows(2) = a.topRows(2);
  expected.bottomRows(2) = expected.topRows(2).eval();
  BOOST_CHECK(same(a, expected));
}

TEST_CASE(writes_do_not_copy_the_whole_matrix) {
  Gpu k = Gpu::Ones(200, 200);
  el::reset_stats();
  k.col(0) = 2 * k.col(1);
  k.diagonal().array() += 1;
  k *= 3;
  BOOST_TEST(el::stats().peak_bytes <= 202U * 200 * sizeof(double));
  BOOST_TEST(k(0, 0) == 9);
}

FIELD_TEST_CASE(arithmetic_stays_on_the_device) {
  const Matrix<T> a = gaussian<T>(35, 18, 2);
  const Matrix<T> b = gaussian<T>(18, 35, 3);
  const el::GpuMatrix<T> g = a;
  const auto formula = [&](const auto& x) {
    return Matrix<T>((-(x + b.adjoint()).adjoint() / T(4) - T(2) * b).array() * b.array() /
                     (x.transpose().array() + T(9)));
  };
  BOOST_CHECK(formula(g).isApprox(formula(a)));
  BOOST_CHECK(moved(4, 1));
}

TEST_CASE(long_expressions_are_cut) {
  const MatrixXd h = whole_numbers(3, 3);
  const Gpu g = h;
  const auto four = (g + g) + (g + g);
  const auto sixteen = (four + four) + (four + four);
  BOOST_CHECK(same(g + (g + (g + (g + (g + (g + (g + (g + (g + sixteen)))))))), 25 * h));
  CHECK_ERROR(g + g.leftCols(2), ShapeError, "3 x 3", "3 x 2");
}

TEST_CASE(other_operations_share_one_mirror) {
  const MatrixXd h = whole_numbers(4, 4);
  Gpu written = h;
  const Gpu& g = written;
  el::reset_stats();
  for (Index k = 0; k < h.size(); ++k) BOOST_TEST((g(k % 4, k / 4) == h(k) && g(k) == h(k)));
  BOOST_TEST(g.row(2)(3) == h(2, 3));
  BOOST_TEST(generic(g) == generic(h));
  BOOST_TEST(g.maxCoeff() == h.maxCoeff());
  BOOST_TEST((g.array() > 0).count() == (h.array() > 0).count());
  BOOST_CHECK((g.block<2, 2>(1, 1).isUpperTriangular() == h.block<2, 2>(1, 1).isUpperTriangular()));
  BOOST_CHECK(moved(0, 1, 1));
  written.array() += 1;
  BOOST_TEST(g(0, 1) == h(0, 1) + 1);
  BOOST_CHECK(moved(0, 1, 0));
}

TEST_CASE(eigen_takes_it_anywhere) {
  const MatrixXd h = MatrixXd{{4, 1}, {1, 3}};
  const Gpu g = h;
  BOOST_CHECK(Eigen::LDLT<MatrixXd>(g).vectorD() == Eigen::LDLT<MatrixXd>(h).vectorD());
  BOOST_CHECK(same(g * h.col(0).asDiagonal(), h * h.col(0).asDiagonal()));
  BOOST_CHECK(same(Gpu(g.triangularView<Eigen::Lower>()), MatrixXd(h.triangularView<Eigen::Lower>())));
  BOOST_CHECK(same(Gpu((-0.5 * g.array()).square()), (-0.5 * h.array()).square()));
  std::ostringstream from_device;
  std::ostringstream from_host;
  from_device << g;
  from_host << h;
  BOOST_TEST(from_device.str() == from_host.str());
  const double inner = g.row(0) * g.col(1);
  BOOST_TEST(inner == 7);
}

TEST_CASE(generic_triangles_solve_on_the_device_and_iterators_read_the_mirror) {
  const Eigen::MatrixXcd h = gaussian<std::complex<double>>(4, 4, 4);
  el::GpuMatrix<std::complex<double>> g = h;
  const auto solutions = [&](auto& m) {
    const Eigen::VectorXcd b = h.col(0);
    return std::vector<Eigen::VectorXcd>{m.template triangularView<Eigen::Lower>().solve(b),
                                         m.template triangularView<Eigen::Lower>().transpose().solve(b),
                                         m.template triangularView<Eigen::UnitUpper>().adjoint().solve(b)};
  };
  for (std::size_t k = 0; k < 3; ++k) {
    BOOST_CHECK(solutions(g)[k].isApprox(solutions(h)[k]));
    BOOST_CHECK(moved(k == 0 ? 4 : 3, 3));
    BOOST_CHECK(solutions(std::as_const(g).derived())[k].isApprox(solutions(h)[k]));
    BOOST_CHECK(moved(3, 3));
  }
  BOOST_CHECK(std::equal(g.adjoint().row(1).begin(), g.adjoint().row(1).end(), h.col(1).conjugate().eval().begin()));
  Index rows = 0;
  for (const auto& row : g.rowwise()) BOOST_CHECK(row(2) == h(rows++, 2));
  BOOST_TEST(rows == 4);
  BOOST_CHECK(moved(0, 1, 1));
}

TEST_CASE(a_host_source_may_read_the_destination) {
  el::GpuVector<double> g = Eigen::Vector3d(2, 4, 6);
  g.head(3) = VectorXd::Ones(3).unaryExpr([&](double x) { return x + g(0); });
  BOOST_TEST(g(0) == 3);
}

TEST_CASE(compound_assignments_take_what_eigens_do) {
  const MatrixXd h = whole_numbers(3, 3);
  const auto steps = [&](auto& m) {
    m.setOnes(3, 3);
    m *= h.col(0).asDiagonal();
    m += h.col(1).asDiagonal();
    m.block(0, 0, 2, 2) = h.block(1, 1, 2, 2).triangularView<Eigen::Lower>();
    m /= m.col(2).transpose() * m.col(2);
  };
  Gpu g;
  MatrixXd expected;
  steps(g);
  steps(expected);
  el::reset_stats();
  MatrixXd product = h;
  product *= g;
  BOOST_CHECK(product.isApprox(h * expected) && moved(0, 1));
}

TEST_CASE(a_conjugate_is_an_expression_and_a_real_factor_stays_real) {
  using Complex = std::complex<double>;
  el::GpuVector<Complex> z = Vector<Complex>::Constant(1, {infinity<double>, 1});
  const auto conjugate = z.conjugate();
  z *= 2.0;
  BOOST_CHECK(conjugate(0) == Complex(infinity<double>, -1) && z(0) == Complex(infinity<double>, 2));
}

TEST_CASE(indices_keep_all_their_bits) {
  const Vector<Index> h{{(Index{1} << 60) + 1, -5, 0}};
  const el::GpuVector<Index> g = h;
  BOOST_CHECK(same(g + g, 2 * h) && same(g.transpose() / 2, h.transpose() / 2));
}

TEST_CASE(batches_hold_their_members) {
  for (const Index rows : {3, 700}) {
    const std::vector<RowMatrix<double>> members{gaussian<double>(rows, 400, 1), gaussian<double>(rows, 400, 2)};
    el::GpuBatch<double> batch(members);
    BOOST_CHECK(moved(1, 0));
    BOOST_CHECK(batch.size() == 2 && batch.rows() == rows && batch.cols() == 400);
    BOOST_CHECK(same(batch[0], members[0]) && same(batch.stacked().bottomRows(rows), members[1]));
    const auto copy = el::GpuBatch<double>::from_stacked(batch.stacked(), 2);
    batch[1].setZero();
    BOOST_CHECK(same(copy[1], members[1]) && same(batch[1], MatrixXd::Zero(rows, 400)));
    CHECK_ERROR(batch[2], ShapeError, "batch of 2", "member 2");
    el::reset_stats();
  }
  BOOST_TEST(el::GpuBatch<double>(std::vector<MatrixXd>()).size() == 0);
  CHECK_ERROR(el::GpuBatch<double>(std::vector<MatrixXd>{MatrixXd::Ones(2, 2), MatrixXd::Ones(2, 3)}), ShapeError,
              "member 1", "2 x 3");
  CHECK_ERROR(el::GpuBatch<double>::from_stacked(MatrixXd::Ones(7, 2), 2), ShapeError, "7 rows", "2 matrices");
  BOOST_CHECK(moved(0, 0));
}
