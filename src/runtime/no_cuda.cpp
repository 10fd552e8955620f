// Stands for the CUDA back end in a build without it.
#include "eigenlift/core/errors.hpp"
#include "src/runtime/device.hpp"

namespace eigenlift::detail {

constexpr const char* not_built = "eigenlift was built without CUDA";

std::shared_ptr<Device> make_cuda_device(const ContextOptions& /*options*/) { throw DeviceError(not_built); }

std::optional<std::string> cuda_obstacle(int /*device*/) { return not_built; }

int address_space_of(const void* /*pointer*/) { return Device::host; }

}  // namespace eigenlift::detail
