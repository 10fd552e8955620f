#include "cuda/runtime/card.hpp"

#include "cuda/runtime/stream.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

#ifdef EIGENLIFT_WGMMA
constexpr bool built_with_wgmma = true;
#else
constexpr bool built_with_wgmma = false;
#endif

struct Generation {
  int first;  ///< Architectures are numbered as in their names: 86 is sm_86.
  TensorCores tensor_cores;
  bool wide_sums;
};

constexpr Generation generations[] = {
    {0, TensorCores::none, false},   // To Turing, which has no asynchronous copies.
    {80, TensorCores::mma, false},   // Ampere and Ada.
    {90, TensorCores::wgmma, true},  // Hopper.
    {91, TensorCores::mma, true},    // No later card runs Hopper's instructions.
};

Generation generation_of(int architecture) {
  Generation found{};
  for (const Generation& generation : generations) found = generation.first <= architecture ? generation : found;
  return found;
}

}  // namespace

Card card_of(int device) {
  const DeviceScope scope(device);
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, device), "querying the GPU");
    return value;
  };
  const int sm = 10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
  const int built_for = compiled_architecture();
  const Generation best = generation_of(sm);
  // Data-center GPUs take twice as long over a double as over a float, and the others 32 times or more.
  const bool fast_doubles = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) <= 4;
  Card card{sm,          attribute(cudaDevAttrMultiProcessorCount), best.tensor_cores, best.wide_sums, fast_doubles,
            std::nullopt};

  if (best.tensor_cores == TensorCores::wgmma && !built_with_wgmma) card.tensor_cores = TensorCores::mma;
  if (generation_of(built_for).tensor_cores == TensorCores::none) card.tensor_cores = TensorCores::none;
  if (best.tensor_cores == TensorCores::none) {
    card.missing = message("without tensor cores, because it is sm_", sm, " and they need sm_", generations[1].first);
  } else if (card.tensor_cores != best.tensor_cores) {
    card.missing = message(
        "without ", card.tensor_cores == TensorCores::mma ? "its fastest tensor-core kernels" : "tensor cores",
        ", because the kernels were built for sm_", built_for, "; build with -DEIGENLIFT_CUDA_ARCHITECTURES=", sm);
  }
  return card;
}

}  // namespace eigenlift::detail::gpu
