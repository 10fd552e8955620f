#include "cuda/runtime/stream.hpp"

#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {

std::string describe(cudaError_t status) { return message(cudaGetErrorName(status), ": ", cudaGetErrorString(status)); }

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // It is reported here, so the user's next check must not find it.
  const std::string text = message(action, " failed with ", describe(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(text);
  throw DeviceError(text);
}

DeviceScope::DeviceScope(int device) : device_(device) {
  cudaGetLastError();
  check(cudaGetDevice(&previous_), "finding the current GPU");
  check(cudaSetDevice(device_), "selecting the GPU");
}

DeviceScope::~DeviceScope() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

Stream::Stream(int device, void* borrowed) : device_(device), current_(static_cast<cudaStream_t>(borrowed)) {
  const DeviceScope scope(device_);
  check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device_), "querying the GPU");
  // The per-thread handle names another stream on each of our threads. A blocking stream cannot be ordered with all
  // of those, but the legacy stream is.
  if (current_ == cudaStreamPerThread) current_ = cudaStreamLegacy;
  if (current_ != nullptr) return;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "creating a stream");
  own_.reset(stream);
  current_ = stream;
}

void Stream::synchronize() const {
  const DeviceScope scope(device_);
  check(cudaStreamSynchronize(current_), "waiting for the GPU");
}

void Stream::stop_borrowing() noexcept {
  if (!own_) cudaStreamSynchronize(current_.exchange(cudaStreamLegacy));
}

std::uint64_t Stream::collect(const std::function<void(std::uint64_t*)>& launch) {
  const DeviceScope scope(device_);
  const std::lock_guard lock(word_mutex_);
  std::uint64_t value = 0;
  if (!word_) word_ = allocate_device(device_, sizeof(value));
  if (!word_) throw OutOfMemory("the GPU has no free memory at all");
  check(cudaMemsetAsync(word_.get(), 0, sizeof(value), current_), "clearing a result");
  launch(static_cast<std::uint64_t*>(word_.get()));
  check(cudaMemcpyAsync(&value, word_.get(), sizeof(value), cudaMemcpyDeviceToHost, current_), "reading a result");
  synchronize();
  return value;
}

}  // namespace eigenlift::detail::gpu
