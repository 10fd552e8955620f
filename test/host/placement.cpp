// Where an automatic context runs its work, as the counters show it.
#include <Eigen/Cholesky>

#include "test/host/sizes.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Gpu = el::GpuMatrix<double>;
using GpuVector = el::GpuVector<double>;

namespace {

constexpr Index large = 1500;

bool stayed_on_the_host() { return el::stats().waits == 0 && moved(0, 0, 0); }

}  // namespace

TEST_CASE(small_work_stays_on_the_host) {
  const auto body = [] {
    const MatrixXd h = integers(12, 12);
    Gpu a = h;
    a(0, 0) += 0;
    const Gpu definite = a * a.transpose() + Gpu::Identity(12, 12);
    const GpuVector x = definite.llt().solve(a.col(0));
    BOOST_CHECK(VectorXd(definite * x).isApprox(h.col(0)));
    BOOST_TEST((a.col(1) - a.col(2)).squaredNorm() == (h.col(1) - h.col(2)).squaredNorm());
    BOOST_TEST(el::eigh(definite).values.sum() == definite.trace(), boost::test_tools::tolerance(1e-12));
    BOOST_TEST(el::cdist(a, h, el::Metric::cityblock())(1, 2) == (h.row(1) - h.row(2)).lpNorm<1>());
    BOOST_TEST(el::lazy_cdist(a, a, el::Metric::chebyshev()).maxCoeff() == 18);
    BOOST_CHECK(a.row(1).prod() == h.row(1).prod() && (a * a).lpNorm<1>() == (h * h).lpNorm<1>());
    BOOST_CHECK(stayed_on_the_host());
  };
  in_automatic_context(body, true);
}

TEST_CASE(an_explicit_context_keeps_small_work_on_its_back_end) {
  const GpuVector v = Eigen::Vector3d(1, 2, 3);
  BOOST_TEST(v.sum() + v.dot(v) == 20);
  BOOST_TEST(el::stats().waits == 2U);
  const GpuVector w = v + v;
  BOOST_TEST(el::stats().waits == 2U);
  BOOST_CHECK(same(w, 2 * Eigen::Vector3d(1, 2, 3)) && el::stats().waits == 3 && moved(1, 1));
}

TEST_CASE(large_work_goes_to_the_device_and_stays) {
  in_automatic_context([] {
    const MatrixXd h = integers(large, large);
    Gpu a = h;
    Gpu b(large, large);
    for (int k = 0; k < 3; ++k) b += 2 * a;
    BOOST_CHECK(el::stats().waits == 0 && moved(1, 0));
    BOOST_TEST(b.sum() == 6 * h.sum());
    BOOST_CHECK(el::stats().waits == 1 && moved(0, 0));
  });
}

