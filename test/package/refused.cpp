// Programs that must not compile, each with a message that says why. With no macro defined it compiles.
#include <eigenlift/eigenlift.hpp>

namespace el = eigenlift;

template <class Derived>
void copy_into(Eigen::MatrixBase<Derived>& out, const Eigen::MatrixXf& from) {
  out = from;
}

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
#elif defined(CONST_REF)
  Eigen::Ref<el::GpuMatrix<float> > ref = device;
#elif defined(WRITTEN_BASE)
  el::GpuMatrix<float> out;
  copy_into(out, host);
#elif defined(NAMED_BLOCK)
  Eigen::Block<const el::GpuMatrix<float> > block = device.block(0, 0, 1, 1);
#elif defined(LOST_WRITE)
  el::GpuMatrix<float> own = device;
  for (auto&& x : own.reshaped()) x *= 2;
#elif defined(OTHER_SCALAR)
  el::GpuMatrix<char> letters;
#endif
}
