#include "cuda/runtime/stream.hpp"

#include "src/runtime/budget.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/fork.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {

std::string describe(cudaError_t status) { return message(cudaGetErrorName(status), ": ", cudaGetErrorString(status)); }

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // It is reported here, so the user's next check must not find it.
  const std::string text = message(action, " failed with ", describe(status));
  if (status == cudaErrorMemoryAllocation) throw Shortage(text);
  throw DeviceError(text);
}

void check_not_forked() {
  if (cuda_lost_to_fork())
    throw DeviceError(
        "this process was forked after CUDA had started, so it cannot use a GPU's contexts or matrices; fork before "
        "the first use of a GPU, or work on the CPU");
}

Stream::Stream(int device, void* borrowed) : device_(device), current_(static_cast<cudaStream_t>(borrowed)) {
  const DeviceScope scope(device_);
  // The per-thread handle names another stream on each of our threads. A blocking stream cannot be ordered with all
  // of those, but the legacy stream is.
  if (current_ == cudaStreamPerThread) current_ = cudaStreamLegacy;
  if (current_ != nullptr) {
    check_usable();
    return;
  }
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "creating a stream");
  own_.reset(stream);
  current_ = stream;
}

// The legacy stream and a blocking one wait for each other, so the change between them needs no further care.
cudaStream_t Stream::get() const { return own_ && follows_default_streams() ? cudaStreamLegacy : current_.load(); }

void Stream::check_usable() const {
  check_not_forked();
  if (get() == own_.get()) return;  // Nobody else can capture it.
  const DeviceScope scope(device_);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(get(), &capture);
  if (status != cudaErrorStreamCaptureImplicit) check(status, "querying the stream");
  if (status == cudaSuccess && capture == cudaStreamCaptureStatusNone) return;
  cudaGetLastError();
  throw DeviceError(
      "the context's stream, or one that it is ordered with, is being captured into a CUDA graph, whose replay would "
      "use memory that has since gone to other matrices; call eigenlift outside the capture");
}

void Stream::synchronize() const {
  const DeviceScope scope(device_);
  const cudaStream_t stream = get();
  if (own_ && stream != own_.get()) check(cudaStreamSynchronize(own_.get()), "waiting for the GPU");
  check(cudaStreamSynchronize(stream), "waiting for the GPU");
}

Mark Stream::mark() const {
  const DeviceScope scope(device_);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  Mark mark(event, [device = device_](cudaEvent_t done) {
    if (const DeviceScope current(device, std::nothrow); current) cudaEventDestroy(done);
  });
  check(cudaEventRecord(event, get()), "recording an event");
  return mark;
}

void Stream::await(const Mark& mark) const {
  const DeviceScope scope(device_);
  check(cudaStreamWaitEvent(get(), static_cast<cudaEvent_t>(mark.get())), "ordering two streams");
}

void Stream::branch(const Stream& side, const std::function<void()>& queue) const try {
  side.await(mark());
  queue();
  await(side.mark());
} catch (...) {
  side.synchronize();
  throw;
}

void Stream::stop_borrowing() noexcept {
  if (own_) return;
  const cudaStream_t borrowed = current_.exchange(cudaStreamLegacy);
  if (const DeviceScope scope(device_, std::nothrow); scope) cudaStreamSynchronize(borrowed);
}

std::uint64_t Stream::collect(const std::function<void(std::uint64_t*)>& launch) {
  const DeviceScope scope(device_);
  const std::lock_guard lock(word_mutex_);
  std::uint64_t value = 0;
  if (!word_) word_ = allocate_device(device_, sizeof(value));
  if (!word_) throw Shortage("the GPU has no free memory at all");
  check(cudaMemsetAsync(word_.get(), 0, sizeof(value), get()), "clearing a result");
  launch(static_cast<std::uint64_t*>(word_.get()));
  check(cudaMemcpyAsync(&value, word_.get(), sizeof(value), cudaMemcpyDeviceToHost, get()), "reading a result");
  count_wait();
  synchronize();
  return value;
}

}  // namespace eigenlift::detail::gpu
