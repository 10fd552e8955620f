// A GPU for which this build has no code. The linker puts these functions in place of the CUDA runtime's, and they
// answer as it does then: the GPU is there, and only a launch fails.
#include <cuda_runtime_api.h>

#include <eigenlift/core/context.hpp>
#include <eigenlift/core/errors.hpp>
#include <iostream>

namespace el = eigenlift;

extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
cudaError_t __wrap_cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}
cudaError_t __wrap_cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}
cudaError_t __wrap_cudaSetDevice(int /*device*/) { return cudaSuccess; }
cudaError_t __wrap_cudaGetLastError() { return cudaErrorNoKernelImageForDevice; }
// NOLINTEND(bugprone-reserved-identifier)
}

static bool names_the_cause(const std::string& text) {
  std::cout << text << '\n';
  return text.find("GPU 0 is not usable") != std::string::npos &&
         text.find("no kernel image is available") != std::string::npos;
}

int main() {
  if (el::gpu_available() || el::backend() != el::Backend::cpu || !names_the_cause(el::describe_backend())) return 1;
  try {
    const el::Context context(el::Backend::cuda);
  } catch (const el::DeviceError& error) {
    return names_the_cause(error.what()) ? 0 : 1;
  }
  return 1;
}
