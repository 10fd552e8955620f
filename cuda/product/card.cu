#include "cuda/product/card.cuh"
#include "cuda/product/probe.hpp"

namespace eigenlift::detail::gpu {
namespace {

#ifdef EIGENLIFT_HOPPER
constexpr bool has_hopper_code = true;
#else
constexpr bool has_hopper_code = false;
#endif

/// Compiled for the same architectures as the tile kernels.
__global__ void witness() {}

}  // namespace

Card card_of(const Stream& stream) {
  const DeviceScope scope(stream.device());
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, stream.device()), "querying the GPU");
    return value;
  };
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, witness), "querying the GPU");
  const int major = attribute(cudaDevAttrComputeCapabilityMajor);
  // Of the cards with mma.sync, only sm_80, sm_90 and sm_100 have fast doubles.
  const bool fast_doubles = attribute(cudaDevAttrComputeCapabilityMinor) == 0 && major <= 10;
  return {compiled.ptxVersion >= 80, has_hopper_code && major == 9 && (probe == nullptr || !probe->warp_tiles),
          fast_doubles, major >= 9, probe != nullptr && probe->one_multiprocessor ? 1 : stream.multiprocessors()};
}

}  // namespace eigenlift::detail::gpu
