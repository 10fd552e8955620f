// The members that hide Eigen's and are not in operations.cpp, beside Eigen's: those that make, move and view.
#include <Eigen/Dense>
#include <utility>
#include <vector>

#include "test/syntax/both.hpp"

using namespace test;
using Complex = std::complex<double>;
using Eigen::Dynamic;
using Eigen::Lower;
using Eigen::NoChange;
using Eigen::Upper;

namespace {

/// The type of X's family that has these sizes.
template <class X, int Rows, int Cols>
using Like = std::conditional_t<el::detail::is_on_device<X>, el::GpuMatrix<double, Rows, Cols>,
                                Eigen::Matrix<double, Rows, Cols>>;

const Matrix<double> host = gaussian<double>(5, 4, 9);

}  // namespace

TEST_CASE(constructors) {
  const auto text = [](Results& results, auto a) {
    using Mat = decltype(a);
    using Column = Like<Mat, Dynamic, 1>;
    using Row = Like<Mat, 1, Dynamic>;
    using Single = Like<Mat, 1, 1>;
    SHOW(Mat{{3}, {4}}, Mat{{3, 4}}, Mat{{3}}, Mat({{1, 2}, {3, 4}}), Mat{3, 4}.size(), Mat{}, Mat{a}, Mat{{}, {}});
    SHOW(Column{{3}, {4}}, Column{{3, 4}}, Column{{3}}, Column{3}.size(), Column(), Column(a.row(0)));
    SHOW(Row{{3, 4}}, Row{{3}}, Row(3).size(), Row(), Row(a.col(0)), Single(3), Single(2.5), Single{1}, Single{{7}});
    SHOW(Mat::Zero(2, 3), Mat::Ones(2, 3), Mat::Constant(2, 3, 4), Mat::Identity(2, 3), Column::Constant(2, 3));
    SHOW(Column::Zero(2), Row::Ones(2), Mat(a.col(0).asDiagonal()), Mat(a.template triangularView<Eigen::UnitUpper>()));
  };
  check_both(0, text, host);

  using Gpu = el::GpuMatrix<double>;
  CHECK_ERROR((Gpu{{1, 2}, {3, 4}, {5}}), ShapeError, "row 2", "1 coefficients", "row 0 has 2");
  CHECK_ERROR((el::GpuVector<double>{{1, 2}, {3, 4}}), ShapeError, "2 x 2", "n x 1");
  CHECK_ERROR((el::GpuRowVector<double>{{1}, {2}}), ShapeError, "2 x 1", "1 x n");
}

TEST_CASE(setters_and_resizing) {
  const auto text = [](Results& results, auto a, auto v) {
    a.conservativeResize(NoChange, 3);
    SHOW(a);
    a.conservativeResize(4, 2);
    a.resize(NoChange, 2);
    a.resize(4, NoChange);
    v.resize(v.size());
    SHOW(a, v);
    a.row(0).setZero();
    a.row(1).setOnes();
    a.row(2).setConstant(3);
    a.row(3).fill(4);
    a.bottomRows(3).rightCols(1).setIdentity();
    SHOW(a);
    SHOW(a.setZero(NoChange, 3).eval(), v.setZero(2).eval());
    SHOW(a.setOnes(2, NoChange).eval(), v.setOnes(3).eval());
    SHOW(a.setConstant(NoChange, 1, 5).eval(), v.setConstant(4, 2).eval());
    SHOW(a.setZero(3, NoChange));
    SHOW(a.setOnes(NoChange, 2));
    SHOW(a.setConstant(4, NoChange, 6));
    SHOW(a.setIdentity(2, 3));
    SHOW(a.setConstant(1, 2, 7));
  };
  check_both(0, text, host, Vector<double>(host.col(0)));
}