TEST_CASE(data_moves_once_staying_has_cost_as_much) {
  in_automatic_context([] {
    const MatrixXd h = integers(3, 200'000);
    const Gpu x = h;
    BOOST_TEST(x.col(7).squaredNorm() == h.col(7).squaredNorm());
    BOOST_TEST(el::stats().bytes_downloaded < 100U);
    for (Index i = 0; i < 1000; ++i)
      BOOST_REQUIRE((x.col(i) - x.col(0)).squaredNorm() == (h.col(i) - h.col(0)).squaredNorm());
    BOOST_TEST(el::stats().waits < 40U);
    el::reset_stats();
    BOOST_TEST((x.array().exp() > 0).count() == h.size());  // The device still has it.
    BOOST_CHECK(moved(0, 0));
  });
}

TEST_CASE(small_writes_follow_a_matrix_that_the_device_keeps_reading) {
  in_automatic_context([] {
    Gpu a = integers(large, large);
    double total = a.sum() + a.coeff(0, 0) * 0;
    el::reset_stats();
    for (Index k = 0; k < 20; ++k) {
      a.col(k).head(2).array() += 1;
      BOOST_TEST(a.sum() == (total += 2));
    }
    BOOST_TEST(el::stats().bytes_uploaded < 1000U);
  });
}

TEST_CASE(a_matrix_that_the_host_keeps_touching_is_seldom_uploaded) {
  in_automatic_context([] {
    const MatrixXd h = integers(large, large);
    Gpu a = h;
    const GpuVector v = h.col(0);
    const VectorXd expected = h * h.col(0);
    el::reset_stats();
    for (Index k = 0; k < 40; ++k) BOOST_REQUIRE(a(k, k) == h(k, k) && same(a * v, expected));
    BOOST_TEST(el::stats().bytes_uploaded < 6 * h.size() * sizeof(double));
  });
}

TEST_CASE(exact_distances_keep_their_bits_at_any_size) {
  const Matrix<float> x = gaussian<float>(3, 50, 1);
  const el::Metric direct = el::Metric::euclidean().direct();
  const Matrix<float> expected = el::cdist(x, x, direct);
  in_automatic_context([&] {
    BOOST_CHECK(same(el::cdist(x, x, direct), expected) && el::stats().uploads > 0);
    el::reset_stats();
    BOOST_CHECK(same(el::lazy_cdist(x, x, direct), expected) && el::stats().uploads > 0);
    el::reset_stats();
    BOOST_CHECK(same(el::knn(x.row(0), x, 3).distances.rightCols(1), expected.row(0).rowwise().maxCoeff()));
    BOOST_TEST(el::stats().uploads > 0U);
  });
}

TEST_CASE(both_sides_obey_the_limit) {
  in_context({0, nullptr, 1 << 20, false, true}, [] {
    CHECK_ERROR(Gpu(400, 400), OutOfMemory, "1048576");
    CHECK_ERROR(Gpu(integers(400, 400)), OutOfMemory, "1048576");
    BOOST_TEST(Gpu(integers(300, 300)).sum() == integers(300, 300).sum());
    BOOST_TEST(el::stats().peak_bytes <= 1U << 20);
  });
}

FIELD_TEST_CASE(a_triangle_times_a_vector_reads_only_the_triangle) {
  using Eigen::Lower;
  using Eigen::Upper;
  for (const Index n : {2, 31, 33, 100, 700}) {
    const Matrix<T> h = gaussian<T>(n, n, 1);
    const Vector<T> x = gaussian<T>(n, 1, 2);
    const Matrix<T> lower = h.template triangularView<Lower>();
    Matrix<T> framed = Matrix<T>::Constant(n + 2, n + 1, T(quiet_nan<double>));
    framed.block(1, 1, n, n).template triangularView<Lower>() = h;
    const el::GpuMatrix<T> whole = framed;
    const auto g = whole.block(1, 1, n, n);
    const el::GpuMatrix<T> rows = x.transpose().replicate(2, 1);
    const auto v = rows.row(1).transpose();
    Matrix<T> hermitian = lower + lower.adjoint();
    hermitian.diagonal() = h.diagonal().real().template cast<T>();
    const Vector<T> strict = lower * x - h.diagonal().cwiseProduct(x);
    const auto close = [](const Matrix<T>& seen, const Matrix<T>& expected) { return seen.isApprox(expected); };
    BOOST_CHECK(close(g.template triangularView<Lower>() * v, lower * x));
    BOOST_CHECK(close(g.template triangularView<Eigen::StrictlyLower>() * v, strict));
    BOOST_CHECK(close(g.template triangularView<Eigen::UnitLower>() * x, strict + x));
    BOOST_CHECK(close(g.adjoint().template triangularView<Upper>() * v.conjugate(), lower.adjoint() * x.conjugate()));
    BOOST_CHECK(close(v.adjoint() * g.template triangularView<Lower>(), x.adjoint() * lower));
    BOOST_CHECK(close(g.template selfadjointView<Lower>() * v, hermitian * x));
    BOOST_CHECK(close(g.adjoint().template selfadjointView<Upper>() * v, hermitian * x));
    BOOST_CHECK(close(v.transpose() * g.template selfadjointView<Lower>(), x.transpose() * hermitian));
    const el::GpuMatrix<T> upper = g.adjoint();
    BOOST_CHECK(close(upper.template selfadjointView<Upper>() * v, hermitian * x));
    BOOST_CHECK(close(upper.template triangularView<Upper>() * v, lower.adjoint() * x));
  }
}
