#include "eigenlift/core/context.hpp"

#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

#include "src/runtime/context.hpp"
#include "src/runtime/device.hpp"
#include "src/runtime/fork.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift {
namespace detail {

/// Lives as long as any Context or ScopedContext refers to it. The device may live longer.
class ContextState {
 public:
  explicit ContextState(std::shared_ptr<Device> device) : device_(std::move(device)) {}
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState() {
    device_->retire();
    device_->pool.close();
  }

  Device& device() const { return *device_; }

 private:
  std::shared_ptr<Device> device_;
};

namespace {

thread_local ContextState* scoped_context = nullptr;
std::atomic<bool> following_default_streams = false;

std::shared_ptr<Device> make_device(Backend backend, const ContextOptions& options) {
  if (backend == Backend::cpu) return make_cpu_device(options, "the context asked for it");
  if (const auto obstacle = cuda_obstacle(options.device))
    throw DeviceError(message("the CUDA back end was asked for, but ", *obstacle));
  return make_cuda_device(options);
}

std::string_view forced_backend() {
  const char* variable = std::getenv("EIGENLIFT_BACKEND");
  return variable == nullptr ? "" : variable;
}

std::shared_ptr<Device> make_default_device() {
  const std::string_view choice = forced_backend();
  if (choice == "cpu") return make_cpu_device({}, "EIGENLIFT_BACKEND is cpu");
  if (choice == "cuda") return make_device(Backend::cuda, {});
  if (!choice.empty()) throw ArgumentError(message("EIGENLIFT_BACKEND is '", choice, "', but must be cpu or cuda"));
  const auto obstacle = cuda_obstacle(0);
  return obstacle ? make_cpu_device({}, *obstacle) : make_cuda_device({});
}

/// Standing devices are never destroyed, so that global objects can use them whatever the order of exit.
using Standing = const std::shared_ptr<Device>;
std::atomic<Standing*> standing_default = nullptr;
Mutex standing_mutex;

bool is_usable(Standing* device) {
  return device != nullptr && ((*device)->address_space == Device::host || !cuda_lost_to_fork());
}

Device& default_device() {
  if (!is_usable(standing_default)) {
    const std::lock_guard lock(standing_mutex);
    if (!is_usable(standing_default)) standing_default = new Standing(make_default_device());
  }
  return **standing_default;
}

}  // namespace

Device& current_device() { return scoped_context != nullptr ? scoped_context->device() : default_device(); }

ContextState*& context_in_scope() { return scoped_context; }

const char* backend_description() { return current_device().description.c_str(); }

void follow_default_streams() noexcept { following_default_streams = true; }

bool follows_default_streams() { return following_default_streams; }

int gpu_for_turn(int turn, const std::function<bool(int)>& usable) {
  // Asking about a GPU that exists takes memory on it, so the count is found from above.
  int last = turn;
  while (last > 0 && !usable(last)) --last;
  const int gpu = turn % (last + 1);
  return gpu == last || usable(gpu) ? gpu : last;
}

void deal_default_gpu(int turn) {
  static bool settled = false;
  const std::lock_guard lock(standing_mutex);
  if (settled || scoped_context != nullptr) return;
  if (const std::string_view choice = forced_backend(); choice.empty() || choice == "cuda") {
    const int gpu = gpu_for_turn(turn, [](int device) { return !cuda_obstacle(device); });
    if (gpu != 0) standing_default = new Standing(make_cuda_device({gpu}));
  }
  settled = true;
}

Device& device_in(int address_space) {
  if (current_device().address_space == address_space) return current_device();
  const std::lock_guard lock(standing_mutex);
  static auto* const standing = new std::map<int, std::shared_ptr<Device>>();
  std::shared_ptr<Device>& device = (*standing)[address_space];
  if (!device) {
    device =
        address_space == Device::host ? make_device(Backend::cpu, {}) : make_device(Backend::cuda, {address_space});
  }
  return *device;
}

void count_host_fallback(Device& device, const char* what) {
  if (device.strict)
    throw HostFallback(message(what,
                               " would run on the host, which this strict context forbids; use an operation that "
                               "has a device form, or download the matrix first with to_host()"));
  ++device.counters.host_fallbacks;
}

}  // namespace detail

Context::Context(Backend backend, ContextOptions options)
    : state_(std::make_shared<detail::ContextState>(detail::make_device(backend, options))) {}

ScopedContext::ScopedContext(Context& context)
    : state_(context.state_), previous_(std::exchange(detail::scoped_context, state_.get())) {}

ScopedContext::~ScopedContext() { detail::scoped_context = previous_; }

bool gpu_available() noexcept {
  try {
    return !detail::cuda_obstacle(0);
  } catch (const std::exception&) {
    return false;
  }
}

Backend backend() {
  return detail::current_device().address_space == detail::Device::host ? Backend::cpu : Backend::cuda;
}

void synchronize() { detail::current_device().synchronize(); }

void release_memory() { detail::current_device().pool.trim(); }

Stats stats() {
  const detail::Device& device = detail::current_device();
  const detail::Counters& counters = device.counters;
  return {counters.uploads,          counters.downloads,      counters.bytes_uploaded,
          counters.bytes_downloaded, counters.host_fallbacks, device.pool.peak()};
}

void reset_stats() {
  detail::Device& device = detail::current_device();
  detail::Counters& counters = device.counters;
  counters.uploads = counters.downloads = counters.host_fallbacks = 0;
  counters.bytes_uploaded = counters.bytes_downloaded = 0;
  device.pool.reset_peak();
}

}  // namespace eigenlift
