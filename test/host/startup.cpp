// When the default context starts CUDA. The linker counts the calls of the runtime's first function.
#include <eigenlift/eigenlift.hpp>
#include <iostream>

namespace el = eigenlift;

static int starts = 0;

extern "C" int __wrap_cudaGetDeviceCount(int* /*count*/) {  // NOLINT(bugprone-reserved-identifier): the linker's name.
  constexpr int no_device = 100;
  ++starts;
  return no_device;
}

int main() try {
  el::GpuMatrix<double> a = Eigen::MatrixXd::Identity(40, 40);
  el::GpuMatrix<double> filled(2000, 2000);
  for (Eigen::Index k = 0; k < filled.size(); ++k) filled(k) = 1;
  double sum = 0;
  for (int step = 0; step < 1000; ++step) sum += el::solve(a, a * filled.col(step).head(40)).sum();
  el::synchronize();
  el::release_memory();
  std::cout << "sum " << sum << ", waits " << el::stats().waits << ", starts " << starts;
  sum = (filled.leftCols(500) * filled.topRows(500)).mean();
  std::cout << "; mean " << sum << ", starts " << starts << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
