#include "cuda/product/card.cuh"
#include "cuda/product/card.hpp"
#include "cuda/product/probe.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

#ifdef EIGENLIFT_HOPPER
constexpr bool has_hopper_code = true;
#else
constexpr bool has_hopper_code = false;
#endif

/// Compiled for the same architectures as the tile kernels.
__global__ void witness() {}

/// Architectures are numbered as in their names: 86 is sm_86.
constexpr int first_with_mma = 80;
constexpr int hopper = 90;

/// Data-centre GPUs take twice as long over a double as over a float, and the others 32 times or more.
constexpr int most_slowdown_of_fast_doubles = 4;

struct Architectures {
  int card;
  int kernels;  ///< What the code that runs on it was compiled for.
};

Architectures architectures_of(int device) {
  const DeviceScope scope(device);
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, device), "querying the GPU");
    return value;
  };
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, witness), "querying the GPU");
  return {10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor),
          compiled.ptxVersion};
}

}  // namespace

Card card_of(const Stream& stream) {
  const Architectures sm = architectures_of(stream.device());
  return {sm.kernels >= first_with_mma,
          has_hopper_code && sm.card == hopper && (probe == nullptr || !probe->warp_tiles),
          stream.double_slowdown() <= most_slowdown_of_fast_doubles, sm.card >= hopper,
          probe != nullptr && probe->one_multiprocessor ? 1 : stream.multiprocessors()};
}

std::optional<std::string> missing_fast_path(int device) {
  const Architectures sm = architectures_of(device);
  if (sm.card < first_with_mma)
    return message("without tensor cores, because it is sm_", sm.card, " and they need sm_", first_with_mma);
  const bool has_mma = sm.kernels >= first_with_mma;
  if (has_mma && (sm.card != hopper || has_hopper_code)) return std::nullopt;
  return message("without ", has_mma ? "its fastest tensor-core kernels" : "tensor cores",
                 ", because the kernels were built for sm_", sm.kernels,
                 "; build with -DEIGENLIFT_CUDA_ARCHITECTURES=", sm.card);
}

}  // namespace eigenlift::detail::gpu
