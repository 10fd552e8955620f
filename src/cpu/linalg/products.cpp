// Products, and the tests of results.
#include "src/cpu/areas.hpp"
#include "src/cpu/launcher.hpp"
#include "src/cpu/linalg/backend.hpp"
#include "src/cpu/linalg/eigen.hpp"
#include "src/dense/probe_kernels.hpp"

namespace eigenlift::detail::cpu {

void CpuLinalg::gemm(Number alpha, const View& a, const View& b, Number beta, const View& c) {
  for_each_member(c, a.cols, [&](Index k) {
    with_field(c.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      if (beta.as<T>() == T(0)) {
        as_matrix<T>(c.member(k)).setZero();
      } else if (beta.as<T>() != T(1)) {
        as_matrix<T>(c.member(k)) *= beta.as<T>();
      }
    });
    multiply(alpha, a.member(k), b.member(k), c.member(k));
  });
}

ProbeBackend& CpuLinalg::probes() {
  static auto* const backend = new PortableProbes<Launcher>(Launcher(), 1);  // Outlives every global object.
  return *backend;
}

LinalgBackend& linalg() {
  static auto* const backend = new CpuLinalg();  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
