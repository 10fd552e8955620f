// When offload takes work, and what happens if it then cannot do it.
#include <future>

#include "test/offload/offloaded.hpp"
#include "test/support/simulated.hpp"

using namespace test;

namespace {

using M = Matrix<double>;
using el::detail::offload::Job;

/// For an Eigen with AVX-512 on one thread.
bool is_taken(Job job, Index rows, Index cols, Index depth) {
  return el::detail::offload::choose({job, el::detail::ScalarType::float64, rows, cols, depth, true}, {64, 1, true}) !=
         nullptr;
}

/// Work of every kind whose result is also its input. It is well conditioned.
M update_in_place(M a) {
  const M b = a;
  a.noalias() += b * b.transpose();
  a.selfadjointView<Eigen::Lower>().rankUpdate(b);
  a.diagonal().array() += 100;
  const Eigen::LLT<Eigen::Ref<M>> llt(a);
  M x = b;
  llt.matrixL().solveInPlace(x);
  x += a;
  const Eigen::PartialPivLU<Eigen::Ref<M>> lu(x);
  return x;
}

}  // namespace

TEST_CASE(small_and_fixed_sizes_stay_in_eigen) {
  const M a = gaussian<double>(40, 40, 1);
  {
    const InMode mode(Mode::automatic);
    update_in_place(a);
    BOOST_CHECK(moved(0, 0));
  }
  const Eigen::Matrix<double, 10, 10> fixed = a.topLeftCorner(10, 10);
  const Eigen::Matrix<double, Eigen::Dynamic, 10> narrow = a.leftCols(10);
  const auto text = [&] { return (narrow * fixed).sum() + fixed.determinant() + (a * a.col(0)).sum(); };
  BOOST_CHECK_EQUAL(always(text), text());
  BOOST_CHECK(moved(0, 0));
}

SIMULATED_TEST_CASE(a_gpu_gets_the_work_that_outweighs_its_transfers) {
  const InMode mode(Mode::automatic);
  BOOST_CHECK(is_taken(Job::product, 1024, 1024, 1024));
  BOOST_CHECK(is_taken(Job::cholesky, 2048, 2048, 2048));
  BOOST_CHECK(is_taken(Job::eigh, 512, 512, 512));
  BOOST_CHECK(!is_taken(Job::product, 128, 128, 128));
  BOOST_CHECK(!is_taken(Job::product, 1'000'000, 4, 4));
  BOOST_CHECK(!is_taken(Job::product, 4, 4, 1'000'000));
  BOOST_CHECK(!is_taken(Job::product, 4096, 4096, 2));
  BOOST_CHECK(!is_taken(Job::triangular_solve, 4096, 2, 4096));
  BOOST_CHECK(!is_taken(Job::qr, 1'000'000, 3, 3));
  BOOST_CHECK(!is_taken(Job::eigh, 40, 40, 40));
  const InMode off(Mode::off);
  BOOST_CHECK(!is_taken(Job::product, 1024, 1024, 1024));
}

CPU_TEST_CASE(the_cpu_back_end_gets_only_what_it_does_faster) {
  const InMode mode(Mode::automatic);
  const el::detail::offload::Request product{Job::product, el::detail::ScalarType::float64, 500, 500, 500, false};
  BOOST_CHECK(el::detail::offload::choose(product, {64, 1024, true}) == nullptr);
  BOOST_CHECK(is_taken(Job::jacobi_svd, 200, 200, 200));
  // An automatic context multiplies in the user's own memory. This file is not optimized, so Eigen is slow here.
  in_context({0, nullptr, 0, false, true}, [&] {
    BOOST_CHECK(el::detail::offload::choose(product, {16, 1, false}) != nullptr);
    const Own<std::complex<float>> a = gaussian<std::complex<float>>(150, 120, 1);
    Other<std::complex<float>> c;
    c.noalias() = a.conjugate() * a.transpose();
    const Exact expected = times(exact(a).conjugate(), exact(a).transpose());
    BOOST_CHECK_LE(scaled_error<float>(exact(c), expected, norm(expected)), product_limit);
    BOOST_CHECK(M(M::Ones(150, 120).eval() * M::Ones(120, 130).eval()) == M::Constant(150, 130, 120));
  });
}

TEST_CASE(a_full_device_leaves_the_work_to_eigen) {
  const M a = gaussian<double>(40, 40, 1);
  const M expected = update_in_place(a);
  for (std::size_t limit = 1; limit < 80'000; limit += 6'000) {
    in_context({0, nullptr, limit, true},
               [&] { BOOST_CHECK(always([&] { return update_in_place(a); }).isApprox(expected)); });
  }
}

SIMULATED_TEST_CASE(a_lost_device_leaves_no_partly_written_result) {
  const M a = gaussian<double>(40, 40, 1);
  const M expected = update_in_place(a);
  for (int working = 0; working < 40; ++working) {
    transfers_left = working;
    BOOST_CHECK(always([&] { return update_in_place(a); }).isApprox(expected));
  }
  BOOST_CHECK_GT(transfers_left, 0);  // So each transfer was once the first to fail.
  transfers_left = endless;
}

TEST_CASE(many_threads_offload_at_once) {
  el::Context shared(el::backend(), {0, nullptr, 0, false, false, &paths()});
  const auto input = [](unsigned seed) { return gaussian<double>(40 + seed, 40 + seed, seed); };
  std::vector<std::future<M>> results;
  always([&] {
    for (unsigned seed = 0; seed < 8; ++seed) {
      results.push_back(std::async(std::launch::async, [&, seed] {
        const el::ScopedContext scope(shared);
        return update_in_place(input(seed));
      }));
    }
    for (const auto& result : results) result.wait();
  });
  for (unsigned seed = 0; seed < 8; ++seed) BOOST_CHECK(results[seed].get().isApprox(update_in_place(input(seed))));
  const el::ScopedContext scope(shared);
  BOOST_CHECK_EQUAL(el::stats().downloads, 8U * 5);
}

TEST_CASE(a_product_may_be_the_argument_of_a_call) {
  const M a = gaussian<double>(40, 40, 1);
  BOOST_CHECK(always([&] { return M(el::GpuMatrix<double>(a * a) * a); }).isApprox(a * a * a));
}
