// What expressions move and hold, and what they refuse.
#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <optional>
#include <thread>

#include "test/syntax/both.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Gpu = el::GpuMatrix<double>;

namespace {

constexpr Index n = 200;
constexpr std::size_t column_bytes = n * sizeof(double);

}  // namespace

TEST_CASE(a_chain_has_no_temporaries) {
  const Gpu a = gaussian<double>(n, n, 1);
  const el::GpuVector<double> v = a.col(0);
  Gpu out(n, n);
  const auto chain =
      (a.array() > 0).select((a.colwise() - v).array().exp(), a.transpose().cast<float>().cast<double>().array());
  BOOST_CHECK(needs_at_most(0, [&] { out = chain * 2; }));
  BOOST_CHECK(needs_at_most(0, [&] { out.col(0) += a.col(1) - a.row(2).transpose(); }));
  BOOST_CHECK(needs_at_most(5 * column_bytes, [&] { chain.sum(); }));
  BOOST_CHECK(needs_at_most(column_bytes, [&] { chain.rowwise().maxCoeff(); }));
  BOOST_CHECK(needs_at_most(column_bytes, [&] { (chain.matrix() * v).eval(); }));
}

TEST_CASE(products_go_straight_to_their_destination) {
  using Complex = std::complex<double>;
  const Matrix<Complex> h = gaussian<Complex>(20, 20, 2);
  const Matrix<Complex> gram = el::matmul(h.adjoint(), h);
  const el::GpuMatrix<Complex> a = h;
  const Complex s(2, -1);
  el::GpuMatrix<Complex> c = a.transpose();
  BOOST_CHECK(needs_at_most(0, [&] { c.noalias() = (s * a).adjoint() * -a; }));
  BOOST_CHECK(needs_at_most(0, [&] { c -= (a.adjoint() * a * s).adjoint() * 3.0; }));
  BOOST_CHECK(needs_at_most(0, [&] { c.col(1) += 4.0 * a.adjoint() * a.col(1) * std::conj(s); }));
  Matrix<Complex> expected = -4.0 * std::conj(s) * gram;
  expected.col(1).setZero();
  BOOST_CHECK(c.to_host().isApprox(expected));
  BOOST_CHECK(needs_at_most(0, [&] { c = a.adjoint() * a / 2.0 - a; }));
  BOOST_CHECK(c.to_host().isApprox(gram / 2.0 - h));

  const auto product = a.adjoint() * a;
  BOOST_CHECK((product + product.transpose()).to_host().isApprox(gram + gram.transpose()));
  BOOST_CHECK((a.real().transpose() * a + a.imag().transpose() * a * Complex(0, -1)).to_host().isApprox(gram));
  BOOST_CHECK(!(0.0 * (Gpu::Constant(2, 2, quiet_nan<double>).eval() * Gpu::Ones(2, 2))).eval().allFinite());
}

TEST_CASE(a_part_of_a_product_is_the_same_as_in_the_whole) {
  using Complex = std::complex<double>;
  const el::GpuMatrix<Complex> a = gaussian<Complex>(9, 4, 1);
  const el::GpuMatrix<Complex> b = gaussian<Complex>(4, 7, 2);
  const auto parts = [&](Results& results, const auto& p) {
    SHOW(p.block(2, 1, 5, 3), p.row(3), p.col(6), p.diagonal(), p.diagonal(2), p.diagonal(-3).tail(2), p.trace());
    SHOW(p.adjoint().block(1, 2, 3, 5), p.adjoint().diagonal(1).transpose(), p.block(8, 6, 1, 1), (2.0 * p).row(1));
    SHOW(p.diagonal().replicate(1, 3), (p.rowwise() - p.row(2)).bottomRows(2), p.topRows(2) * p.adjoint().col(0));
    SHOW((p + p.conjugate()).conjugate().leftCols(4) * b, p.topRows(4) + p.bottomRows(4), p.topRows(0));
    el::GpuMatrix<Complex> c = a;
    c.topRows(3) -= p.block(1, 2, 4, 3).adjoint();
    SHOW(c, p, p.diagonal(1));
  };
  Results expected;
  Results seen;
  parts(expected, el::matmul(a, b));
  in_strict_context([&] { parts(seen, a * b); });
  seen.check_against(expected, 1e-14);
}

