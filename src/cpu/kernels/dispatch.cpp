#include <cstdlib>
#include <string_view>
#include <vector>

#include "src/cpu/kernels/kernels.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::cpu {
namespace {

#define EIGENLIFT_KERNELS(isa, bytes) \
  (Kernels{#isa, bytes, isa::distances, isa::distances, isa::multiply, isa::rotate, isa::evaluate, isa::traverse})

Kernels choose() {
  std::vector<Kernels> usable{EIGENLIFT_KERNELS(portable, 16)};
#ifdef EIGENLIFT_X86_KERNELS
  __builtin_cpu_init();  // A global matrix can bring us here before the runtime's own constructor has run.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    usable.push_back(EIGENLIFT_KERNELS(avx2, 32));
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      usable.push_back(EIGENLIFT_KERNELS(avx512, 64));
      if (__builtin_cpu_supports("avx512vpopcntdq")) usable.back().bit_distances = avx512_bits::distances;
    }
  }
#endif
  const char* variable = std::getenv("EIGENLIFT_CPU_KERNELS");
  const std::string_view choice = variable == nullptr ? "" : variable;
  if (choice.empty()) return usable.back();
  std::string names;
  for (const Kernels& candidate : usable) {
    if (candidate.name == choice) return candidate;
    names += message(names.empty() ? "" : ", ", candidate.name);
  }
  throw ArgumentError(message("EIGENLIFT_CPU_KERNELS is '", choice, "', but this processor runs only ", names));
}

}  // namespace

const Kernels& kernels() {
  static const Kernels chosen = choose();
  return chosen;
}

}  // namespace eigenlift::detail::cpu
