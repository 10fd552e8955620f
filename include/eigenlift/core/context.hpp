// Where the work runs: back ends, contexts and their counters.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace eigenlift {
namespace detail {

class ContextState;
class Device;
struct PathOptions;

/// Lasts as long as the current context.
const char* backend_description();

/// From now on, work on a GPU is ordered with each thread's default stream, and not only with the legacy one.
void follow_default_streams() noexcept;

}  // namespace detail

/// What runs the work.
enum class Backend { cpu, cuda };

/// Whether GPU 0 runs this build's kernels. The first call starts the CUDA driver.
bool gpu_available() noexcept;

/// The back end of the current context, to which its large work goes. It may start CUDA.
Backend backend();

/// The name of the current context's device, with the reason if it is the CPU, or a GPU without its fast path.
inline std::string describe_backend() { return detail::backend_description(); }

/// Waits for the current context's work. Timings need this; correctness never does.
void synchronize();

/// Returns the memory that the current context keeps for reuse to the system.
void release_memory();

/// The settings of a Context.
struct ContextOptions {
  int device = 0;                        ///< The GPU's number.
  void* stream = nullptr;                ///< A cudaStream_t to borrow. It must outlive the context.
  std::size_t memory_limit = 0;          ///< In bytes; 0 is what the device has.
  bool strict = false;                   ///< A host fallback throws HostFallback.
  bool automatic = false;                ///< Each operation runs where it is cheapest, so small work stays on the host.
  detail::PathOptions* paths = nullptr;  ///< For eigenlift's own tests. It must outlive the context.
};

/// A back end with its own stream, memory pool and counters. Copies refer to the same context.
class Context {
 public:
  /// Throws DeviceError, with the reason, if `backend` is cuda and the GPU is not usable.
  explicit Context(Backend backend, ContextOptions options = {});
  /// Refers to the same context. Moves copy too, so no Context is ever empty.
  Context(const Context&) = default;
  /// Refers to the other's context from now on.
  Context& operator=(const Context&) = default;

 private:
  friend class ScopedContext;
  std::shared_ptr<detail::ContextState> state_;
};

/// Makes a context current on this thread, for this object's scope.
class ScopedContext {
 public:
  /// Keeps the context alive while it is current.
  explicit ScopedContext(Context& context);
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;
  ~ScopedContext();

 private:
  std::shared_ptr<detail::ContextState> state_;
  detail::ContextState* outer_context_;
  detail::Device* outer_device_;
};

/// What a context has done since it was made or reset. A transfer is one matrix, however it is chunked.
struct Stats {
  std::size_t uploads = 0;           ///< From the host to the device.
  std::size_t downloads = 0;         ///< The other way, not counting scalar results.
  std::size_t bytes_uploaded = 0;    ///< In all the uploads.
  std::size_t bytes_downloaded = 0;  ///< In all the downloads.
  std::size_t host_fallbacks = 0;    ///< Operations that had to run on the host.
  std::size_t peak_bytes = 0;        ///< The most device memory in use at once.
  std::size_t waits = 0;  ///< The times that the host waited for the device, or on the CPU back end, would have.
};

/// The counters of the current context.
Stats stats();

/// Zeroes the counters of the current context; `peak_bytes` restarts from the memory now in use.
void reset_stats();

}  // namespace eigenlift
