// Coefficients, iterators and `<<` mean what they do on Eigen's types, and cost no more transfers than they must.
#include <Eigen/Cholesky>
#include <algorithm>
#include <numeric>
#include <utility>

#include "test/host/sizes.hpp"
#include "test/syntax/both.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Gpu = el::GpuMatrix<double>;
using Complex = std::complex<double>;

static_assert(std::is_same_v<decltype(std::declval<Gpu&>()(0, 0)), double&>);
static_assert(std::is_same_v<decltype(std::declval<const Gpu&>()(0, 0)), const double&>);
static_assert(std::is_same_v<decltype(std::declval<Gpu&>().row(0).coeff(0)), const double&>);
static_assert(!std::is_assignable_v<decltype(std::declval<const el::GpuMatrix<Complex>&>().col(0)(1)), Complex>);
static_assert(!std::is_assignable_v<decltype((-std::declval<el::GpuVector<Complex>&>())[0]), Complex>);
static_assert(!std::is_assignable_v<decltype(*std::declval<const el::GpuMatrix<Complex>&>().col(0).begin()), Complex>);

namespace {

template <class T>
void check_accessors() {
  const auto text = [](Results& results, auto a, auto v) {
    a(1, 2) = T(1);
    a(3) = T(0);
    a.coeffRef(0, 1) = a.coeff(1, 2);
    a.col(0)(1) = T(1);
    a.diagonal()[2] = T(1);
    a.transpose()(1) = T(0);
    a.block(1, 1, 3, 2).coeffRef(1, 1) = T(1);
    a.array().row(3).z() = T(0);
    std::fill(a.row(0).begin() + 2, a.row(0).end(), T(1));
    v.x() = v.w();
    v.tail(3).y() = T(1);
    SHOW(a, v, std::as_const(a)(2, 1), std::as_const(a).adjoint()(2, 1), *(&a(0, 2) + 1), a.col(2).data()[3]);
    for (auto&& x : v) x = T(0);
    SHOW(v, a.row(1).innerStride(), a.outerStride(), a.transpose().rowStride(), a.diagonal().innerStride());
  };
  const Matrix<T> a = integers(4, 5).cast<T>();
  check_both_with_fallbacks(0, text, a, Vector<T>(a.col(1)));
}

}  // namespace

TEST_CASE(every_scalar_has_real_coefficients) {
  in_either_context([] {
    check_accessors<float>();
    check_accessors<Complex>();
    check_accessors<Index>();
    check_accessors<bool>();
  });
}

TEST_CASE(the_host_copy_has_eigens_layout) {
  const el::GpuVector<double> v{{4, 7, 8}};
  BOOST_TEST(std::vector<double>(&v[0], &v[0] + 3) == (std::vector<double>{4, 7, 8}));
  for (const Index n : {Index{3}, paged_side}) {
    const RowMatrix<double> h = integers(n, n + 1);
    el::GpuMatrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> g = h;
    BOOST_CHECK(std::equal(h.data(), h.data() + h.size(), &g(0, 0)) && g(1) == h(0, 1));
    g(0, 1) = 50;
    g *= 2;
    BOOST_CHECK(g.data()[1] == 100 && g.host().row(1) == 2 * h.row(1) && g.col(2).host() == 2 * h.col(2));
    Gpu by_columns = g;
    by_columns(1, 0) = 0;
    g.swap(by_columns);
    BOOST_CHECK(g.data()[1] == 100 && by_columns.data()[n] == 100 && g(1, 0) == 0);
  }
}

TEST_CASE(algorithms_and_references_take_it) {
  el::GpuVector<double> v{{3, -1, 2}};
  std::sort(v.begin(), v.end());
  BOOST_CHECK(same(2 * v, Eigen::Vector3d(-2, 4, 6)));
  Gpu g{{3, 1, 2}, {9, 8, 7}};
  for (auto row : g.rowwise()) std::sort(row.begin(), row.end());
  const auto negate = [](Eigen::Ref<MatrixXd> x) { x *= -1; };
  negate(g.host());
  BOOST_CHECK(same(-g, MatrixXd{{1, 2, 3}, {7, 8, 9}}));
  BOOST_TEST(std::accumulate(g.col(1).cbegin(), g.col(1).cend(), 0.0) == -10);
  el::GpuVector<double> empty;
  BOOST_CHECK(empty.begin() == empty.end() && empty.data() == nullptr);
}

TEST_CASE(lists_fill_as_eigens_do) {
  const auto text = [](Results& results, auto a, auto v) {
    a << 1, 2, 3, 4, 5, 6, 7, 8, a(0, 1) + a(2, 1);
    SHOW(a);
    a << Eigen::Matrix2d::Identity(), v.head(2), v.transpose();
    a.row(1).tail(2) << -1, -2;
    SHOW(a, (v << 2 * a.col(2).head(2), 5).finished().sum());
  };
  in_either_context([&] { check_both_with_fallbacks(0, text, integers(3, 3), VectorXd(integers(3, 1))); });
  Gpu g(2, 2);
  CHECK_ERROR((g << 1, 2, 3), ShapeError, "2 x 2", "too few");
  CHECK_ERROR((g << 1, 2, 3, 4, 5), ShapeError, "2 x 2", "too many");
  CHECK_ERROR((g << VectorXd::Ones(2), 1, 2), ShapeError, "different heights");
}

