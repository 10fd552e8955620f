// Searches and streamed results, in the memory that others have left.
#include <omp.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "src/runtime/budget.hpp"
#include "src/runtime/free_memory.hpp"
#include "test/support/card.hpp"
#include "test/support/child.hpp"
#include "test/support/failing.hpp"
#include "test/support/matrices.hpp"

using namespace test;
using Eigen::MatrixXf;
using Eigen::VectorXf;
using el::Metric;
using el::detail::Shortage;

namespace {

constexpr std::size_t mebibyte = 1 << 20;

/// Calls on 256 MiB of points, with their answers from when memory was plentiful.
class LargeCalls {
 public:
  LargeCalls() {
    for (Index i = 0; i < points_.rows(); ++i) points_(i, i % 256) += static_cast<float>(i % 1009);
    const el::Neighbors<float> found = el::knn(queries_, points_, 5);
    indices_ = found.indices;
    nearest_ = found.distances;
    cross_ = el::cdist(points_, queries_, Metric::euclidean().direct());
    pairs_ = el::pdist(few_, Metric::cityblock().direct());
  }

  bool are_right() {
    const el::Neighbors<float> found = el::knn(queries_, points_, 5);
    el::cdist_into(cross_out_, points_, queries_);
    el::pdist_into(pairs_out_, few_, Metric::cityblock());
    return same(found.indices, indices_) && same(found.distances, nearest_) && cross_out_ == cross_ &&
           pairs_out_ == pairs_;
  }

 private:
  MatrixXf points_ = gaussian<float>(1 << 10, 256, 1).replicate(256, 1);
  MatrixXf queries_ = gaussian<float>(4, 256, 2);
  Eigen::Map<const RowMatrix<float>> few_{points_.data(), 512, 1 << 16};

  Matrix<Index> indices_;
  MatrixXf nearest_;
  MatrixXf cross_;
  VectorXf pairs_;
  MatrixXf cross_out_ = MatrixXf::Zero(points_.rows(), 4);
  VectorXf pairs_out_ = VectorXf::Zero(512 * 511 / 2);
};

/// Stands for the kernel's files, with 8 GiB available on the machine.
class MockSystem {
 public:
  MockSystem(const char* groups, const char* mounts) {
    write("proc/meminfo", "MemTotal:  16777216 kB\nMemFree:  1024 kB\nMemAvailable:  8388608 kB\n");
    write("proc/self/cgroup", groups);
    write("proc/self/mountinfo", mounts);
  }
  MockSystem(const MockSystem&) = delete;
  MockSystem& operator=(const MockSystem&) = delete;
  ~MockSystem() { std::filesystem::remove_all(root_); }

  void write(const char* file, const char* text) const {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text;
  }
  std::size_t free() const { return el::detail::free_host_memory(root_); }

 private:
  std::filesystem::path root_ = std::filesystem::temp_directory_path() / ("eigenlift-" + std::to_string(getpid()));
};

}  // namespace

#if defined(__SANITIZE_ADDRESS__)
#define EIGENLIFT_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define EIGENLIFT_ADDRESS_SANITIZER
#endif
#endif

// AddressSanitizer keeps freed memory mapped, and ends the process when it can map no more.
#ifndef EIGENLIFT_ADDRESS_SANITIZER
CPU_TEST_CASE(points_stream_under_a_resource_limit) {
  LargeCalls calls;
  el::release_memory();
  for (const int resource : {RLIMIT_DATA, RLIMIT_AS}) {
    for (const int threads : {1, 64}) {  // The stacks of so many do not fit either.
      BOOST_CHECK(holds_in_a_child([&] {
        const auto limit_to = [&](rlim_t bytes) {
          const rlimit limit{bytes, bytes};
          return setrlimit(resource, &limit) == 0;
        };
        constexpr rlim_t ample = rlim_t{1} << 40;
        omp_set_num_threads(threads);
        return limit_to(ample) && limit_to(ample - el::detail::left_by_rlimits() + 128 * mebibyte) &&
               throws<Shortage>([] { el::GpuVector<float>(Index{64} << 20); }, {"free"}) && calls.are_right();
      }));
    }
  }
}
#endif

