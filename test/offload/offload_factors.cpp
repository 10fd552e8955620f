// Offloaded LLT, PartialPivLU and HouseholderQR: LAPACK's residuals, through Eigen's own members.
#include "test/offload/offloaded.hpp"
#include "test/offload/unhooked.hpp"

using namespace test;

namespace {

constexpr Index sizes[] = {1, 2, 5, 50};

template <class T, class Solver>
void check_solution(const Solver& solver, const Exact& a) {
  const Own<T> b = rounded<T>(times(a, exact(gaussian<T>(a.cols(), 3, 7))));
  const Exact x = exact(Own<T>(solver.solve(b)));
  BOOST_CHECK_LE(scaled_error<T>(times(a, x), exact(b), norm(a) * norm(x)), solver_limit);
}

/// Eigen's own arithmetic fails near the ends of the range, and with it the members.
bool is_ordinary(const Sample& sample) { return norm(sample.matrix) > 1e-10 && norm(sample.matrix) < 1e10; }

}  // namespace

FIELD_TEST_CASE(llt_reads_and_writes_one_triangle) {
  constexpr int up_lo = std::is_same_v<Real<T>, float> ? Eigen::Upper : Eigen::Lower;
  Eigen::LLT<Own<T>, up_lo> llt;
  for (const Index n : sizes) {
    for (const Sample& sample : definite_samples(n, precision<T>)) {
      if (!is_ordinary(sample)) continue;
      BOOST_TEST_INFO_SCOPE(sample.kind << ", n = " << n);
      Matrix<T> a = rounded<T>(sample.matrix);
      const Exact whole = exact(a);
      constexpr int unread = up_lo == Eigen::Lower ? Eigen::StrictlyUpper : Eigen::StrictlyLower;
      a.template triangularView<unread>().setConstant(quiet_nan<T>);
      always([&] { llt.compute(*Stored<T>(a, n % 2 == 0)); });
      BOOST_CHECK(moved(1, 1));
      BOOST_REQUIRE(llt.info() == Eigen::Success);
      const Exact l = exact(Matrix<T>(llt.matrixL()));
      BOOST_CHECK_LE(scaled_error<T>(times(l, adjoint(l)), whole, norm(whole)), solver_limit);
      BOOST_CHECK_EQUAL(llt.matrixLLT().array().isNaN().count(), n * (n - 1) / 2);
      check_solution<T>(llt, whole);
      const Real<T> ours = llt.rcond();
      if (ours > 1e-3) BOOST_TEST(std::abs(ours / llt.compute(*Stored<T>(a, false)).rcond() - 1) < 0.01);
    }
  }
}

FIELD_TEST_CASE(lu_solves_inverts_and_gives_the_determinant) {
  for (const Index n : sizes) {
    for (const Sample& sample : full_rank_samples(n, n, precision<T>)) {
      if (!is_ordinary(sample)) continue;
      BOOST_TEST_INFO_SCOPE(sample.kind << ", n = " << n);
      Own<T> a = rounded<T>(sample.matrix);
      const auto lu = always([&] { return Eigen::PartialPivLU<Own<T>>(a); });
      BOOST_CHECK(moved(1, 1));
      BOOST_CHECK_LE(scaled_error<T>(exact(lu.reconstructedMatrix()), exact(a), norm(exact(a))), solver_limit);
      check_solution<T>(lu, exact(a));
    }
  }
  for (const unsigned seed : {1, 2, 3, 4}) {
    const Own<T> a = gaussian<T>(20, 20, seed);
    const Eigen::PartialPivLU<Own<T>> own(a);
    BOOST_TEST(std::abs(always([&] { return a.lu(); }).rcond() / own.rcond() - 1) < 0.01);
    BOOST_CHECK_LE(std::abs(always([&] { return a.determinant(); }) / own.determinant() - T(1)), 1e-3);
    BOOST_CHECK(moved(1, 1));
    const Exact inverse = exact(always([&] { return Own<T>(a.inverse()); }));
    BOOST_CHECK_EQUAL(el::stats().downloads, 3U);
    BOOST_CHECK_LE(scaled_error<T>(times(exact(a), inverse), Exact::Identity(20, 20), norm(exact(a)) * norm(inverse)),
                   solver_limit);
  }
}

