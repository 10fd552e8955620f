// What the gdb printer is shown.
#include <eigenlift/eigenlift.hpp>

void stop() {}

int main() try {
  eigenlift::GpuMatrix<float> matrix{{1, 2}, {3, 4}};
  const Eigen::Ref<eigenlift::GpuVector<float>> column = matrix.col(1);
  const auto expression = (2 * column).transpose();
  stop();
  return expression.size() == 2 ? 0 : 1;
} catch (const eigenlift::Error&) {
  return 1;
}
