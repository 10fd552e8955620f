#include "src/cpu/launcher.hpp"
#include "src/cpu/linalg/backend.hpp"
#include "src/dense/probe_kernels.hpp"

namespace eigenlift::detail::cpu {

ProbeBackend& CpuLinalg::probes() {
  static auto* const backend = new PortableProbes<Launcher>(Launcher(), 1);  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
