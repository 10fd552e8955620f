#include "eigenlift/core/context.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

#include "src/runtime/context.hpp"
#include "src/runtime/fork.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/paths.hpp"

namespace eigenlift {
namespace detail {

namespace {

thread_local ThreadScope this_thread;
std::atomic<bool> following_default_streams = false;

std::string_view forced_backend() {
  const char* variable = std::getenv("EIGENLIFT_BACKEND");
  return variable == nullptr ? "" : variable;
}

ContextState* new_default_context(int gpu) {
  const std::string_view choice = forced_backend();
  if (choice == "cpu") return new ContextState(Backend::cpu, {}, "EIGENLIFT_BACKEND is cpu");
  if (choice == "cuda") return new ContextState(Backend::cuda, {gpu});
  if (!choice.empty()) throw ArgumentError(message("EIGENLIFT_BACKEND is '", choice, "', but must be cpu or cuda"));
  ContextOptions options{gpu};
  options.automatic = true;
  return new ContextState(std::nullopt, options);
}

/// Standing contexts are never destroyed, so that global objects can use them whatever the order of exit.
std::atomic<ContextState*> standing_default = nullptr;
Mutex standing_mutex;

bool is_usable(const ContextState* context) {
  if (context == nullptr) return false;
  const Device* const device = context->started_device();
  return device == nullptr || device->address_space == Device::host || !cuda_lost_to_fork();
}

constexpr const char* asked_for = "the context asked for it";

}  // namespace

ContextState::ContextState(std::optional<Backend> backend, const ContextOptions& options,
                           const std::string& reason_for_cpu)
    : automatic(options.automatic),
      strict(options.strict),
      options_(options),
      host_side_(make_cpu_device(automatic ? options : ContextOptions(), "the work is small")) {
  host_side_->is_host_side = true;
  if (backend) start(backend, reason_for_cpu);
}

ContextState::~ContextState() {
  host_side_->pool.close();
  if (!device_) return;
  device_->retire();
  device_->pool.close();
}

Device& ContextState::device() {
  if (started_ == nullptr) {
    const std::lock_guard lock(mutex_);
    if (started_ == nullptr) start(std::nullopt, "");
  }
  return *started_;
}

void ContextState::start(std::optional<Backend> backend, const std::string& reason_for_cpu) {
  if (options_.paths != nullptr && options_.paths->make_device != nullptr) {
    device_ = options_.paths->make_device(options_);
  } else if (const auto obstacle = backend == Backend::cpu ? reason_for_cpu : cuda_obstacle(options_.device);
             !obstacle) {
    device_ = make_cuda_device(options_);
  } else if (backend == Backend::cuda) {
    throw DeviceError(message("the CUDA back end was asked for, but ", *obstacle));
  } else {
    device_ = make_cpu_device(options_, *obstacle, automatic ? host_side_.get() : nullptr);
  }
  device_->counters = counters_;
  started_ = device_.get();
}

ContextState& current_context() {
  if (this_thread.context != nullptr) return *this_thread.context;
  if (!is_usable(standing_default)) {
    const std::lock_guard lock(standing_mutex);
    if (!is_usable(standing_default)) standing_default = new_default_context(0);
  }
  return *standing_default;
}

Device& current_device() { return this_thread.device != nullptr ? *this_thread.device : current_context().device(); }

ThreadScope& thread_scope() { return this_thread; }

OperationScope::OperationScope(const char* name, Device& device) : device_(device) {
  if (outer_.device == nullptr) {
    this_thread.trace = trace_call(name, device.is_host_side);
    device.push_range(name);
  }
  this_thread.device = &device;
}

OperationScope::~OperationScope() {
  if (outer_.device == nullptr) device_.pop_range();
  this_thread = outer_;
}

const char* backend_description() { return current_context().device().description.c_str(); }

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
  if (settled || this_thread.context != nullptr) return;
  if (const std::string_view choice = forced_backend(); choice.empty() || choice == "cuda") {
    const int gpu = gpu_for_turn(turn, [](int device) { return !cuda_obstacle(device); });
    if (gpu != 0) standing_default = new_default_context(gpu);
  }
  settled = true;
}

Device& device_in(int address_space) {
  if (current_device().address_space == address_space) return current_device();
  const std::lock_guard lock(standing_mutex);
  static auto* const standing = new std::map<int, ContextState>();
  const bool host = address_space == Device::host;
  return standing
      ->try_emplace(address_space, host ? Backend::cpu : Backend::cuda, ContextOptions{host ? 0 : address_space},
                    asked_for)
      .first->second.device();
}

void count_wait() {
  if (this_thread.device != nullptr) this_thread.device->counters->add(Count::waits);
}

void count_host_fallback(const char* operation, Index rows, Index cols) {
  const ContextState& context = current_context();
  if (context.strict)
    throw HostFallback(message(operation, " on a ", shape(rows, cols),
                               " matrix would run on the host, which this strict context forbids; use an operation "
                               "that has a device form, or download the matrix first with to_host()"));
  context.counters().add(Count::host_fallbacks);
}

}  // namespace detail

Context::Context(Backend backend, ContextOptions options)
    : state_(std::make_shared<detail::ContextState>(backend, options, detail::asked_for)) {}

ScopedContext::ScopedContext(Context& context)
    : state_(context.state_),
      outer_context_(std::exchange(detail::this_thread.context, state_.get())),
      outer_device_(std::exchange(detail::this_thread.device, nullptr)) {}

ScopedContext::~ScopedContext() {
  detail::this_thread.context = outer_context_;
  detail::this_thread.device = outer_device_;
}

bool gpu_available() noexcept {
  try {
    return !detail::cuda_obstacle(0);
  } catch (const std::exception&) {
    return false;
  }
}

Backend backend() {
  return detail::current_context().device().address_space == detail::Device::host ? Backend::cpu : Backend::cuda;
}

void synchronize() {
  if (detail::Device* const device = detail::current_context().started_device())
    detail::OperationScope("synchronize", *device).device().synchronize();
}

void release_memory() {
  const detail::ContextState& context = detail::current_context();
  context.host_side().pool.trim();
  if (detail::Device* const device = context.started_device()) device->pool.trim();
}

Stats stats() {
  using detail::Count;
  const detail::ContextState& context = detail::current_context();
  const detail::Counters& counts = context.counters();
  std::size_t peak = context.automatic ? context.host_side().pool.peak() : 0;
  if (const detail::Device* const device = context.started_device()) peak = std::max(peak, device->pool.peak());
  return {counts[Count::uploads],        counts[Count::downloads],
          counts[Count::bytes_uploaded], counts[Count::bytes_downloaded],
          counts[Count::host_fallbacks], peak,
          counts[Count::waits]};
}

void reset_stats() {
  const detail::ContextState& context = detail::current_context();
  context.counters().reset();
  context.host_side().pool.reset_peak();
  if (detail::Device* const device = context.started_device()) device->pool.reset_peak();
}

}  // namespace eigenlift