FIELD_TEST_CASE(qr_takes_every_shape_and_rank) {
  for (const auto& [m, n] : {std::pair<Index, Index>{1, 1}, {5, 2}, {3, 10}, {50, 50}, {70, 33}}) {
    for (const Sample& sample : all_samples(m, n, precision<T>)) {
      BOOST_TEST_INFO_SCOPE(sample.kind << ", " << m << " x " << n);
      Other<T> around = Other<T>::Constant(m + 1, n + 1, quiet_nan<T>);
      const auto a = around.bottomRightCorner(m, n) = rounded<T>(sample.matrix);
      const auto qr = always([&] { return Eigen::HouseholderQR<Own<T>>(a); });
      BOOST_CHECK(moved(1, 2));
      const Exact q = exact(Own<T>(qr.householderQ()));
      const Exact r = exact(Matrix<T>(qr.matrixQR().template triangularView<Eigen::Upper>()));
      BOOST_CHECK_LE(orthogonality(q, precision<T>), solver_limit);
      BOOST_CHECK_LE(scaled_error<T>(times(q, r), exact(a), norm(exact(a))), solver_limit);
    }
  }
}

TEST_CASE(factorizations_work_in_place_and_take_expressions) {
  using M = Matrix<double>;
  const M g = gaussian<double>(40, 40, 1);
  const M a = g * g.transpose() + M::Identity(40, 40);
  const auto check = [&](const auto& in_place) {
    M around = M::Zero(42, 41);
    Eigen::Ref<M> inside = around.block(1, 1, 40, 40) = a;
    const auto solver = always([&] { return in_place(inside); });
    BOOST_CHECK_EQUAL(el::stats().uploads, 1U);
    BOOST_CHECK(inside != a && around.col(0).isZero(0) && around.row(0).isZero(0) && around.row(41).isZero(0));
    check_solution<double>(solver, exact(a));
  };
  check([](Eigen::Ref<M>& x) { return Eigen::LLT<Eigen::Ref<M>>(x); });
  check([](Eigen::Ref<M>& x) { return Eigen::PartialPivLU<Eigen::Ref<M>>(x); });
  check([](Eigen::Ref<M>& x) { return Eigen::HouseholderQR<Eigen::Ref<M>>(x); });

  Eigen::LLT<M> llt = always([&] { return Eigen::LLT<M>(a.selfadjointView<Eigen::Upper>()); });
  BOOST_CHECK(moved(1, 1));
  check_solution<double>(llt.rankUpdate(g.col(0)), exact(a + g.col(0) * g.col(0).transpose()));
  check_solution<double>(always([&] { return (a + g).lu(); }), exact(a + g));
  BOOST_CHECK(moved(1, 1));
}

TEST_CASE(bad_matrices_get_eigens_own_factors) {
  using M = Matrix<double>;
  // Below this size Eigen's code calls nothing that is offloaded, so its bits are the same.
  constexpr Index n = 16;
  M with_nan = M::Identity(n, n);
  with_nan(7, 2) = quiet_nan<double>;
  for (const M& a : {with_nan, M(M::Ones(n, n)), M(M::Zero(n, n))}) {
    const auto llt = always([&] { return a.llt(); });
    BOOST_CHECK(llt.info() == a.llt().info() && same(llt.matrixLLT(), a.llt().matrixLLT()));
    BOOST_CHECK(same(always([&] { return a.lu(); }).matrixLU(), a.lu().matrixLU()));
  }
  BOOST_CHECK(same(always([&] { return with_nan.householderQr(); }).matrixQR(), with_nan.householderQr().matrixQR()));
  BOOST_CHECK(always([] { return M(gaussian<double>(90, 90, 1)).llt(); }).info() == Eigen::NumericalIssue);
}

TEST_CASE(solvers_pass_between_files_with_and_without_hooks) {
  using M = Matrix<double>;
  const M a = gaussian<double>(40, 40, 1);
  const M b = gaussian<double>(40, 2, 2);
  Eigen::PartialPivLU<M> lu;
  always([&] { lu.compute(a.topRows(40)); });
  BOOST_CHECK(moved(1, 1));
  BOOST_CHECK((a * solve_unhooked(lu, b)).isApprox(b, 1e-10));
  always([&] { compute_unhooked(lu, 2 * a); });
  check_solution<double>(lu, exact(2 * a));
  BOOST_CHECK_EQUAL(unhooked_size(), sizeof(lu));
}
