#include "test/support/simulated.hpp"

#include <iterator>
#include <map>
#include <mutex>
#include <stdexcept>

#include "eigenlift/core/errors.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/host_memory.hpp"

namespace test {
namespace {

using namespace eigenlift::detail;

/// The blocks of all simulated devices.
class Memory {
 public:
  static Memory& all() {
    static auto* const memory = new Memory();
    return *memory;
  }

  Block allocate(std::size_t bytes) {
    const Block block = allocate_host(bytes);
    if (!block) return nullptr;
    const std::lock_guard lock(mutex_);
    blocks_[static_cast<const char*>(block.get())] = bytes;
    return {block.get(), [this, block](void* data) {
              const std::lock_guard freeing(mutex_);
              blocks_.erase(static_cast<const char*>(data));
            }};
  }

  void expect(const void* pointer, bool on_device) {
    const auto* const address = static_cast<const char*>(pointer);
    const std::lock_guard lock(mutex_);
    const auto next = blocks_.upper_bound(address);
    const bool inside = next != blocks_.begin() && address < std::prev(next)->first + std::prev(next)->second;
    if (inside != on_device) throw std::logic_error("the simulated device was given memory of the wrong side");
  }

 private:
  Mutex mutex_;
  std::map<const char*, std::size_t> blocks_;
};

class SimulatedDevice final : public Device, ElementwiseBackend {
 public:
  explicit SimulatedDevice(const eigenlift::ContextOptions& options)
      : Device(host - 1, "a simulated device", options, std::size_t{16} << 30,
               [](std::size_t bytes) { return Memory::all().allocate(bytes); }) {}

  void upload(const View& from, const View& to) override { send(from, to, true); }
  void download(const View& from, const View& to) override {
    synchronize();
    send(from, to, false);
  }
  void synchronize() override { counters->add(Count::waits); }
  std::size_t free_memory() override { return cpu_->free_memory(); }
  void retire() noexcept override {}

  DistanceBackend& distance() override { return cpu_->distance(); }
  ElementwiseBackend& elementwise() override { return *this; }
  LinalgBackend& linalg() override { return cpu_->linalg(); }
  SearchBackend& search() override { return cpu_->search(); }

 private:
  void send(const View& from, const View& to, bool up) {
    Memory::all().expect(from.data, !up);
    Memory::all().expect(to.data, up);
    if (transfers_left-- > 0) return kernels_.copy(from, to);
    fill(*cpu_, to, number(to.type, 99));
    throw eigenlift::DeviceError("the simulated transfer failed");
  }

  static View own(const View& view) {
    Memory::all().expect(view.data, true);
    return view;
  }

  void copy(const View& from, const View& to) override { kernels_.copy(own(from), own(to)); }
  void run(Device& device, Pass& pass) override {
    for (int s = 0; s < pass.size; ++s) {
      if (pass.steps[s].source == Source::memory) Memory::all().expect(pass.steps[s].data, true);
    }
    if (pass.out != nullptr) Memory::all().expect(pass.out, true);
    kernels_.run(device, pass);
  }
  void gather(const View& from, const View& indices, const View& to) override {
    kernels_.gather(own(from), own(indices), own(to));
  }
  void scatter_add(Device& device, const View& from, const View& indices, const View& to) override {
    kernels_.scatter_add(device, own(from), own(indices), own(to));
  }
  void randomize(const View& to, std::uint64_t seed) override { kernels_.randomize(own(to), seed); }
  void space(const View& to, Number low, Number high) override { kernels_.space(own(to), low, high); }
  void keep(const View& matrix, Part part) override { kernels_.keep(own(matrix), part); }
  void scale(const View& matrix, int exponent) override { kernels_.scale(own(matrix), exponent); }
  Survey survey(const View& matrix, Part part) override { return kernels_.survey(own(matrix), part); }

  const std::shared_ptr<Device> cpu_ = make_cpu_device({}, "it computes for a simulated device");
  ElementwiseBackend& kernels_ = cpu_->elementwise();
};

}  // namespace

std::shared_ptr<Device> make_simulated_device(const eigenlift::ContextOptions& options) {
  return std::make_shared<SimulatedDevice>(options);
}

}  // namespace test