GPU_TEST_CASE(points_stream_through_a_card_that_others_fill) {
  LargeCalls calls;
  BOOST_CHECK(calls.are_right());  // Loads the kernels, and pins the buffers of transfers.
  el::release_memory();
  const auto held = hold_all_but(128 * mebibyte);
  BOOST_CHECK(throws<Shortage>([] { el::GpuVector<float>(Index{64} << 20); }, {"free"}));
  BOOST_CHECK(calls.are_right());
}

CPU_TEST_CASE(every_cgroup_above_the_process_bounds_it) {
  const MockSystem system("0::/jobs/ours\n", "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  system.write("sys/fs/cgroup/jobs/ours/memory.max", "max\n");
  BOOST_TEST(system.free() == 8192 * mebibyte);
  system.write("sys/fs/cgroup/jobs/memory.max", "9000\n");
  system.write("sys/fs/cgroup/jobs/memory.current", "7000\n");
  system.write("sys/fs/cgroup/jobs/memory.stat", "anon 6000\nfile 1000\ninactive_file 300\nactive_file 40\n");
  BOOST_TEST(system.free() == 2340U);
  system.write("sys/fs/cgroup/jobs/ours/memory.max", "500\n");
  system.write("sys/fs/cgroup/jobs/ours/memory.current", "501\n");
  BOOST_TEST(system.free() == 0U);
}

CPU_TEST_CASE(a_container_sees_part_of_a_version_1_hierarchy) {
  const MockSystem system("5:cpu,cpuacct:/other\n4:memory:/box/ours\n0::/\n",
                          "31 25 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                          "32 25 0:28 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
  system.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  BOOST_TEST(system.free() == 8192 * mebibyte);
  system.write("sys/fs/cgroup/memory/ours/memory.limit_in_bytes", "9000\n");
  system.write("sys/fs/cgroup/memory/ours/memory.usage_in_bytes", "7000\n");
  system.write("sys/fs/cgroup/memory/ours/memory.stat", "inactive_file 1\ntotal_inactive_file 300\n");
  BOOST_TEST(system.free() == 2300U);
}

TEST_CASE(budgets_shrink_until_a_job_fits) {
  el::detail::Device& device = el::detail::current_device();
  std::vector<Index> budgets;
  const auto fit_within = [&](std::size_t bytes) {
    budgets.clear();
    el::detail::within_free_memory(device, 0, [&](const el::detail::Budget& budget) {
      if (budgets.emplace_back(budget.left()) > static_cast<Index>(bytes)) throw Shortage("too much");
    });
  };
  fit_within(10 * mebibyte);
  BOOST_CHECK(budgets.size() > 1 && std::is_sorted(budgets.rbegin(), budgets.rend()));
  BOOST_TEST(budgets.front() == static_cast<Index>(device.pool.available()));
  CHECK_ERROR(fit_within(0), OutOfMemory, "too much");
}

TEST_CASE(a_streamed_result_survives_any_one_failure) {
  const MatrixXf x = gaussian<float>(1500, 3, 3);
  const MatrixXf expected = el::cdist(x, x, Metric::cosine().direct());
  for (int doomed = 0; doomed == 0 || FailingAllocation::struck(); ++doomed) {
    MatrixXf out = MatrixXf::Constant(1500, 1500, -1);
    std::vector<double> seen;
    const FailingAllocation failure(doomed);
    el::cdist_into(out, x, x, Metric::cosine(), [&](double done) { seen.push_back(done); });
    BOOST_CHECK(out == expected && seen.back() == 1);
    BOOST_CHECK(std::adjacent_find(seen.begin(), seen.end(), std::greater_equal()) == seen.end());
  }
}

TEST_CASE(a_shortage_in_the_users_progress_cancels_the_call) {
  const MatrixXf x = gaussian<float>(10, 3, 4);
  MatrixXf out(10, 10);
  BOOST_CHECK_THROW(el::cdist_into(out, x, x, Metric::cosine(), [](double /*done*/) { throw std::bad_alloc(); }),
                    std::bad_alloc);
}
