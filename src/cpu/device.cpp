// The CPU back end. Its "device" memory is the host's, and its transfers are copies, so it counts as a GPU does.
#include <omp.h>
#include <unistd.h>

#include "src/cpu/areas.hpp"
#include "src/cpu/kernels/kernels.hpp"
#include "src/runtime/device.hpp"
#include "src/runtime/free_memory.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

std::size_t physical_memory() { return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)); }

class CpuDevice final : public Device {
 public:
  CpuDevice(const ContextOptions& options, const std::string& reason, const Device* sharer)
      : Device(host, message("CPU (", omp_get_max_threads(), " threads, ", cpu::kernels().name, "), because ", reason),
               options, physical_memory(), allocate_host, sharer) {}

  void upload(const View& from_host, const View& to_device) override { elementwise().copy(from_host, to_device); }
  void download(const View& from_device, const View& to_host) override {
    synchronize();
    elementwise().copy(from_device, to_host);
  }
  void synchronize() override { counters->add(Count::waits); }
  std::size_t free_memory() override { return free_host_memory(); }
  void retire() noexcept override {}

  DistanceBackend& distance() override { return distance_; }
  ElementwiseBackend& elementwise() override { return elementwise_; }
  LinalgBackend& linalg() override { return linalg_; }
  SearchBackend& search() override { return search_; }

 private:
  DistanceBackend& distance_ = cpu::distance();
  ElementwiseBackend& elementwise_ = cpu::elementwise();
  LinalgBackend& linalg_ = cpu::linalg();
  SearchBackend& search_ = cpu::search();
};

}  // namespace

std::shared_ptr<Device> make_cpu_device(const ContextOptions& options, const std::string& reason,
                                        const Device* sharer) {
  // The first device initializes what all share. A child that was forked halfway through would wait for the rest.
  static Mutex mutex;
  const std::lock_guard lock(mutex);
  return std::make_shared<CpuDevice>(options, reason, sharer);
}

}  // namespace eigenlift::detail
