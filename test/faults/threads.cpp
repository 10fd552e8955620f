// Many threads make every call at once, on the same const inputs; and the library keeps its own threads.
#include <omp.h>

#include <array>
#include <atomic>
#include <chrono>
#include <eigenlift/eigenlift.hpp>
#include <future>
#include <thread>
#include <utility>

#include "src/runtime/parallel.hpp"
#include "test/faults/calls.hpp"
#include "test/support/suite.hpp"

using namespace test;

namespace {

constexpr int crowd = 16;

/// Boost.Test's checks are for one thread only, so each thread keeps the names of its calls that went wrong.
class Crowd {
 public:
  /// Waits for the others, and then makes all calls. Threads start in groups of four from different calls, so that they
  /// meet both in the same code and in different code.
  void take_part(int member, el::Context& context) {
    const el::ScopedContext scope(context);
    for (++arrived_; arrived_ < crowd;) std::this_thread::yield();
    std::string& faults = faults_[member];
    for (std::size_t k = 0; k < calls_.size(); ++k) {
      const Call& call = calls_[(k + member % 4 * calls_.size() / 4) % calls_.size()];
      try {
        if (call.make() != Outcome::right) faults += call.name + "; ";
      } catch (const std::exception& error) {
        faults += call.name + ": " + error.what() + "; ";
      }
    }
  }

  void run_on_threads(const std::function<el::Context(int)>& context_of) {
    std::array<std::thread, crowd> threads;
    for (int member = 0; member < crowd; ++member)
      threads[member] =
          std::thread([this, member, context = context_of(member)]() mutable { take_part(member, context); });
    for (std::thread& thread : threads) thread.join();
  }

  void check() const {
    BOOST_TEST(arrived_.load() == crowd);
    for (const std::string& faults : faults_) BOOST_TEST(faults == "");
    // The inputs are now wherever the last thread left them, perhaps in a context that is gone.
    for (const Call& call : calls_) BOOST_CHECK_MESSAGE(call.make() == Outcome::right, call.name);
  }

 private:
  const std::vector<Call> calls_ = calls_of_every_family();
  std::array<std::string, crowd> faults_;
  std::atomic<int> arrived_ = 0;
};

}  // namespace

TEST_CASE(sixteen_threads_share_a_context) {
  const el::Context shared(el::backend());
  Crowd threads;
  threads.run_on_threads([&](int) { return shared; });
  threads.check();
}

TEST_CASE(sixteen_threads_have_a_context_each) {
  Crowd threads;
  // Some are on the CPU, so that beside a GPU the inputs also move between back ends.
  threads.run_on_threads([](int member) { return el::Context(member % 8 == 7 ? el::Backend::cpu : el::backend()); });
  threads.check();
}

TEST_CASE(calls_come_from_the_users_openmp_region) {
  el::Context shared(el::backend());
  Crowd threads;
#pragma omp parallel num_threads(crowd)
  if (omp_get_num_threads() == crowd) threads.take_part(omp_get_thread_num(), shared);
  threads.check();
}

// Kernels that write to host memory hold up the stores of others, which exposes a launch that does not wait for those.
GPU_TEST_CASE(searches_keep_their_answers_beside_downloads) {
  const el::GpuMatrix<float> tall = el::GpuMatrix<float>::Ones(8192, 512);
  std::future<int> wrong_answers = std::async(std::launch::async, [] {
    el::Context own(el::Backend::cuda);
    const el::ScopedContext scope(own);
    constexpr int queries = 7;
    constexpr int k = 4096;  // So that the answer spans several blocks of any sort.
    const el::GpuMatrix<float> points = Eigen::MatrixXf::Random(65'536, 8).eval();
    const auto search = [&](int i) { return el::knn(points.row(i % queries), points, k).distances.to_host(); };
    std::array<Eigen::MatrixXf, queries> first;
    for (int i = 0; i < queries; ++i) first[i] = search(i);
    int wrong = 0;
    for (int i = 0; i < 400; ++i) wrong += search(i) == first[i % queries] ? 0 : 1;
    return wrong;
  });
  Eigen::MatrixXf host;
  while (wrong_answers.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) host = tall.topRows(4096);
  BOOST_TEST(wrong_answers.get() == 0);
}

TEST_CASE(jobs_of_mixed_sizes_keep_their_threads) {
  std::atomic<int> threads_met = 0;
  std::atomic<int> tasks_done = 0;
  std::thread([&] {
    omp_set_num_threads(8);
    for (const int workers : {8, 2, 8, 3, 8, 2, 8}) {
      el::detail::parallel_for(16, workers, [&](std::ptrdiff_t /*task*/, int worker) {
        thread_local bool met = false;
        threads_met += std::exchange(met, true) ? 0 : 1;
        tasks_done += worker < workers ? 1 : 0;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));  // Leaves tasks for the other workers.
      });
    }
  }).join();
  BOOST_TEST(tasks_done.load() == 7 * 16);
  BOOST_TEST(threads_met.load() <= 8);
}
