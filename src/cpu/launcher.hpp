// Runs the simple kernels (see src/runtime/kernels.hpp) on host threads.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <vector>

#include "src/runtime/device.hpp"
#include "src/runtime/parallel.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu {

class Launcher {
 public:
  template <class Real>
  using Complex = std::complex<Real>;

  template <class Kernel>
  void for_each(Extent extent, const Kernel& kernel) const {
    for_each_run(extent, [&](Index begin, Index end, Index j, Index k, int /*worker*/) {
      for (Index i = begin; i < end; ++i) kernel(i, j, k);
    });
  }

  template <class Kernel>
  std::uint64_t largest(Extent extent, const Kernel& kernel) const {
    count_wait();
    std::vector<std::uint64_t> keys(static_cast<std::size_t>(omp_get_max_threads()));
    for_each_run(extent, [&](Index begin, Index end, Index j, Index k, int worker) {
      std::uint64_t most = 0;
      for (Index i = begin; i < end; ++i) most = std::max(most, kernel(i, j, k));
      std::uint64_t& key = keys[static_cast<std::size_t>(worker)];
      if (most > key) key = most;
    });
    return *std::max_element(keys.begin(), keys.end());
  }

 private:
  /// Cuts the columns into runs of some ten microseconds.
  template <class Body>
  static void for_each_run(Extent extent, const Body& body) {
    const Index length = 1 + static_cast<Index>(10'000 / extent.nanoseconds);
    const Index runs = divide_up(extent.rows, length);
    const int threads = threads_for(extent.nanoseconds * static_cast<double>(extent.rows * extent.cols * extent.count));
    parallel_for(runs * extent.cols * extent.count, threads, [&](Index task, int worker) {
      const Index begin = task % runs * length;
      const Index column = task / runs;
      body(begin, std::min(begin + length, extent.rows), column % extent.cols, column / extent.cols, worker);
    });
  }
};

}  // namespace eigenlift::detail::cpu