TEST_CASE(a_part_of_a_product_costs_in_proportion_to_it) {
  constexpr Index tall = 200'000;
  const MatrixXd h = (2 * gaussian<double>(tall, 16, 4)).array().round();
  const VectorXd squares = h.rowwise().squaredNorm();
  const VectorXd fifth = h * h.row(5).transpose();
  in_context({0, nullptr, 40 * tall * sizeof(double)}, [&] {
    Gpu x = h;
    {
      const auto gram = x * x.transpose();
      BOOST_CHECK(same(gram.diagonal(), squares) && gram.trace() == squares.sum());
      BOOST_CHECK(same(gram.col(5), fifth) && same(gram.row(5), fifth.transpose()));
      BOOST_CHECK(same(gram.block(7, 5, 3, 1), fifth.segment(7, 3)) && same(gram.topRows(9).col(5), fifth.head(9)));
      BOOST_CHECK((2 * gram + Gpu::Identity(tall, tall)).trace() == 2 * squares.sum() + tall);
      BOOST_CHECK(same(gram.diagonal().asDiagonal() * x.col(0), squares.cwiseProduct(h.col(0))));
      BOOST_CHECK(same(x.transpose() * gram.col(5), h.transpose() * fifth));
      el::reset_stats();
      for (Index i = 0; i < 9; ++i) BOOST_TEST(gram.diagonal()(i) == squares(i));
      BOOST_CHECK(moved(0, 1, 1));
    }
    x.col(0) = (x * x.transpose()).diagonal();
    BOOST_CHECK(same(x.col(0), squares));
  });
}

TEST_CASE(parts_of_a_large_expression_are_mirrored_until_the_whole_is_cheaper) {
  constexpr Index rows = 1'100'000;
  const auto large = el::GpuVector<float>::Ones(rows).replicate(1, 4) * 2;
  BOOST_CHECK(large.col(0)(5) == 2 && el::stats().bytes_downloaded == rows * sizeof(float));
  for (Index k = 0; k < 40; ++k) BOOST_TEST(large.col(k % 4)(k) == 2);
  BOOST_CHECK(moved(0, 4, 4));
}

TEST_CASE(adding_a_diagonal_touches_only_the_diagonal) {
  const VectorXd h = VectorXd::LinSpaced(n, 1, n);
  const el::GpuVector<double> v = h;
  Gpu k = Gpu::Constant(n, n, -0.0);
  k += v.asDiagonal();
  k += h.asDiagonal();
  BOOST_CHECK(needs_at_most(2 * column_bytes, [&] { k -= (k.diagonal() / 2).asDiagonal(); }));
  const MatrixXd seen = k;
  BOOST_CHECK(seen.diagonal() == h && std::signbit(seen(1, 0)) && std::signbit(seen(0, 1)));  // −0 + 0 would be +0.
  CHECK_ERROR(k.topRows(3) += v.head(3).asDiagonal(), ShapeError, "3 x 3", "3 x 200");
}

TEST_CASE(writing_a_view_costs_in_proportion_to_it) {
  MatrixXd h = gaussian<double>(n, n, 3).array().round();
  Gpu k = h;
  const el::GpuVector<double> v = k.col(7);
  const auto earlier = 2 * k.row(0);
  const MatrixXd expected = 2 * h.row(0);
  BOOST_CHECK(needs_at_most(4 * column_bytes, [&] {
    k.col(0) = 2 * k.col(1);
    k.col(2) = k * v;
    k.topRows(2).rowwise() -= k.row(5);
    k.block(1, 1, 8, 8) -= k.block(0, 0, 8, 2) * k.block(3, 3, 2, 8);
  }));
  const VectorXd x = v;
  h.col(0) = 2 * h.col(1);
  h.col(2) = h.lazyProduct(x).eval();
  h.topRows(2).rowwise() -= h.row(5);
  h.block(1, 1, 8, 8) -= h.block(0, 0, 8, 2).lazyProduct(h.block(3, 3, 2, 8)).eval();
  BOOST_CHECK(same(k, h) && same(earlier, expected));
}

