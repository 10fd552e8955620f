#include "test/support/card.hpp"

#include <stdexcept>

#ifdef EIGENLIFT_TEST_CUDA
#include <cuda_runtime_api.h>

#include <string>

namespace test {
namespace {

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int attribute(cudaDeviceAttr name) {
  int value = 0;
  require(cudaDeviceGetAttribute(&value, name, 0));
  return value;
}

}  // namespace

int compute_capability() {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
}

bool has_fast_doubles() {
  cudaDeviceProp properties{};
  require(cudaGetDeviceProperties(&properties, 0));
  // Hopper's export models are cut down, each in its own way.
  const std::string name = properties.name;
  const auto named = [&](const char* model) { return name.find(model) != std::string::npos; };
  if (named("H800") || (named("H20") && !named("H200")))
    return attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) == 2;
  const int capability = compute_capability();
  return capability == 60 || capability == 70 || capability == 80 || capability == 90 || capability == 100;
}

bool can_compile() { return CUDART_VERSION >= 12080; }

std::shared_ptr<void> hold_all_but(std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  require(cudaMemGetInfo(&free, &total));
  void* memory = nullptr;
  if (free > bytes) require(cudaMalloc(&memory, free - bytes));
  return {memory, cudaFree};
}

}  // namespace test

#else

namespace test {

constexpr const char* not_built = "the tests were built without CUDA";

int compute_capability() { throw std::logic_error(not_built); }
bool has_fast_doubles() { throw std::logic_error(not_built); }
bool can_compile() { throw std::logic_error(not_built); }
std::shared_ptr<void> hold_all_but(std::size_t /*bytes*/) { throw std::logic_error(not_built); }

}  // namespace test

#endif