TEST_CASE(blocks_follow_the_storage) {
  const auto text = [](Results& results, auto a, auto b, auto c) {
    using Mat = decltype(a);
    auto of_a = a.col(0);
    auto of_b = b.col(1).head(3);  // Eigen's wider blocks ask their matrix for its stride, which may change.
    std::swap(a, b);
    of_a.setZero();
    of_b.setOnes();
    SHOW(a, b);
    std::swap(b, c);  // The shapes differ.
    of_a.array() += 2;
    a.swap(c);
    of_b *= 3;
    SHOW(a, b, c);
    Mat moved = std::move(a);
    of_a *= 5;
    a = moved * 2;
    a = std::move(c);
    of_b *= 7;
    SHOW(a, moved);

    Like<Mat, 1, 1> one(1);
    Like<Mat, 1, 1> two(2);
    auto of_one = one.col(0);
    std::swap(one, two);
    of_one *= 10;
    one.swap(two);
    of_one *= 3;
    SHOW(one, two);
  };
  check_both(0, text, host, gaussian<double>(5, 4, 1), gaussian<double>(2, 3, 2));

  el::GpuMatrix<double> g = host;
  const auto view = g.col(0);
  g = el::GpuMatrix<double>(2 * host);
  BOOST_CHECK(same(view, 2 * host.col(0)));

  // Eigen's block would read its stride from the matrix that the vector has destroyed.
  std::vector<el::GpuMatrix<double>> list(2, el::GpuMatrix<double>(host));
  auto of_last = list[1].col(2);
  list.reserve(9);
  list.erase(list.begin());
  of_last.setOnes();
  Matrix<double> expected = host;
  expected.col(2).setOnes();
  BOOST_CHECK(same(list[0], expected));
}

TEST_CASE(other_views_stay_with_the_matrix) {
  const auto text = [](Results& results, auto a, auto b) {
    auto x = a.array();
    auto t = b.transpose();
    auto d = a.diagonal();
    auto rows = a.rowwise();
    auto block = x.col(1);
    const auto lower = b.template triangularView<Lower>();
    for (int turn = 0; turn < 4; ++turn) {
      b = 2 * x;
      turn % 2 == 0 ? std::swap(a, b) : a.swap(b);
      d.setOnes();
      block += 1;
      SHOW(a, b, x, t, rows.sum(), lower);
    }
    const auto old = std::move(a);
    a = 3 * b;
    x += 1;
    SHOW(a, old, block);
  };
  check_both(1e-14, text, host, gaussian<double>(5, 4, 1));

  el::GpuMatrix<double> g = host;
  const auto view = g.transpose();
  const el::GpuMatrix<double> taken = std::move(g);
  g = Matrix<double>();
  BOOST_CHECK(g.size() == 0 && same(taken, host) && same(view, host.transpose()));
}

TEST_CASE(each_view_is_written) {
  const auto text = [](Results& results, auto a) {
    double next = 0;
    const auto mark = [&](auto... views) { ((views.array() += ++next, results.add(__LINE__, a)), ...); };
    mark(a.row(1), a.col(2), a.block(1, 2, 3, 2), a.topRows(2), a.middleRows(1, 3), a.bottomRows(2), a.leftCols(1));
    mark(a.middleCols(1, 2), a.rightCols(3), a.topLeftCorner(2, 3), a.topRightCorner(2, 3), a.bottomLeftCorner(2, 3));
    mark(a.bottomRightCorner(2, 3), a.col(1).head(2), a.row(1).tail(3), a.row(4).segment(1, 2), a.diagonal(-2));
    mark(a.transpose().topRows(1), a.array().matrix().col(0));
    a.row(0) = a.col(1).head(4).eval();
    a.col(3).head(4) -= host.row(2);
    a.topRows(2) *= host.topRows(4);
    a.bottomRows(2) /= 4;
    a.array() *= host.array();
    a.array() /= host.array() + 9;
    a.array() -= 1;
    a.col(0).array() = 2;
    a.topRows(4) -= host.row(0).asDiagonal();
    a.transpose().leftCols(4) += a.col(1).tail(4).eval().asDiagonal();
    a.rowwise() += host.row(1);
    a.array().colwise() /= host.col(2).array();
    a.template triangularView<Upper>() = host;
    a.template triangularView<Eigen::UnitLower>() = 2 * host;
    SHOW(a, a.array().rowwise() * host.row(0).array());
  };
  check_both(1e-14, text, gaussian<double>(5, 4, 1));
}

TEST_CASE(reductions_of_other_scalars_and_of_nothing) {
  const auto text = [](Results& results, const auto& a, const auto& k) {
    const auto mask = a.array() > 0;
    const auto none = a.topRows(0);
    SHOW(k.mean(), k.trace(), k.squaredNorm(), k.norm(), k.minCoeff(), k.count(), k.allFinite(),
         k.col(0).dot(k.col(1)));
    SHOW(k.rowwise().mean(), k.colwise().squaredNorm(), k.cwiseAbs(), k / 2, k.cwiseMin(1), k.array().square());
    SHOW(mask.sum(), mask.maxCoeff(), mask.minCoeff(), mask.colwise().any(), mask.rowwise().sum(), a.count());
    SHOW(none.sum(), none.norm(), none.trace(), none.count(), none.all(), none.any(), none.allFinite());
    SHOW(none.colwise().sum(), none.rowwise().mean(), none.leftCols(0).determinant(), a.block(1, 2, 1, 1).value());
  };
  check_both(1e-14, text, host, Matrix<Index>((4 * host).cast<Index>()));
}

