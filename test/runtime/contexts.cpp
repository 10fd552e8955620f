#include <cstdlib>
#include <thread>
#include <vector>

#include "test/tensor/hostile.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::MatrixXf;

TEST_CASE(counters_count_matrices_and_bytes) {
  const MatrixXf x = gaussian<float>(1000, 3000, 1);  // Several staging buffers' worth.
  const MatrixXf back = el::GpuMatrix<float>(x);
  BOOST_CHECK(same(back, x));
  const el::Stats stats = el::stats();
  BOOST_TEST(stats.bytes_uploaded == 12'000'000U);
  BOOST_TEST(stats.bytes_downloaded == 12'000'000U);
  BOOST_TEST(stats.peak_bytes == 12'000'000U);
  BOOST_CHECK(moved(1, 1));
  BOOST_TEST(el::stats().peak_bytes == 0U);
}

TEST_CASE(scopes_nest_and_count_apart) {
  const el::Backend outer = el::backend();
  el::Context cpu(el::Backend::cpu);
  {
    const el::ScopedContext scope(cpu);
    BOOST_CHECK(el::backend() == el::Backend::cpu);
    BOOST_CHECK(mentions(el::describe_backend(), {"CPU", "because"}));
    const el::GpuMatrix<float> g = gaussian<float>(2, 2, 1);
    BOOST_CHECK(moved(1, 0));
  }
  BOOST_CHECK(el::backend() == outer);
  BOOST_CHECK(moved(0, 0));
}

CPU_TEST_CASE(the_description_names_the_kernels) {
  const char* expected = "portable";
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) expected = "avx2";
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) expected = "avx512";
#endif
  const char* const chosen = std::getenv("EIGENLIFT_CPU_KERNELS");
  BOOST_CHECK(mentions(el::describe_backend(), {chosen != nullptr && *chosen != 0 ? chosen : expected}));
}

GPU_TEST_CASE(a_card_has_the_fast_paths_of_its_kind) {
  const MatrixXf x = MatrixXf::Identity(9, 9);
  for (const Tier tier : {Tier::split_half, Tier::full_double, Tier::direct})
    BOOST_TEST(outcome_of({true, false, tier}, [&] { el::cdist(x, x); }).has_value() == card_has(tier));
  const std::string description = el::describe_backend();
  BOOST_CHECK_MESSAGE((description.find("without") == std::string::npos) == card_has(Tier::split_half), description);
}

TEST_CASE(a_missing_gpu_is_named) {
  el::ContextOptions options;
  options.device = 4096;
  CHECK_ERROR(el::Context(el::Backend::cuda, options), DeviceError, "CUDA");
}

TEST_CASE(the_memory_limit_refuses_and_recovers) {
  el::ContextOptions options;
  options.memory_limit = 1 << 20;
  in_context(options, [] {
    CHECK_ERROR(el::GpuMatrix<float>(513, 512), OutOfMemory, "1050624", "1048576");
    // The whole limit is usable, again and again, whatever the pool has kept.
    for (const Index rows : {512, 100, 300, 512}) BOOST_TEST(el::GpuMatrix<float>(rows, 512).rows() == rows);
    BOOST_TEST(el::stats().peak_bytes == 1U << 20);
  });
}

TEST_CASE(a_full_device_still_downloads_in_either_order) {
  el::ContextOptions options;
  options.memory_limit = std::size_t{700} * 900 * sizeof(double);
  in_context(options, [] {
    const RowMatrix<double> x = gaussian<double>(700, 900, 2);
    const el::GpuMatrix<double> g = x;
    BOOST_CHECK(RowMatrix<double>(g) == x);
  });
}

TEST_CASE(a_strict_context_forbids_fallbacks) {
  el::ContextOptions options;
  options.strict = true;
  in_context(options, [] {
    const el::GpuMatrix<double> g = MatrixXd::Identity(3, 3);
    CHECK_ERROR(g(1, 1), HostFallback, "strict");
    BOOST_CHECK(same(g + g, 2 * MatrixXd::Identity(3, 3)));
    BOOST_TEST(g.to_host()(1, 1) == 1);
  });
}

TEST_CASE(matrices_outlive_and_change_contexts) {
  const MatrixXd x = gaussian<double>(40, 30, 3);
  for (const el::Backend other : {el::Backend::cpu, el::backend()}) {
    el::GpuMatrix<double> g;
    {
      el::Context context(other);
      const el::ScopedContext scope(context);
      g = x;
    }
    BOOST_CHECK(same(g, x));
    BOOST_CHECK(same(g + g, 2 * x));
    el::reset_stats();
    g.col(0).setZero();  // It has been moved, and is not moved again.
    BOOST_CHECK(moved(0, 0));
    el::Context context(other);
    const el::ScopedContext scope(context);
    BOOST_CHECK(same(el::transpose(g.rightCols(29)), x.rightCols(29).transpose()));
  }
}

TEST_CASE(threads_share_a_context_and_a_matrix) {
  const MatrixXf x = gaussian<float>(150, 20, 4);
  el::Context context(el::backend());
  const el::GpuMatrix<float> g = x;
  const MatrixXf distances = el::cdist(g, x);
  const MatrixXf gram = g.transpose() * g;
  std::vector<int> faults(4);
  std::vector<std::thread> threads;
  threads.reserve(faults.size());
  for (int& count : faults) {
    threads.emplace_back([&] {
      const el::ScopedContext scope(context);
      for (int k = 0; k < 20; ++k)
        count += !same(el::cdist(g, x), distances) || !same(g.transpose() * g, gram) || g(k, 3) != x(k, 3) ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  BOOST_TEST(faults == std::vector<int>(4));
  const el::ScopedContext scope(context);
  BOOST_TEST(el::stats().host_fallbacks == 1U);
}

TEST_CASE(released_memory_leaves_matrices_alone) {
  const el::GpuMatrix<float> kept = MatrixXf::Ones(50, 50);
  el::cdist(kept, kept);
  el::release_memory();
  el::synchronize();
  BOOST_CHECK(same(el::cdist(kept, kept), MatrixXf::Zero(50, 50)));
}
