// Contexts from the inside: their two sides, and which of them a thread's work runs on.
#pragma once

#include <functional>

#include "src/runtime/device.hpp"

namespace eigenlift::detail {

/// A context has two sides. Its *device* is the back end that the user chose. Its *host side* is a CPU back end that
/// counts nothing: it holds the host's copies of matrices, and in an automatic context it runs the small work.
///
/// It lives as long as any Context or ScopedContext refers to it. The sides may live longer.
class ContextState {
 public:
  /// With no back end, the device is chosen when it is first needed: the GPU if it is usable, and otherwise the CPU.
  ContextState(std::optional<Backend> backend, const ContextOptions& options, const std::string& reason_for_cpu = "");
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  /// May start CUDA.
  Device& device();
  /// Null until that has been called.
  Device* started_device() const { return started_; }
  Device& host_side() const { return *host_side_; }
  Counters& counters() const { return *counters_; }

  const bool automatic;
  const bool strict;
  std::atomic<Index> regret = 0;  ///< The nanoseconds that work has lost because the device had not been started.

 private:
  void start(std::optional<Backend> backend, const std::string& reason_for_cpu);

  const ContextOptions options_;
  const std::shared_ptr<Counters> counters_ = std::make_shared<Counters>();
  std::shared_ptr<Device> host_side_;
  std::shared_ptr<Device> device_;
  std::atomic<Device*> started_ = nullptr;
  Mutex mutex_;
};

ContextState& current_context();

/// What is current on a thread. Each is null if there is none.
struct ThreadScope {
  ContextState* context = nullptr;  ///< Of a ScopedContext.
  Device* device = nullptr;         ///< That runs the present operation.
  Counters* trace = nullptr;        ///< That operation's row of the trace.
};
ThreadScope& thread_scope();

/// Makes a device current for one call of the library. The outermost names the call in the trace and for profilers.
class OperationScope {
 public:
  OperationScope(const char* name, Device& device);
  OperationScope(const OperationScope&) = delete;
  OperationScope& operator=(const OperationScope&) = delete;
  ~OperationScope();

  Device& device() const { return device_; }

 private:
  Device& device_;
  const ThreadScope outer_ = thread_scope();
};

/// Whether `follow_default_streams` has been called.
bool follows_default_streams();

/// The GPU that the process numbered `turn` gets when they are dealt out in turn, or 0 if none is usable.
int gpu_for_turn(int turn, const std::function<bool(int)>& usable);

/// Moves the default context to that GPU for good, unless EIGENLIFT_BACKEND rules GPUs out. It does nothing the second
/// time, or under a ScopedContext.
void deal_default_gpu(int turn);

}  // namespace eigenlift::detail
