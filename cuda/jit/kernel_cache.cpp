#include "cuda/jit/kernel_cache.hpp"

#include <cmath>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "cuda/jit/compiler.hpp"
#include "src/runtime/counters.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// The microseconds of work after which a source is compiled.
double least_work() {
  const char* const variable = std::getenv("EIGENLIFT_COMPILE");
  const std::string_view choice = variable == nullptr ? "" : variable;
  if (choice.empty()) return 300'000;  // About what compiling takes.
  if (choice == "always" || choice == "off") return choice == "off" ? HUGE_VAL : 0;
  throw ArgumentError(message("EIGENLIFT_COMPILE is '", choice, "', but must be off or always"));
}

const void* interpret_because(const std::string& reason) {
  trace_remark(message("A formula is interpreted, because ", reason));
  return nullptr;
}

/// On the current device. The kernel lasts as long as the process.
const void* load([[maybe_unused]] const std::string& source, [[maybe_unused]] int architecture) {
#if CUDART_VERSION >= 12080
  const Compiled compiled = compile(source, architecture);
  if (compiled.code.empty()) return interpret_because(message("NVRTC failed: ", compiled.failure));
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  cudaFuncAttributes attributes{};  // Asking for them loads the code, which could otherwise fail at a launch.
  if (cudaLibraryLoadData(&library, compiled.code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0) == cudaSuccess &&
      cudaLibraryGetKernel(&kernel, library, "compiled") == cudaSuccess &&
      cudaFuncGetAttributes(&attributes, static_cast<const void*>(kernel)) == cudaSuccess)
    return kernel;
  return interpret_because(message("its kernel did not load: ", cudaGetErrorString(cudaGetLastError())));
#else
  return interpret_because("eigenlift was built with CUDA before 12.8");
#endif
}

}  // namespace

const void* KernelCache::find(bool single, double steps, const std::function<std::string()>& source) {
  constexpr double least_counted = 200;  // Writing the source of a shorter job would take a part of its time.
  const double microseconds = steps / (stream_.card().direct_rate(single) * stream_.multiprocessors());
  if (!paths_.compiles.value_or(microseconds >= least_counted)) return nullptr;
  const void* const kernel = find(source(), paths_.compiles ? HUGE_VAL : microseconds);
  if (kernel != nullptr && paths_.reports) ++paths_.compiled_jobs;
  return kernel;
}

const void* KernelCache::find(const std::string& source, double microseconds) {
  static const double compiling = least_work();
  if (source.empty()) return nullptr;
  {
    const std::lock_guard lock(mutex_);
    double& spent = microseconds_[source];
    spent += microseconds;
    if (spent < compiling) return nullptr;
  }
  struct Loaded {
    Mutex mutex;
    std::map<std::pair<int, std::string>, const void*> kernels;
  };
  static auto* const loaded = new Loaded();  // Outlives every global object.
  const std::lock_guard lock(loaded->mutex);
  const std::pair key(stream_.card().architecture, source);
  if (const auto found = loaded->kernels.find(key); found != loaded->kernels.end()) return found->second;
  const DeviceScope scope(stream_.device());
  const void* const kernel = load(source, key.first);
  return loaded->kernels[key] = kernel;
}

}  // namespace eigenlift::detail::gpu
