// Selects a GPU by the driver's current context. The runtime cannot: it does not tell a thread that has no GPU from one
// that has GPU 0, and going back to GPU 0 opens a context there, which takes memory or an exclusive GPU's only place.
#include <cuda.h>
#include <dlfcn.h>

#include <vector>

#include "cuda/runtime/stream.hpp"
#include "eigenlift/core/errors.hpp"
#include "src/runtime/fork.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// The runtime and the driver number their errors alike.
cudaError_t runtime_status(CUresult status) { return static_cast<cudaError_t>(status); }

/// The driver's functions are looked up, so that a program starts on a machine that has none.
class DriverApi {
 public:
  DriverApi() {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess) return;
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    const auto find = [&](auto& function, const char* name) {
      function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, name));
      return function != nullptr;
    };
    if (library != nullptr && find(get_current, "cuCtxGetCurrent") && find(set_current, "cuCtxSetCurrent") &&
        find(get_device_, "cuDeviceGet") && find(retain_primary_, "cuDevicePrimaryCtxRetain"))
      primaries_ = std::vector<std::atomic<CUcontext>>(static_cast<std::size_t>(count));
  }

  /// The context that the runtime uses for a GPU, opened if need be. The other members need this to have succeeded.
  cudaError_t primary_context(int device, CUcontext& context) {
    const auto slot = static_cast<std::size_t>(device);
    if (slot >= primaries_.size()) return cudaErrorInvalidDevice;
    context = primaries_[slot];
    if (context != nullptr) return cudaSuccess;
    CUdevice handle = 0;
    cudaError_t status = cudaInitDevice(device, 0, 0);
    if (status == cudaSuccess) status = runtime_status(get_device_(&handle, device));
    if (status == cudaSuccess) status = runtime_status(retain_primary_(&context, handle));
    if (status == cudaSuccess) primaries_[slot] = context;
    return status;
  }

  decltype(&cuCtxGetCurrent) get_current = nullptr;
  decltype(&cuCtxSetCurrent) set_current = nullptr;

 private:
  decltype(&cuDeviceGet) get_device_ = nullptr;
  decltype(&cuDevicePrimaryCtxRetain) retain_primary_ = nullptr;
  std::vector<std::atomic<CUcontext>> primaries_;
};

DriverApi& driver() {
  static auto* const loaded = new DriverApi();  // Outlives every global object.
  return *loaded;
}

}  // namespace

DeviceScope::DeviceScope(int device) : status_(enter(device)) {
  check_not_forked();
  check(status_, "selecting the GPU");
  cudaGetLastError();
}

DeviceScope::DeviceScope(int device, std::nothrow_t) noexcept : status_(enter(device)) {}

DeviceScope::~DeviceScope() {
  if (switched_) driver().set_current(previous_);
}

cudaError_t DeviceScope::enter(int device) noexcept {
  if (cuda_lost_to_fork()) return cudaErrorInitializationError;
  CUcontext wanted = nullptr;
  cudaError_t status = driver().primary_context(device, wanted);
  if (status == cudaSuccess) status = runtime_status(driver().get_current(&previous_));
  if (status != cudaSuccess || previous_ == wanted) return status;
  status = runtime_status(driver().set_current(wanted));
  switched_ = status == cudaSuccess;
  return status;
}

}  // namespace eigenlift::detail::gpu
