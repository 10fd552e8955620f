// A forked child has lost OpenMP's threads and CUDA, and any lock that another thread held.
#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <thread>

#include "test/faults/calls.hpp"
#include "test/support/child.hpp"
#include "test/support/matrices.hpp"

using namespace test;
using Eigen::MatrixXf;

namespace {

/// While it lives, this thread's large jobs are shared, on any machine.
struct TwoThreads {
  int before = omp_get_max_threads();
  TwoThreads() { omp_set_num_threads(2); }
  ~TwoThreads() { omp_set_num_threads(before); }
};

}  // namespace

CPU_TEST_CASE(a_child_and_its_child_compute_on_threads) {
  const TwoThreads threads;
  const MatrixXf x = gaussian<float>(600, 40, 1);
  const MatrixXf distances = el::cdist(x, x);
  const MatrixXf product = el::matmul(distances, x);
  const std::vector<Call> calls = calls_of_every_family();
  const auto computes = [&] {
    return same(el::cdist(x, x), distances) && same(el::matmul(distances, x), product) &&
           std::all_of(calls.begin(), calls.end(), [](const Call& call) { return call.make() == Outcome::right; });
  };
  BOOST_CHECK(holds_in_a_child([&] { return computes() && holds_in_a_child(computes) && computes(); }));
  BOOST_CHECK(computes());
}

CPU_TEST_CASE(a_child_inherits_no_lock) {
  el::Context context(el::Backend::cpu);
  const el::ScopedContext scope(context);
  std::atomic<bool> done = false;
  std::thread other([&] {
    const el::ScopedContext shared(context);
    while (!done) el::release_memory();
  });
  const MatrixXf x = MatrixXf::Identity(3, 3);
  for (int k = 0; k < 100; ++k) BOOST_CHECK(holds_in_a_child([&] { return el::asum(x) == 3; }));
  done = true;
  other.join();
}

CPU_TEST_CASE(spectra_keep_their_bits_beside_threads_and_forks) {
  // LAPACK takes the first on one thread, and the second on more.
  const std::array<MatrixXf, 2> inputs{gaussian<float>(60, 60, 1), gaussian<float>(600, 600, 2)};
  const auto vectors = [&](std::size_t k) {
    const TwoThreads threads;
    el::Context context(el::Backend::cpu);
    const el::ScopedContext scope(context);
    return MatrixXf(el::eigh(inputs[k]).vectors);
  };
  const std::array expected{vectors(0), vectors(1)};
  const auto repeats = [&](std::size_t k) { return same(vectors(k), expected[k]); };
  std::atomic<bool> done = false;
  std::atomic<int> wrong = 0;
  std::vector<std::thread> others;
  others.reserve(4);
  for (std::size_t k = 0; k < 4; ++k) {
    others.emplace_back([&, k] {
      while (!done) wrong += repeats(k % 2) ? 0 : 1;
    });
  }
  for (int k = 0; k < 5; ++k) BOOST_CHECK(holds_in_a_child([&] { return repeats(0) && repeats(1); }));
  done = true;
  for (std::thread& other : others) other.join();
  BOOST_CHECK_EQUAL(wrong, 0);
}

GPU_TEST_CASE(a_child_of_a_process_with_cuda_has_the_cpu) {
  const MatrixXf x = MatrixXf::Identity(3, 3);
  std::optional<el::GpuMatrix<float>> inherited = x;
  // A new thread has the default context.
  const auto by_default = [&] {
    std::string description;
    std::thread([&] { description = el::asum(x) == 3 ? el::describe_backend() : ""; }).join();
    return description;
  };
  by_default();
  BOOST_CHECK(holds_in_a_child([&] {
    unsetenv("EIGENLIFT_BACKEND");
    return !el::gpu_available() && mentions(by_default(), {"CPU"});
  }));
  BOOST_CHECK(holds_in_a_child([&] {
    const bool refused = throws<el::DeviceError>([&] { el::cdist(x, x); }, {"forked"}) &&
                         throws<el::DeviceError>([&] { inherited->to_host(); }, {"forked"}) &&
                         throws<el::DeviceError>([] { el::Context{el::Backend::cuda}; }, {"forked"});
    inherited.reset();
    el::release_memory();
    return refused;
  }));
  BOOST_CHECK(same(*inherited, x));
}
