// The parts of the runtime that need the CUDA compiler.
#include <thrust/device_malloc_allocator.h>
#include <thrust/device_vector.h>

#include "cuda/runtime/stream.hpp"
#include "eigenlift/core/errors.hpp"
#include "src/runtime/veto.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// Thrust's own allocator throws from a destructor once the runtime has unloaded, as it has for a global matrix.
template <class T>
struct QuietAllocator : thrust::device_malloc_allocator<T> {
  template <class U>
  struct rebind {
    using other = QuietAllocator<U>;
  };
  void deallocate(thrust::device_ptr<T> pointer, std::size_t /*count*/) noexcept { cudaFree(pointer.get()); }
};

using Vector = thrust::device_vector<std::uint64_t, QuietAllocator<std::uint64_t>>;

/// A deleter that runs with its GPU current, and leaves alone what is out of reach.
template <class Free>
auto on_device(int device, Free free) {
  return [device, free](auto* memory) {
    const DeviceScope scope(device, std::nothrow);
    if (scope) free(memory);
  };
}

__global__ void probe() {}

}  // namespace

Block allocate_device(int device, std::size_t bytes) {
  const DeviceScope scope(device);
  try {
    // A vector starts as zeros, which would hide from initcheck what nothing has written.
    if (pooling_veto) return {QuietAllocator<char>().allocate(bytes).get(), on_device(device, cudaFree)};
    const std::shared_ptr<Vector> vector(new Vector((bytes + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t)),
                                         on_device(device, std::default_delete<Vector>()));
    return {vector, thrust::raw_pointer_cast(vector->data())};
  } catch (const std::bad_alloc&) {
    cudaGetLastError();
    // Thrust reports every failure of cudaMalloc so. One that sticks is not a lack of memory.
    check(cudaFree(nullptr), "allocating GPU memory");
    return nullptr;
  } catch (const thrust::system_error& error) {
    throw DeviceError(std::string("allocating GPU memory failed: ") + error.what());
  }
}

cudaError_t launch_probe() {
  probe<<<1, 1>>>();
  return cudaGetLastError();
}

int compiled_architecture() {
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, probe), "querying the GPU");
  return compiled.ptxVersion;
}

}  // namespace eigenlift::detail::gpu
