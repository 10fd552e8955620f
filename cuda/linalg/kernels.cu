// The small kernels that cuBLAS and cuSOLVER leave to their callers.
#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "src/dense/probe_kernels.hpp"

namespace eigenlift::detail::gpu {
namespace {

struct ListKernel {
  char* first;
  Index bytes_apart;
  void** addresses;

  __device__ void operator()(Index member, Index /*col*/, Index /*batch*/) const {
    addresses[member] = first + member * bytes_apart;
  }
};

template <class Real>
struct UnpackKernel {
  using Complex = thrust::complex<Real>;
  Strided<const Complex> values;
  Strided<const Real> packed;
  Strided<Complex> vectors;

  __device__ void operator()(Index i, Index j, Index /*member*/) const {
    const Real imaginary = values(j, 0).imag();
    vectors(i, j) = imaginary > 0   ? Complex(packed(i, j), packed(i, j + 1))
                    : imaginary < 0 ? Complex(packed(i, j - 1), -packed(i, j))
                                    : Complex(packed(i, j));
  }
};

}  // namespace

std::unique_ptr<ProbeBackend> make_probes(Stream& stream) {
  return std::make_unique<PortableProbes<ComplexLauncher>>(ComplexLauncher(stream), 2 * warp_size);
}

void list_members(Stream& stream, const View& batch, void** addresses) {
  ComplexLauncher(stream).for_each({batch.count, 1}, ListKernel{static_cast<char*>(batch.data),
                                                                batch.batch_stride * size_of(batch.type), addresses});
}

void unpack_eigenvectors(Stream& stream, const View& values, const View& packed, const View& vectors) {
  with_real(packed.type, [&](auto tag) {
    using Real = typename decltype(tag)::type;
    using Complex = thrust::complex<Real>;
    ComplexLauncher(stream).for_each(
        extent_of(vectors),
        UnpackKernel<Real>{Strided<const Complex>(values), Strided<const Real>(packed), Strided<Complex>(vectors)});
  });
}

}  // namespace eigenlift::detail::gpu
