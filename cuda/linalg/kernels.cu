// The small kernels that cuBLAS and cuSOLVER leave to their callers.
#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "src/dense/probe_kernels.hpp"

namespace eigenlift::detail::gpu {

std::unique_ptr<ProbeBackend> make_probes(Stream& stream) {
  return std::make_unique<PortableProbes<ComplexLauncher>>(ComplexLauncher(stream), 2 * warp_size);
}

void list_members(Stream& stream, const View& batch, void** addresses) {
  auto* const first = static_cast<char*>(batch.data);
  const Index bytes_apart = batch.batch_stride * size_of(batch.type);
  Launcher(stream).for_each({batch.count, 1},
                            [=] __device__(Index k, Index, Index) { addresses[k] = first + k * bytes_apart; });
}

void unpack_eigenvectors(Stream& stream, const View& values, const View& packed, const View& vectors) {
  const auto kernel = [=] __device__(auto from, Index i, Index j, Index /*member*/) {
    using Complex = thrust::complex<ScalarIn<decltype(from)>>;
    const auto imaginary = Strided<Complex>(values)(j, 0).imag();
    Strided<Complex>{vectors}(i, j) = imaginary > 0   ? Complex(from(i, j), from(i, j + 1))
                                      : imaginary < 0 ? Complex(from(i, j - 1), -from(i, j))
                                                      : Complex(from(i, j));
  };
  run_kernel<Over::reals>(Launcher(stream), extent_of(vectors), kernel, packed);
}

}  // namespace eigenlift::detail::gpu
