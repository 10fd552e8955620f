// Kernels that are compiled at run time, once that pays.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "cuda/runtime/stream.hpp"
#include "src/runtime/fork.hpp"
#include "src/runtime/paths.hpp"

namespace eigenlift::detail::gpu {

/// A source is compiled once in a process. But each context counts its own work, so that another's calls do not
/// change its bits.
class KernelCache {
 public:
  KernelCache(const Stream& stream, PathOptions& paths) : stream_(stream), paths_(paths) {}

  /// The kernel that `source()` names `compiled`, for a job that the interpreter does in the time of so many `steps` of
  /// the direct kernel. It is null until such jobs add up to what compiling takes, and if that fails. The trace then
  /// says why. An empty source declines the job.
  const void* find(bool single, double steps, const std::function<std::string()>& source);

 private:
  const void* find(const std::string& source, double microseconds);

  const Stream& stream_;
  PathOptions& paths_;
  Mutex mutex_;
  std::map<std::string, double> microseconds_;
};

/// The arguments have the types of the kernel's parameters.
template <class... Arguments>
void launch_compiled(const Stream& stream, const void* kernel, dim3 grid, dim3 block, int shared_bytes,
                     const Arguments&... arguments) {
  const DeviceScope scope(stream.device());
  void* addresses[] = {const_cast<Arguments*>(&arguments)...};
  check(cudaLaunchKernel(kernel, grid, block, addresses, static_cast<std::size_t>(shared_bytes), stream.get()),
        "launching a kernel");
}

}  // namespace eigenlift::detail::gpu
