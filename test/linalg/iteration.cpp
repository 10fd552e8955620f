// solve_cg, by its residual in long double.
#include "test/linalg/oracle.hpp"

using namespace test;

namespace {

using M = Matrix<double>;

template <class T>
Matrix<T> definite(Index n) {
  const Exact g = exact(gaussian<T>(n, n, 1));
  return rounded<T>(times(g, adjoint(g)) / static_cast<long double>(n) + Exact::Identity(n, n));
}

double worst_residual(const Exact& a, const Exact& x, const Exact& b) {
  const Exact r = b - times(a, x);
  long double worst = 0;
  for (Index j = 0; j < b.cols(); ++j)
    worst = std::max(worst, r.col(j).norm() == 0 ? 0 : r.col(j).norm() / b.col(j).norm());
  return static_cast<double>(worst);
}

}  // namespace

FIELD_TEST_CASE(each_column_reaches_the_tolerance) {
  const Matrix<T> a = definite<T>(60);
  Matrix<T> b = gaussian<T>(60, 4, 2);
  b.col(1) *= std::pow(std::numeric_limits<Real<T>>::max(), Real<T>(0.8));
  b.col(2) *= std::pow(std::numeric_limits<Real<T>>::min(), Real<T>(0.8));
  b.col(3).setZero();
  const auto [x, iterations, residual, converged] = el::solve_cg(a, b);
  const auto tolerance = static_cast<double>(std::sqrt(precision<T>.epsilon));
  BOOST_CHECK(converged && iterations > 3 && iterations < 60 && residual <= tolerance);
  BOOST_TEST(std::abs(residual / worst_residual(exact(a), exact(x), exact(b)) - 1) < 0.01);
  BOOST_CHECK_EQUAL(el::stats().host_fallbacks, 0U);
}

TEST_CASE(a_lazy_kernel_is_solved_without_being_stored) {
  const M points = gaussian<double>(400, 2, 1);
  const M b = gaussian<double>(400, 1, 2);
  const M a = (-M(el::cdist(points, points)).array()).exp().matrix() + M::Identity(400, 400);
  in_context({0, nullptr, 600'000}, [&] {
    std::vector<double> told;
    const auto kernel = (-el::lazy_cdist(points, points).array()).exp().matrix() + M::Identity(400, 400);
    const auto found = el::solve_cg(kernel, b, {1e-10, 0, [&](double fraction) { told.push_back(fraction); }});
    BOOST_CHECK(found.converged && worst_residual(exact(a), exact(found.x), exact(b)) < 1.01e-10);
    BOOST_CHECK(std::is_sorted(told.begin(), told.end()) && told.back() == 1);
    BOOST_CHECK_EQUAL(told.size(), static_cast<std::size_t>(found.iterations) + 1);
  });
}

TEST_CASE(no_convergence_is_reported_and_bad_matrices_throw) {
  const M a = definite<double>(300);
  const M b = gaussian<double>(300, 2, 2);
  const auto cut_short = el::solve_cg(a, b, {0, 3});
  BOOST_CHECK(!cut_short.converged && cut_short.iterations == 3);
  BOOST_TEST(std::abs(cut_short.residual / worst_residual(exact(a), exact(cut_short.x), exact(b)) - 1) < 1e-8);
  const auto beyond_reach = el::solve_cg(a, b, {1e-300, 100'000});
  BOOST_CHECK(!beyond_reach.converged && beyond_reach.iterations < 300 && beyond_reach.residual < 1e-14);
  BOOST_CHECK(el::solve_cg(M(0, 0), M(0, 2)).converged);
  const auto vanished = el::solve_cg(1e100 * a, 1e-300 * b);
  BOOST_CHECK(!vanished.converged && vanished.residual == 1);

  M bad = a;
  bad(7, 7) = quiet_nan<double>;
  CHECK_ERROR(el::solve_cg(bad, b), NumericalError, "not finite");
  CHECK_ERROR(el::solve_cg(a, bad.col(7)), NumericalError, "not finite");
  CHECK_ERROR(el::solve_cg(a - 2 * M::Identity(300, 300), b), NumericalError, "not positive definite");
  CHECK_ERROR(el::solve_cg(a, b, {0, 0, [](double /*fraction*/) { throw el::ArgumentError("enough"); }}), ArgumentError,
              "enough");
  el::reset_stats();
  CHECK_ERROR(el::solve_cg(b, b), ShapeError, "must be square");
  CHECK_ERROR(el::solve_cg(a, b.transpose()), ShapeError, "rows must match");
  CHECK_ERROR(el::solve_cg(a, b, {-1}), ArgumentError, "tolerance is -1");
  BOOST_CHECK(moved(0, 0));
}
