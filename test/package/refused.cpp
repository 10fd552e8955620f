// Programs that must not compile, each with a message that says why. With no macro defined it compiles.
#include <eigenlift/eigenlift.hpp>

namespace el = eigenlift;

void use(const Eigen::MatrixXf& host, const el::GpuMatrix<float>& device) {
  el::cdist(host, device);
#if defined(MIXED_SCALARS)
  el::cdist(host.cast<double>(), device);
#elif defined(INTEGER_POINTS)
  el::pdist(host.cast<int>());
#elif defined(INTEGER_SOLVE)
  el::inverse(host.cast<int>());
#elif defined(CONST_VIEW)
  device.row(0) = host;
#endif
}
