// Finds GPUs, and assembles the CUDA back end.
#include <nvtx3/nvToolsExt.h>

#include <map>
#include <mutex>

#include "cuda/backend/areas.hpp"
#include "cuda/elementwise/passes.hpp"
#include "cuda/jit/chain.hpp"
#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/transfers.hpp"
#include "src/runtime/fork.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace gpu {
namespace {

/// Its copies take the first multiprocessors that a running kernel frees.
Owned<cudaStream_t, cudaStreamDestroy> urgent_stream(int device) {
  const DeviceScope scope(device);
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(nullptr, &highest), "querying the GPU");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest), "creating a stream");
  return Owned<cudaStream_t, cudaStreamDestroy>(stream);
}

std::string description_of(int device, const cudaDeviceProp& properties) {
  const std::optional<std::string> missing = card_of(device).missing;
  return message(properties.name, " (CUDA device ", device, ")", missing ? ", " + *missing : "");
}

/// All work comes through its members, each of which first checks that the stream can take any.
class CudaDevice final : public Device {
 public:
  CudaDevice(const ContextOptions& options, const cudaDeviceProp& properties)
      : Device(options.device, description_of(options.device, properties), options, properties.totalGlobalMem,
               [this](std::size_t bytes) { return allocate_device(usable(stream_).device(), bytes); }),
        stream_(options.device, options.stream),
        jobs_{stream_, *this, paths} {}
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override {
    try {
      usable(stream_).synchronize();   // Queued work may still use the members.
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The GPU has failed, or the runtime has unloaded.
    }
  }

  void upload(const View& from_host, const View& to_device) override {
    usable(transfers_).upload(from_host, to_device);
  }
  void download(const View& from_device, const View& to_host) override {
    counters->add(Count::waits);
    usable(transfers_).download(from_device, to_host);
  }
  void synchronize() override {
    counters->add(Count::waits);
    usable(stream_).synchronize();
  }
  std::size_t free_memory() override {
    const DeviceScope scope(usable(stream_).device());
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "querying the GPU's memory");
    return free;
  }
  void retire() noexcept override { stream_.stop_borrowing(); }

  Mark mark() override { return usable(stream_).mark(); }
  void upload_after(const Mark& mark, const View& from_host, const View& to_device) override {
    side_stream_.await(mark);
    side_transfers_.upload(from_host, to_device);
    stream_.await(side_stream_.mark());
  }
  void download_after(const Mark& mark, const View& from_device, const View& to_host) override {
    counters->add(Count::waits);
    side_stream_.await(mark);
    side_transfers_.download(from_device, to_host);
  }

  void push_range(const char* name) noexcept override { nvtxRangePushA(name); }
  void pop_range() noexcept override { nvtxRangePop(); }

  DistanceBackend& distance() override { return usable(*distance_); }
  ElementwiseBackend& elementwise() override { return usable(*elementwise_); }
  LinalgBackend& linalg() override { return usable(*linalg_); }
  SearchBackend& search() override { return usable(*search_); }

 private:
  template <class Part>
  Part& usable(Part& part) const {
    stream_.check_usable();
    return part;
  }

  Stream stream_;
  // For the transfers and small kernels that overlap the work of `stream_`.
  Owned<cudaStream_t, cudaStreamDestroy> urgent_ = urgent_stream(address_space);
  Stream side_stream_{address_space, urgent_.get()};

  JobContext jobs_;
  std::unique_ptr<DistanceBackend> distance_ = make_distance(jobs_);
  std::unique_ptr<SearchBackend> search_ = make_search(jobs_);
  KernelCache chains_{stream_, paths};
  std::unique_ptr<ElementwiseBackend> elementwise_ = make_elementwise(
      stream_, side_stream_, [this](const Pass& pass) { return store_compiled(stream_, chains_, pass); });
  std::unique_ptr<LinalgBackend> linalg_ = make_linalg(stream_, *this);
  Transfers transfers_{stream_, *elementwise_};
  std::unique_ptr<ElementwiseBackend> side_elementwise_ = make_elementwise(side_stream_, side_stream_);
  Transfers side_transfers_{side_stream_, *side_elementwise_};
};

/// Whether a GPU is usable.
struct Verdict {
  std::optional<std::string> obstacle;
  bool lasts = true;  ///< A GPU that is full, or that another process has to itself, may be usable later.
};

Verdict probe(int device) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    return {message("no GPU is usable (", describe(status), ")")};
  }
  note_cuda_started();
  if (device < 0 || device >= count) return {message("there is no GPU ", device, "; this machine has ", count)};
  cudaError_t status = cudaSuccess;
  try {
    const DeviceScope scope(device);
    status = launch_probe();
    check(status, "running this build's code");
  } catch (const Error& error) {
    return {message("GPU ", device, " is not usable (", error.what(), ")"),
            status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion};
  }
  return {};
}

}  // namespace
}  // namespace gpu

std::optional<std::string> cuda_obstacle(int device) {
  if (cuda_lost_to_fork()) return "this process was forked after CUDA had started";
  static Mutex mutex;
  const std::lock_guard lock(mutex);
  static auto* const verdicts = new std::map<int, std::optional<std::string>>();  // Outlives every global object.
  if (const auto known = verdicts->find(device); known != verdicts->end()) return known->second;
  const gpu::Verdict verdict = gpu::probe(device);
  if (verdict.lasts) verdicts->emplace(device, verdict.obstacle);
  return verdict.obstacle;
}

std::shared_ptr<Device> make_cuda_device(const ContextOptions& options) {
  const gpu::DeviceScope scope(options.device);
  cudaDeviceProp properties{};
  gpu::check(cudaGetDeviceProperties(&properties, options.device), "querying the GPU");
  return std::shared_ptr<Device>(new gpu::CudaDevice(options, properties), [](Device* device) {
    if (cuda_lost_to_fork()) return;  // Its handles are the parent's.
    const gpu::DeviceScope current(device->address_space, std::nothrow);
    delete device;
  });
}

int address_space_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  if (cudaPointerGetAttributes(&attributes, pointer) != cudaSuccess) {
    cudaGetLastError();  // With no driver, all memory is the host's.
    return Device::host;
  }
  const bool on_gpu = attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
  return on_gpu ? attributes.device : Device::host;
}

}  // namespace eigenlift::detail
