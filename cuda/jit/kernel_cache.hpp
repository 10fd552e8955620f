// Kernels that are compiled at run time, once that pays.
#pragma once

#include <map>
#include <string>

#include "cuda/runtime/stream.hpp"
#include "src/runtime/fork.hpp"

namespace eigenlift::detail::gpu {

/// A source is compiled once in a process. But each context counts its own work, so that another's calls do not
/// change its bits.
class KernelCache {
 public:
  explicit KernelCache(const Stream& stream) : stream_(stream) {}

  /// The kernel that a source names `compiled`, for cudaLaunchKernel. It is null until the `microseconds` that these
  /// calls would take without it add up to what compiling takes, and if that fails. The trace then says why.
  const void* find(const std::string& source, double microseconds);

 private:
  const Stream& stream_;
  Mutex mutex_;
  std::map<std::string, double> microseconds_;
};

}  // namespace eigenlift::detail::gpu
