// Memory stays flat over a long run.
#include <malloc.h>
#ifdef EIGENLIFT_TEST_CUDA
#include <cuda_runtime_api.h>
#endif

#include <eigenlift/eigenlift.hpp>
#include <random>
#include <vector>

#include "test/support/suite.hpp"

using Eigen::Index;
using Gpu = el::GpuMatrix<float>;

namespace {

struct Footprint {
  std::size_t leased = 0;
  std::size_t heap = 0;  ///< The CPU back end's pool is part of this.
  std::size_t gpu = 0;
};

/// mallinfo2 counts as used the small chunks that glibc caches for a thread. A full cache is always the same size.
void fill_mallocs_cache() {
  constexpr std::size_t largest_cached = 1032;
  std::vector<std::vector<char>> chunks;
  for (std::size_t bytes = 8; bytes <= largest_cached; bytes += 16)
    chunks.insert(chunks.end(), 32, std::vector<char>(bytes));
}

Footprint footprint() {
  el::synchronize();
  el::reset_stats();
  fill_mallocs_cache();
  const auto heap = mallinfo2();
  Footprint now{el::stats().peak_bytes, heap.uordblks + heap.hblkhd};
#ifdef EIGENLIFT_TEST_CUDA
  if (el::backend() == el::Backend::cuda) {
    std::size_t available = 0;
    BOOST_REQUIRE(cudaMemGetInfo(&available, &now.gpu) == cudaSuccess);
    now.gpu -= available;
  }
#endif
  return now;
}

/// The sizes are the same in each round, since CUDA's libraries load a kernel when a size first needs it.
void make_ten_thousand_calls(const Eigen::MatrixXf& host, const Gpu& points, Gpu& kept) {
  std::mt19937 random(1);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random()) % most; };
  for (int call = 0; call < 10'000; ++call) {
    const Index d = up_to(points.cols());
    const auto x = points.block(0, 0, up_to(points.rows()), d);
    const auto y = points.block(0, 0, up_to(points.rows()), d);
    Gpu result;
    // The calls for which the host waits on a GPU are the rarer.
    switch (call % 50 < 46 ? call % 5 : call % 50) {
      case 0:
        result = el::cdist(x, y);
        break;
      case 1:
        result = el::lazy_cdist(x, y, el::Metric::cityblock()).rowwise().sum();
        break;
      case 2:
        result = x * y.transpose();
        break;
      case 3:
        result = host.block(0, 0, x.rows(), d);
        break;
      case 4:
        kept.block(0, 0, x.rows(), 1) = kept.block(0, d - 1, x.rows(), 1) * 0.5F + x.block(0, 0, x.rows(), 1);
        break;
      case 46:
        result = el::knn(x, y, 1).distances;
        break;
      case 47:
        result = el::solve_spd(Gpu::Identity(d, d), x.transpose());
        break;
      case 48:
        result.setConstant((x + x)(0, 0));
        break;
      default:
        CHECK_ERROR(el::knn(x, y, 0), ArgumentError, "k is 0");
    }
  }
}

}  // namespace

TEST_CASE(a_hundred_thousand_calls_leave_memory_flat) {
  const Eigen::MatrixXf host = Eigen::MatrixXf::Random(40, 8);
  const Gpu points = host;
  Gpu kept = host;
  make_ten_thousand_calls(host, points, kept);
  const Footprint warm = footprint();
  for (int round = 1; round < 10; ++round) make_ten_thousand_calls(host, points, kept);
  const Footprint last = footprint();

  // On the CPU, less than malloc's smallest chunk for each call of the rarest kind. A GPU's driver has queues to grow.
  const std::size_t slack = el::backend() == el::Backend::cpu ? 32 << 10 : 4 << 20;
  BOOST_TEST(last.leased == warm.leased);
  BOOST_TEST(last.heap <= warm.heap + slack);
  BOOST_TEST(last.gpu <= warm.gpu + slack);
}
