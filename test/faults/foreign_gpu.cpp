// GPUs that the machine need not have. The linker puts these functions in place of the CUDA runtime's, and this program
// in place of the driver. The argument names a case.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <eigenlift/core/context.hpp>
#include <eigenlift/core/errors.hpp>
#include <iostream>
#include <string_view>

namespace el = eigenlift;

struct CUctx_st {
  bool is_open = false;
};

static std::array<CUctx_st, 2> contexts;
static CUcontext current = nullptr;
static cudaError_t opening = cudaSuccess;
static cudaError_t launching = cudaSuccess;

extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
cudaError_t __wrap_cudaGetDeviceCount(int* count) {
  *count = contexts.size();
  return cudaSuccess;
}
cudaError_t __wrap_cudaInitDevice(int device, unsigned /*device_flags*/, unsigned /*flags*/) {
  contexts.at(device).is_open = opening == cudaSuccess;
  return opening;
}
cudaError_t __wrap_cudaSetDevice(int device) {
  current = &contexts.at(device);
  return __wrap_cudaInitDevice(device, 0, 0);
}
cudaError_t __wrap_cudaGetLastError() { return launching; }
void* __real_dlopen(const char* file, int mode);
void* __wrap_dlopen(const char* file, int mode) {
  return __real_dlopen(file != nullptr && std::string_view(file) == "libcuda.so.1" ? nullptr : file, mode);
}
// NOLINTEND(bugprone-reserved-identifier)

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  *pctx = &contexts.at(dev);
  (*pctx)->is_open = true;
  return CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext* pctx) {
  *pctx = current;
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext ctx) {
  current = ctx;
  return CUDA_SUCCESS;
}
}

static bool says(const std::string& text, const char* part) {
  std::cout << text << '\n' << std::flush;
  return text.find(part) != std::string::npos;
}

/// Why a context on this GPU cannot be made.
static std::string refusal(int device) {
  try {
    const el::Context context(el::Backend::cuda, {device});
  } catch (const el::DeviceError& error) {
    return error.what();
  }
  return "";
}

/// This build has no code for the GPU: it is there, and only a launch fails.
static bool foreign() {
  launching = cudaErrorNoKernelImageForDevice;
  return !el::gpu_available() && el::backend() == el::Backend::cpu &&
         says(el::describe_backend(), "GPU 0 is not usable") && says(el::describe_backend(), "no kernel image") &&
         says(refusal(0), "no kernel image");
}

/// It is another process's, then full, and then free.
static bool busy() {
  opening = cudaErrorDevicesUnavailable;
  if (el::gpu_available() || !says(refusal(0), "busy")) return false;
  opening = cudaSuccess;
  launching = cudaErrorMemoryAllocation;
  if (el::gpu_available() || !says(refusal(0), "out of memory")) return false;
  launching = cudaSuccess;
  return el::gpu_available();
}

/// Trying the second GPU opens nothing on the first, and leaves the thread's choice as it was.
static bool second() {
  launching = cudaErrorMemoryAllocation;
  CUctx_st users;
  for (CUctx_st* const choice : {CUcontext{}, &users}) {
    current = choice;
    if (!says(refusal(1), "GPU 1") || current != choice) return false;
  }
  return contexts[1].is_open && !contexts[0].is_open;
}

static bool forked() {
  if (!el::gpu_available()) return false;
  if (fork() == 0)
    std::_Exit(el::backend() == el::Backend::cpu && says(el::describe_backend(), "forked") && says(refusal(0), "forked")
                   ? 0
                   : 1);
  int status = -1;
  return wait(&status) > 0 && status == 0 && el::gpu_available();
}

int main(int argc, char** argv) {
  const std::pair<std::string_view, bool (*)()> cases[] = {
      {"foreign", foreign}, {"busy", busy}, {"second", second}, {"forked", forked}};
  for (const auto& [name, passes] : cases) {
    if (argc == 2 && name == argv[1]) return passes() ? 0 : 1;
  }
  return 2;
}