TEST_CASE(an_expression_may_be_read_while_its_matrix_is_written) {
  el::Context shared(paths().make_device != nullptr ? el::Backend::cpu : el::backend(),
                     {0, nullptr, 0, false, false, &paths()});
  const el::ScopedContext scope(shared);
  Gpu k = Gpu::Zero(5000, 4);
  for (int turn = 0; turn < 30; ++turn) {
    const auto before = k.col(1).array() + 1;
    double least = 0;
    std::thread reader([&] {
      const el::ScopedContext same_context(shared);
      least = (-before).minCoeff();
    });
    k.middleCols(1, 2).array() += 1;
    reader.join();
    BOOST_REQUIRE(least == -(turn + 1));
  }
}

TEST_CASE(an_expression_that_keeps_growing_stays_bounded) {
  const Gpu one = Gpu::Identity(20, 20);
  std::optional sum(one + one);
  std::optional product(one * one);
  BOOST_CHECK(needs_at_most(60 * 400 * sizeof(double), [&] {
    for (int turn = 0; turn < 3000; ++turn) {
      sum.emplace((*sum + (-one).eval()).transpose());
      product.emplace(-(*product * one));
    }
  }));
  BOOST_CHECK(same(*sum, -2998 * MatrixXd::Identity(20, 20)) && same(*product, MatrixXd::Identity(20, 20)));
}

TEST_CASE(simple_host_expressions_are_not_expanded) {
  const VectorXd v = VectorXd::LinSpaced(n, 1, n);
  Gpu k = MatrixXd::Zero(n, n);
  k = k + 0.5 * MatrixXd::Identity(n, n) - MatrixXd::Constant(n, n, 2) / 4;
  k.array() += (-MatrixXd::Ones(n, n)).array();
  BOOST_TEST(el::stats().uploads == 0U);
  k += 2 * v.transpose().replicate(n, 1);
  BOOST_TEST(el::stats().bytes_uploaded == column_bytes);
  BOOST_CHECK(same(k.row(0).head(2), Eigen::RowVector2d(1, 2.5)));
}

TEST_CASE(the_rest_of_eigen_is_a_counted_fallback) {
  const MatrixXd h{{4, 1, 0}, {1, 3, 1}, {0, 1, 2}};
  Gpu g = h;
  el::reset_stats();
  BOOST_CHECK(g.ldlt().vectorD() == h.ldlt().vectorD());
  BOOST_CHECK(moved(0, 1, 1));
  BOOST_CHECK(same(g.array().asinh(), h.array().asinh()));
  BOOST_CHECK(moved(0, 1, 1));
  BOOST_TEST(g.triangularView<Eigen::Lower>().determinant() == 24);
  BOOST_CHECK(moved(0, 0, 0));

  const double& kept = g(0, 0);
  g.setZero();
  BOOST_CHECK(kept == 0 && std::max(g(0, 1), -1.0) == 0);
  in_strict_context([&] {
    g.setOnes();
    CHECK_ERROR(g.ldlt().vectorD(), HostFallback, "strict", "to_host()");
    CHECK_ERROR(g.isOnes(), HostFallback, "strict", "to_host()");
  });
}

TEST_CASE(eigens_expressions_that_copy_their_operand_are_counted_too) {
  const MatrixXd h = gaussian<double>(3, 3, 6);
  const Gpu device = h;
  const auto& g = static_cast<const Gpu::Leaf&>(device);  // What a function template sees.
  in_strict_context([&] {
    CHECK_ERROR(Gpu(g.colwise().homogeneous()), HostFallback, "strict");
    CHECK_ERROR(VectorXd(g.col(0).homogeneous()), HostFallback, "strict");
    CHECK_ERROR(MatrixXd(g * g), HostFallback, "strict");
  });
  el::reset_stats();
  BOOST_CHECK(same(g.colwise().homogeneous(), h.colwise().homogeneous()));
  BOOST_CHECK(same(g.rowwise().homogeneous(), h.rowwise().homogeneous()) && moved(0, 1, 1));
}

