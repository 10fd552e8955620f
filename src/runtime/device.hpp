// What a back end provides. Each area has its own interface; a Device hands them out.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/view.hpp"
#include "src/runtime/counters.hpp"
#include "src/runtime/paths.hpp"
#include "src/runtime/pool.hpp"

namespace eigenlift::detail {

class DistanceBackend;
class ElementwiseBackend;
class LinalgBackend;
class SearchBackend;

/// A place in a device's queue of work.
using Mark = std::shared_ptr<void>;

/// One side of a context. Its buffers keep it alive, so a matrix may outlive the context.
/// Back ends are never given an empty view.
class Device : public std::enable_shared_from_this<Device> {
 public:
  /// The address space of the CPU back end. A GPU's is its number.
  static constexpr int host = -1;

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Copies between host and device memory of any layouts. On return the host memory is free for other use.
  virtual void upload(const View& from_host, const View& to_device) = 0;
  virtual void download(const View& from_device, const View& to_host) = 0;
  virtual void synchronize() = 0;

  /// The bytes that the system could still give this process, beside the pool's idle blocks. It is slow to ask.
  virtual std::size_t free_memory() = 0;

  /// The context is gone: finish its work, and stop using anything that it borrowed.
  virtual void retire() noexcept = 0;

  virtual DistanceBackend& distance() = 0;
  virtual ElementwiseBackend& elementwise() = 0;
  virtual LinalgBackend& linalg() = 0;
  virtual SearchBackend& search() = 0;

  /// Transfers that wait only for the work before a mark, and so overlap the work queued since. Work queued afterwards
  /// sees an upload. The defaults suit a device that has no queue.
  virtual Mark mark() { return nullptr; }
  virtual void upload_after(const Mark& /*mark*/, const View& from_host, const View& to_device) {
    upload(from_host, to_device);
  }
  virtual void download_after(const Mark& /*mark*/, const View& from_device, const View& to_host) {
    download(from_device, to_host);
  }

  /// Bracket an operation for a profiler.
  virtual void push_range(const char* /*name*/) noexcept {}
  virtual void pop_range() noexcept {}

  const int address_space;
  const std::string description;
  Pool& pool;
  PathOptions& paths;

  // The context sets these. Nobody reads the counters of its host side.
  bool is_host_side = false;
  std::shared_ptr<Counters> counters = std::make_shared<Counters>();

 protected:
  Device(int space, std::string name, const ContextOptions& options, std::size_t capacity,
         std::function<Block(std::size_t)> allocate, const Device* sharer = nullptr)
      : Device(space, std::move(name), options.paths,
               sharer != nullptr ? sharer->pool_owner_
                                 : std::make_shared<Pool>(
                                       options.memory_limit == 0 ? capacity : std::min(options.memory_limit, capacity),
                                       std::move(allocate))) {}

 private:
  Device(int space, std::string name, PathOptions* given, std::shared_ptr<Pool> memory)
      : address_space(space),
        description(std::move(name)),
        pool(*memory),
        paths(given != nullptr ? *given : default_paths_),
        pool_owner_(std::move(memory)) {}

  std::shared_ptr<Pool> pool_owner_;
  PathOptions default_paths_;
};

/// The device that runs this thread's operation, or outside of one, the current context's.
Device& current_device();

/// The current device if it has this address space, and otherwise a standing one that has.
Device& device_in(int address_space);

/// Records that the host waits for this thread's operation, other than by a download or `synchronize`.
void count_wait();

/// Records that an operation runs on the host. Throws HostFallback if the current context is strict.
void count_host_fallback(const char* operation, Index rows, Index cols);

// Each back end defines its part of these. Without a CUDA Toolkit, no_cuda.cpp declines the rest.

/// It takes its memory from the pool of `sharer`, if there is one.
std::shared_ptr<Device> make_cpu_device(const ContextOptions& options, const std::string& reason,
                                        const Device* sharer = nullptr);
std::shared_ptr<Device> make_cuda_device(const ContextOptions& options);

/// Why this GPU cannot be used, or nothing if it can.
std::optional<std::string> cuda_obstacle(int device);

/// The address space that a pointer belongs to.
int address_space_of(const void* pointer);

}  // namespace eigenlift::detail
