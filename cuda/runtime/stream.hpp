// A context's GPU and stream, and errors from the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <string>

#include "cuda/runtime/card.hpp"
#include "src/runtime/device.hpp"
#include "src/runtime/pool.hpp"

struct CUctx_st;

namespace eigenlift::detail::gpu {

/// An error's name and meaning.
std::string describe(cudaError_t status);

/// Throws Shortage or DeviceError, naming `action`, unless the call succeeded.
void check(cudaError_t status, const char* action);

/// Throws DeviceError in a process that was forked after CUDA had started.
void check_not_forked();

/// Owns a CUDA handle. Its release may fail once the runtime has unloaded, which is harmless.
template <class Handle, auto Release>
struct Releaser {
  void operator()(Handle handle) const { Release(handle); }
};
template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Handle, Release>>;

/// Makes a GPU current on this thread, and then restores the user's choice, or the lack of one. Every call that needs a
/// CUDA context belongs in one, since it would otherwise open a context on GPU 0. It also clears the error of an
/// earlier failed call, the user's included, which Thrust and our launches would take for their own.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  /// For destructors. It converts to false if the GPU is out of reach, as at exit or in a forked child.
  DeviceScope(int device, std::nothrow_t) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  explicit operator bool() const { return status_ == cudaSuccess; }

 private:
  cudaError_t enter(int device) noexcept;

  CUctx_st* previous_ = nullptr;
  bool switched_ = false;
  cudaError_t status_;
};

/// The queue on which all of a context's work is ordered.
class Stream {
 public:
  /// With nothing to borrow it makes a blocking stream, which is ordered with the legacy default stream. After
  /// `follow_default_streams` it uses the legacy stream itself, which is ordered with each thread's default stream.
  Stream(int device, void* borrowed);

  int device() const { return device_; }
  const Card& card() const { return card_; }
  int multiprocessors() const { return card_.multiprocessors; }
  cudaStream_t get() const;

  /// Throws DeviceError if no work may be queued: in a forked child, or while the stream is being captured.
  void check_usable() const;

  void synchronize() const;

  /// The work queued so far, for another stream to await.
  Mark mark() const;
  void await(const Mark& mark) const;

  /// Lets `queue` put work on `side` as well, which comes after what is here now, and before what follows. The memory
  /// for that work must be taken before, and held until after.
  void branch(const Stream& side, const std::function<void()>& queue) const;

  /// Finishes the work on a borrowed stream, and goes on without it.
  void stop_borrowing() noexcept;

  /// Zeroes a word of device memory, calls `launch` with it, and waits for its value.
  std::uint64_t collect(const std::function<void(std::uint64_t*)>& launch);

 private:
  int device_;
  Card card_ = card_of(device_);
  Owned<cudaStream_t, cudaStreamDestroy> own_;
  std::atomic<cudaStream_t> current_;
  std::mutex word_mutex_;
  Block word_;
};

/// A thrust::device_vector of this many bytes, or null if the GPU has no room.
Block allocate_device(int device, std::size_t bytes);

/// Launches an empty kernel: only that shows whether this build has code for the current GPU.
cudaError_t launch_probe();

/// What the code that runs on the current GPU was compiled for: 86 is sm_86.
int compiled_architecture();

}  // namespace eigenlift::detail::gpu