TEST_CASE(eigens_decompositions_download_once) {
  const MatrixXd h{{4, 1}, {1, 3}};
  in_strict_context([&] {
    Gpu g = h;
    BOOST_CHECK(Eigen::LLT<MatrixXd>(g).matrixLLT() == h.llt().matrixLLT() && moved(1, 1));
    CHECK_ERROR(g.isOnes(), HostFallback, "strict");
    g *= 4;
    BOOST_CHECK(Eigen::LDLT<MatrixXd>(g).vectorD() == 4 * h.ldlt().vectorD() && moved(0, 1));
    BOOST_CHECK(Eigen::LLT<MatrixXd>(std::as_const(g)).matrixL()(0, 0) == 4 && moved(0, 0));
  });
}

TEST_CASE(bad_input_throws_and_changes_nothing) {
  const MatrixXd h = gaussian<double>(3, 4, 5);
  Gpu g = h;
  const VectorXd five = VectorXd::Ones(5);
  const Vector<Index> indices{{0, 3, -1}};
  el::reset_stats();
  CHECK_ERROR(g = g.cwiseMax(h.transpose()), ShapeError, "3 x 4", "4 x 3");
  CHECK_ERROR(g = (g.array() > 0).select(g, five), ShapeError, "3 x 4", "5 x 1");
  CHECK_ERROR(g.colwise() += five, ShapeError, "colwise", "3 x 1", "5 x 1");
  CHECK_ERROR(g *= five.asDiagonal(), ShapeError, "5 x 5", "3 x 4");
  CHECK_ERROR(g += g * g, ShapeError, "3 x 4");
  CHECK_ERROR(g.col(0).dot(five), ShapeError, "3 x 1", "5 x 1");
  CHECK_ERROR((g.block<2, 2>(2, 0).setZero()), ShapeError, "2 x 2", "(2, 0)");
  CHECK_ERROR(g(3, 0), ShapeError, "3 x 4", "(3, 0)");
  CHECK_ERROR(g.replicate(-1, 2), ShapeError, "-1 x 2");
  CHECK_ERROR(g.conservativeResize(-1, 2), ShapeError, "-1 x 2");
  CHECK_ERROR(g.topRows(0).maxCoeff(), ShapeError, "0 x 4", "maximum");
  CHECK_ERROR(el::argmin_rows(g.leftCols(0)), ShapeError, "3 x 0", "minimum");
  CHECK_ERROR(g.triangularView<Eigen::Lower>().solve(h), ShapeError, "square");
  CHECK_ERROR(el::scatter_add_rows(g, indices.head(2), 4), ShapeError, "3 x 4", "2 x 1");
  BOOST_CHECK(moved(0, 0));
  CHECK_ERROR(g = el::gather_rows(g, indices), ArgumentError, "index 1 is 3", "3 rows");
  CHECK_ERROR(g = el::scatter_add_rows(g, indices, 4), ArgumentError, "index 2 is -1");
  CHECK_ERROR(Gpu(3, 3).triangularView<Eigen::Upper>().solveInPlace(g), NumericalError, "pivot 0 is zero");
  const Gpu spoilt = MatrixXd{{1, 0, 0}, {quiet_nan<double>, 1, 0}, {0, 0, 1}};
  CHECK_ERROR(spoilt.triangularView<Eigen::Lower>().solveInPlace(g), NumericalError, "(1, 0)", "not finite");
  spoilt.triangularView<Eigen::Upper>().solveInPlace(g);
  BOOST_CHECK(same(g, h));
  BOOST_CHECK(g.topRows(0).sum() == 0 && same(g.topRows(0).colwise().sum(), MatrixXd::Zero(1, 4)));
}