TEST_CASE(a_self_adjoint_product_ignores_the_imaginary_part_of_the_diagonal) {
  const auto text = [](Results& results, const auto& a, const auto& b) {
    const auto lower = a.template selfadjointView<Lower>();
    const auto upper = a.template selfadjointView<Upper>();
    SHOW(lower, lower * b, upper * b.col(0), b.adjoint() * upper, b.col(1).transpose() * lower);
    SHOW((a.template triangularView<Upper>().adjoint() * b.col(0)).eval());
  };
  const Matrix<Complex> a = gaussian<Complex>(5, 5, 1) + 9 * Matrix<Complex>::Identity(5, 5);
  const Matrix<Complex> b = gaussian<Complex>(5, 2, 2);
  check_both(1e-13, text, a, b);

  const el::GpuMatrix<Complex> g = a;
  const auto upper = g.selfadjointView<Upper>();
  BOOST_TEST((upper * upper.llt().solve(b) - b).norm() < 1e-13);
}

TEST_CASE(solvers) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): b is solved in place.
  const auto text = [](Results& results, auto a, auto b) {
    a.diagonal().array() += 9;
    SHOW(a.partialPivLu().solve(b), a.householderQr().solve(b), a.inverse(), a.determinant());
    a.template triangularView<Lower>().solveInPlace(b);
    SHOW(b);
  };
  check_both(1e-13, text, gaussian<double>(5, 5, 1), host);
}

REAL_TEST_CASE(the_zeros_beside_a_triangle_multiply_nothing) {
  const T inf = infinity<T>;
  const Matrix<T> a = (4 * gaussian<T>(40, 40, 1)).array().abs().round() + 1;
  Matrix<T> b = (4 * gaussian<T>(40, 4, 2)).array().round();
  b(39, 0) = inf;
  b(0, 2) = -inf;
  b(17, 3) = quiet_nan<T>;
  const el::GpuMatrix<T> g = a;
  const el::GpuMatrix<T> x = b;

  const auto check = [&](const auto& triangle, const Matrix<T>& dense) {
    Matrix<T> expected = Matrix<T>::Zero(dense.rows(), b.cols());
    for (Index i = 0; i < dense.rows(); ++i) {
      for (Index k = 0; k < dense.cols(); ++k) {
        if (dense(i, k) != 0) expected.row(i) += dense(i, k) * b.row(k);
      }
    }
    BOOST_CHECK(same(triangle * x, expected) && same(x.transpose() * triangle.transpose(), expected.transpose()));
    BOOST_CHECK(same(triangle * x.col(0), expected.col(0)) && same(triangle * x.middleCols(1, 1), expected.col(1)));
    BOOST_CHECK(same(x.col(2).transpose() * triangle.transpose(), expected.col(2).transpose()));
  };
  check(g.template triangularView<Lower>(), a.template triangularView<Lower>());
  check(g.template triangularView<Eigen::UnitUpper>(), a.template triangularView<Eigen::UnitUpper>());
  check(g.topRows(30).template triangularView<Eigen::StrictlyLower>(),
        a.topRows(30).template triangularView<Eigen::StrictlyLower>());
  check(a.template triangularView<Upper>(), a.template triangularView<Upper>());
  const Matrix<T> ones = Matrix<T>::Ones(40, 40).template triangularView<Lower>();
  check(el::llt(ones * ones.transpose()).matrixL(), ones);
  CHECK_ERROR(g.template triangularView<Lower>() * x.transpose(), ShapeError, "40 x 40", "4 x 40");
}

TEST_CASE(members_that_run_on_the_host) {
  const auto text = [](Results& results, auto a, const auto& v) {
    a.diagonal().array() += 9;
    const auto lower = a.template selfadjointView<Lower>();
    SHOW(a.ldlt().vectorD(), a.lu().matrixLU(), a.fullPivLu().matrixLU(), a.colPivHouseholderQr().matrixQR());
    SHOW(a.operatorNorm(), lower.eigenvalues(), lower.operatorNorm());
    SHOW(lower.ldlt().vectorD(), a.template minCoeff<Eigen::PropagateNumbers>(), v(1), v[2], std::as_const(a)(1, 2));
    SHOW(*v.begin(), v.end()[-1], v.cend() - v.cbegin(), *(a.row(1).begin() + 2), (v.transpose() * v)(0, 0));
  };
  check_both_with_fallbacks(1e-14, text, gaussian<double>(4, 4, 1), Vector<double>(host.col(0)));
}
