#include "src/cpu/areas.hpp"
#include "src/cpu/launcher.hpp"
#include "src/elementwise/kernels.hpp"
#include "src/runtime/host_memory.hpp"

namespace eigenlift::detail::cpu {
namespace {

class CpuElementwise final : public PortableElementwise<Launcher> {
 public:
  using PortableElementwise::PortableElementwise;

  void copy(const View& from, const View& to) override { copy_on_host(from, to, omp_get_max_threads()); }
};

}  // namespace

ElementwiseBackend& elementwise() {
  static auto* const backend = new CpuElementwise(Launcher());  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
