// A pointer that is kept across other operations is current, or its use stops the program.
#include <atomic>
#include <thread>
#include <utility>

#include "src/runtime/context.hpp"
#include "test/host/sizes.hpp"
#include "test/support/child.hpp"
#include "test/support/simulated.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Gpu = el::GpuMatrix<double>;

namespace {

constexpr Index large = paged_side;

bool has_own_memory() { return el::backend() != el::Backend::cpu; }

/// Whether an access ends a child process. Everything else happens in the parent, since a child cannot use a GPU.
bool stops(const std::function<void()>& access) { return signal_in_a_child(access) == SIGSEGV; }

void on_threads(int count, const std::function<void(int)>& body) {
  el::detail::ContextState* const context = el::detail::thread_scope().context;
  std::vector<std::thread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int k = 0; k < count; ++k) {
    threads.emplace_back([&, k] {
      el::detail::thread_scope().context = context;
      body(k);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

TEST_CASE(a_lasting_pointer_behaves_as_eigens) {
  for (const Index n : {Index{2}, pinned_side, large}) {
    in_either_context([&] {
      Gpu g = Gpu::Ones(n, n);
      double* const p = n == large ? g.data() : &g(0, 0);
      g *= 2;
      BOOST_TEST(p[1] == 2);
      p[1] = 5;
      const Gpu copy = g;
      const auto whole = g + g;
      const auto part = g.col(0).head(2) * 3;
      const auto by_eigen = g.array().floor();
      p[1] = 7;
      BOOST_CHECK(copy(1, 0) == 5 && whole.maxCoeff() == 10 && part.sum() == 21 && by_eigen.maxCoeff() == 5);
      BOOST_TEST(g.maxCoeff() == 7);
      g = el::transpose(g);
      BOOST_TEST(p[n] == 7);
      g = copy;
      g.row(1).array() += 1;
      BOOST_TEST(p[1] == 6);
      el::cdist_into(g, MatrixXd::Zero(n, 1), MatrixXd::Constant(n, 1, 3));
      BOOST_TEST(p[1] == 3);
      Gpu other = copy;
      g.swap(other);
      p[0] = -1;
      BOOST_CHECK(other.minCoeff() == -1 && g.minCoeff() == 2);
    });
  }
}

TEST_CASE(a_const_reference_follows_the_matrix) {
  Gpu a = Gpu::Ones(2, 2);
  const double& r = std::as_const(a)(0, 0);
  a *= 2;
  BOOST_TEST(r == 2);
  el::GpuMatrix<double, 1, 1> x(3.0);
  el::GpuMatrix<double, 1, 1> y(4.0);
  const double& of_x = x(0);
  std::swap(x, y);
  BOOST_TEST(of_x == 4);
}

TEST_CASE(release_host_ends_the_transfers) {
  Gpu g = Gpu::Ones(9, 9);
  g.data()[0] = 2;
  g.release_host();
  g *= 2;
  el::reset_stats();
  g *= 2;
  BOOST_CHECK(g.maxCoeff() == 8 && moved(0, 0));
}

TEST_CASE(a_stale_access_is_stopped) {
  Gpu g = Gpu::Ones(large, large);
  volatile double* const p = &g(0, 0);
  const auto read = [&] { static_cast<void>(p[9]); };
  const auto write = [&] { p[9] = 0; };
  g(5, 5) = g.coeff(1, 1) + g.to_host()(2, 2) + Gpu(g)(3, 3);
  BOOST_CHECK(!stops(write));
  {
    const auto earlier = 2 * g;
    BOOST_CHECK(!stops(read) && stops(write));
  }
  BOOST_CHECK(!stops(write));

  BOOST_TEST(g.maxCoeff() == 3);
  BOOST_CHECK(!stops(read) && stops(write) == has_own_memory());
  g *= 2;
  BOOST_CHECK(has_own_memory() ? stops(read) && stops(write) : p[9] == 2);
  BOOST_TEST(g.coeff(0, 0) == 2);
  BOOST_CHECK(p[9] == 2 && stops(write) == has_own_memory());
  BOOST_TEST(&g(0, 0) == p);
  write();
  BOOST_TEST(g.minCoeff() == 0);
}

TEST_CASE(a_host_view_of_the_destination_may_be_its_source) {
  for (const Index n : {Index{20}, large}) {
    in_either_context([&] {
      const MatrixXd h = integers(n, n);
      Gpu g = h;
      g = Eigen::Map<MatrixXd>(&g(0, 0), n, n).transpose();
      BOOST_CHECK(same(g, h.transpose()));
      g.host() = g.transpose();
      BOOST_CHECK(same(g, h));
      const MatrixXd distances = el::cdist(h, h, el::Metric::cityblock());
      el::cdist_into(g.host(), g, g, el::Metric::cityblock());
      BOOST_CHECK(same(g, distances));
    });
  }
}

SIMULATED_TEST_CASE(a_failed_transfer_leaves_the_values) {
  const auto fails = [](const std::function<void()>& call) {
    transfers_left = 0;
    const bool threw = throws<el::DeviceError>(call, {"transfer"});
    transfers_left = endless;
    return threw;
  };
  for (const Index n : {Index{20}, large}) {
    MatrixXd h = integers(n, n);
    Gpu g = h;
    BOOST_CHECK(fails([&] { g(0, 0) = 1; }) && same(g, h));
    BOOST_TEST(g.coeff(1, 1) == h(1, 1));
    BOOST_CHECK(fails([&] { g.row(0) *= 2; }) && same(g, h) && g.sum() == h.sum());
    g(0, 0) = h(0, 0) = 50;
    BOOST_CHECK(fails([&] { g.sum(); }) && same(g, h));
    BOOST_CHECK(fails([&] { g *= 2; }) && same(g, h));
    g *= 2;
    BOOST_CHECK(n != large || fails([&] { g(0, 0) = 1; }));
    BOOST_CHECK(g(0, 0) == 100 && same(g, 2 * h));
    Gpu other = Gpu::Ones(n, n);
    g.data();
    BOOST_CHECK(fails([&] { g = std::move(other); }) && same(g, 2 * h));
    BOOST_TEST(other.sum() == n * n);  // NOLINT(bugprone-use-after-move): the move has failed.
  }
}

TEST_CASE(threads_read_through_a_reference_that_is_not_const) {
  for (const Index n : {Index{20}, large}) {
    in_either_context([&] {
      const MatrixXd h = integers(n, n);
      Gpu g = h;
      std::atomic<int> faults = 0;
      on_threads(6, [&](int thread) {
        for (Index k = 0; k < 12; ++k) {
          const bool right = (thread + k) % 4 == 0   ? (g + g).sum() == 2 * h.sum()
                             : (thread + k) % 4 == 1 ? same(g.row(k) * 2, h.row(k) * 2)
                             : (thread + k) % 4 == 2 ? same(Gpu(g), h)
                                                     : g(k, 3) == h(k, 3);
          faults += right ? 0 : 1;
        }
      });
      BOOST_TEST(faults.load() == 0);
    });
  }
}

TEST_CASE(threads_write_distinct_coefficients_and_rows) {
  constexpr int threads = 6;
  for (const Index n : {Index{30}, large}) {
    for (const int by_coefficients : {0, 1, 3, threads}) {
      in_either_context([&] {
        const MatrixXd h = integers(n, n);
        Gpu g = h;
        const Gpu before = g;
        on_threads(threads, [&](int thread) {
          for (Index i = thread; i < n; i += threads) {
            if (thread < by_coefficients) {
              for (Index j = 0; j < n; ++j) g(i, j) *= 3;
            } else {
              g.row(i) = 2 * g.row(i);
              g.row(i) += before.row(i);
            }
          }
        });
        BOOST_CHECK(same(g, 3 * h) && g.sum() == 3 * h.sum() && same(before, h));
      });
    }
  }
}

TEST_CASE(a_large_part_is_not_protected_while_another_is_written) {
  in_either_context([] {
    const MatrixXd h = integers(large, 3 * large);
    Gpu g = h;
    for (int turn = 0; turn < 10; ++turn) {
      g(0, 0) += 0;
      std::thread other([&, context = el::detail::thread_scope().context] {
        el::detail::thread_scope().context = context;
        g.leftCols(large) *= -1;
      });
      g.rightCols(large) = -g.rightCols(large);
      other.join();
    }
    BOOST_CHECK(same(g, h));
  });
}

TEST_CASE(the_host_may_write_beside_an_expression_of_the_devices_values) {
  in_automatic_context([] {
    const MatrixXd h = integers(730, 730);
    Gpu g = h;
    g(0, 0) += 0;
    for (int turn = 0; turn < 20; ++turn) g = -g;
    const auto kept = 2 * g.rightCols(1);
    for (Index j = 0; j < 300; ++j) g.col(j) *= -1;
    BOOST_CHECK(same(kept, 2 * h.rightCols(1)) && same(g.leftCols(300), -h.leftCols(300)));
  });
}

TEST_CASE(threads_that_write_rows_do_not_copy_the_matrix) {
  Gpu g = Gpu::Ones(large, large);
  el::reset_stats();
  const std::size_t bytes = el::stats().peak_bytes;
  on_threads(6, [&](int thread) {
    for (Index i = thread; i < large; i += 6) g.row(i) = 2 * g.row(i);
  });
  BOOST_TEST(el::stats().peak_bytes < bytes + bytes / 10);
  BOOST_TEST(g.sum() == 2 * large * large);
}
