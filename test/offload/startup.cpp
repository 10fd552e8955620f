// When offload starts CUDA. The linker counts the calls of the runtime's first function.
#include <Eigen/Core>
#include <iostream>

static int starts = 0;

extern "C" int __wrap_cudaGetDeviceCount(int* /*count*/) {  // NOLINT(bugprone-reserved-identifier): the linker's name.
  constexpr int no_device = 100;
  ++starts;
  return no_device;
}

int main() {
  const Eigen::MatrixXd a = Eigen::MatrixXd::Ones(500, 500);
  int products = 0;
  for (; starts == 0 && products < 1000; ++products) {
    if ((a * a).sum() != 500 * 500 * 500) return 1;
  }
  std::cout << "started by product " << products << '\n';
  return products > 10 && products < 1000 ? 0 : 1;
}
