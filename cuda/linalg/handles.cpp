#include "cuda/linalg/handles.hpp"

#include <algorithm>
#include <climits>

#include "src/runtime/veto.hpp"

namespace eigenlift::detail::gpu {
namespace {

template <class Owner, class Create>
auto made(Owner& owner, Create create) {
  typename Owner::pointer handle = owner.get();
  if (handle == nullptr) check(create(&handle), "start");
  if (!owner) owner.reset(handle);
  return handle;
}

}  // namespace

void check(cublasStatus_t status, const char* routine) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string text = message("cuBLAS's ", routine, " failed with ", cublasGetStatusName(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(text);
  throw DeviceError(text);
}

void check(cusolverStatus_t status, const char* routine) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) throw OutOfMemory(message("cuSOLVER's ", routine, " ran out of memory"));
  throw DeviceError(message("cuSOLVER's ", routine, " failed with status ", static_cast<int>(status),
                            status == CUSOLVER_STATUS_INVALID_VALUE ? ": it refuses a matrix of this size" : ""));
}

int narrow(Index size) {
  if (size > INT_MAX) throw ShapeError(message("this CUDA routine takes sizes up to ", INT_MAX, ", but got ", size));
  return static_cast<int>(size);
}

cublasHandle_t Call::blas(ScalarType type) {
  check(cublasSetStream(made(handles_.blas_, cublasCreate), stream().get()), "choice of stream");
  // In the default mode, NVIDIA_TF32_OVERRIDE=1 rounds floats to 11 bits. Doubles need that mode for their tensor
  // cores.
  check(cublasSetMathMode(handles_.blas_.get(), is_single(type) ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH),
        "choice of precision");
  return handles_.blas_.get();
}

cusolverDnHandle_t Call::solver() {
  check(cusolverDnSetStream(made(handles_.solver_, cusolverDnCreate), stream().get()), "choice of stream");
  return handles_.solver_.get();
}

cusolverDnParams_t Call::parameters() { return made(handles_.parameters_, cusolverDnCreateParams); }

void Call::allocate_workspace() {
  if (handles_.host_workspace_bytes_ < host_bytes_) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, host_bytes_), "pinning a workspace");
    handles_.host_workspace_.reset(memory);
    handles_.host_workspace_bytes_ = host_bytes_;
  }
  device_workspace_ = for_solver(scratch_bytes(device_bytes_), static_cast<Index>(device_bytes_));
}

void* Call::for_solver(void* memory, Index bytes) {
  if (pooling_veto && bytes > 0)
    check(cudaMemsetAsync(memory, 0xff, static_cast<std::size_t>(bytes), stream().get()), "filling a workspace");
  return memory;
}

int* Call::info(Index count) {
  info_ = scratch<int>(count);
  info_count_ = count;
  check(cudaMemsetAsync(info_, 0, static_cast<std::size_t>(count) * sizeof(int), stream().get()), "clearing a result");
  return info_;
}

std::optional<BadPivot> Call::trouble(const char* routine) {
  static_assert(sizeof(int) == sizeof(float), "the values travel as floats, bit for bit");
  const std::vector<int> values = peek<int>(device(), {info_, ScalarType::float32, info_count_, 1});
  const auto first = std::find_if(values.begin(), values.end(), [](int value) { return value != 0; });
  if (first == values.end()) return std::nullopt;
  if (*first < 0) throw DeviceError(message(routine, " rejected its argument ", -*first));
  return BadPivot{first - values.begin(), *first - 1};
}

void* Call::scratch_bytes(std::size_t bytes) {
  const Index words = 1 + static_cast<Index>(bytes / sizeof(Index));
  return temporaries_.emplace_back(allocate(device(), ScalarType::index, words, 1, "a CUDA library's workspace")).data;
}

}  // namespace eigenlift::detail::gpu