TEST_CASE(a_bad_index_throws) {
  Gpu g(2, 3);
  el::GpuVector<double> v(3);
  CHECK_ERROR(g(2, 0) = 1, ShapeError, "2 x 3", "(2, 0)");
  CHECK_ERROR(g.coeff(0, -1), ShapeError, "(0, -1)");
  CHECK_ERROR(g.coeffRef(6), ShapeError, "coefficient 6");
  CHECK_ERROR(g.row(1)[3], ShapeError, "1 x 3");
  CHECK_ERROR(g.topRows(1).coeffRef(1, 0), ShapeError, "1 x 3");
  CHECK_ERROR((g + g)(-1), ShapeError, "coefficient -1");
  CHECK_ERROR(v.w(), ShapeError, "3 x 1");
  CHECK_ERROR(Gpu()(0, 0), ShapeError, "0 x 0");
  CHECK_ERROR((g + g).data(), ArgumentError, "expression");
}

TEST_CASE(a_loop_costs_a_download_before_it_and_an_upload_after) {
  for (const Index n : {Index{5}, paged_side}) {
    el::reset_stats();
    Gpu g(n, n);
    for (Index k = 0; k < g.size(); ++k) g(k) = 1;
    BOOST_CHECK(moved(0, 0, 0));
    BOOST_TEST(g.sum() == n * n);
    BOOST_TEST((g + g).sum() == 2 * n * n);
    BOOST_CHECK(moved(1, 0, 0));

    Gpu h = g + g;
    for (Index k = 0; k < n; ++k) h(k, k) += h.col(k)(0);
    BOOST_CHECK(moved(0, 1, 1));
    BOOST_TEST(h.trace() == 4 * n);
    BOOST_CHECK(moved(1, 0, 0));
    h.setZero();
    el::reset_stats();
    h(1, 1) = 1;
    BOOST_CHECK(moved(0, 0, 0));
  }
}

TEST_CASE(const_access_costs_no_upload) {
  for (const Index n : {Index{5}, paged_side}) {
    Gpu g = Gpu::Ones(n, n);
    const Gpu copy = g;
    el::reset_stats();
    for (Index k = 1; k < 4; ++k) {
      BOOST_CHECK(g.coeff(0, 0) == k && std::as_const(g).row(0)(1) == k && std::as_const(g).data()[0] == k);
      g += copy;
      g.row(1) *= 1;
    }
    BOOST_TEST(g.sum() == 4 * n * n);
    BOOST_TEST(el::stats().uploads == 0U);
  }
}

TEST_CASE(a_strict_context_allows_what_needs_no_download) {
  in_strict_context([] {
    Gpu g(paged_side, paged_side);
    g(1, 2) = 3;
    g *= 2;
    CHECK_ERROR(g(1, 2), HostFallback, "coefficient access", "363 x 363");
    CHECK_ERROR(g.data(), HostFallback, "data()");
    CHECK_ERROR(g.col(0).isOnes(), HostFallback, "isOnes()", "363 x 1");
    CHECK_ERROR(MatrixXd(g.array().rint()), HostFallback, "rint()");
    CHECK_ERROR(g.ldlt().vectorD(), HostFallback, "vectorD()");
    BOOST_TEST(g.sum() == 6);
  });
}

TEST_CASE(scaling_each_row_by_a_coefficient_moves_only_the_rows) {
  for (const Index n : {pinned_side, paged_side}) {
    in_either_context([&] {
      MatrixXd h = integers(n, n);
      h.diagonal().setConstant(4);
      Gpu g = h;
      el::reset_stats();
      for (Index i = 0; i < n; ++i) g.row(i) /= g(i, i);
      const auto bytes = static_cast<std::size_t>(h.size()) * sizeof(double);
      BOOST_TEST(el::stats().bytes_downloaded <= 2 * bytes);
      BOOST_TEST(el::stats().bytes_uploaded <= bytes);
      BOOST_CHECK(same(g, h / 4));
    });
  }
}

TEST_CASE(writes_to_parts_stop_following_a_host_copy_that_nobody_reads) {
  Gpu g = Gpu::Ones(paged_side, paged_side);
  BOOST_TEST(g(0, 0) == 1);
  el::reset_stats();
  for (int k = 0; k < 100; ++k) g.leftCols(40).array() += 1;
  BOOST_TEST(el::stats().downloads < 12U);
  BOOST_TEST(g(0, 0) == 101);
}

CPU_TEST_CASE(the_cpu_back_end_makes_no_second_copy) {
  const Gpu ones = Gpu::Ones(paged_side, paged_side);
  Gpu g = 2 * ones;
  const double* const memory = &g(0, 0);
  BOOST_CHECK(needs_at_most(0, [&] {
    g += ones;
    g(0, 0) += 1;
    g = ones * g(0, 0);
  }));
  BOOST_TEST(*memory == 4);
}
