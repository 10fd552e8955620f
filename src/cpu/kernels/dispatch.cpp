#include <cstdlib>
#include <string_view>
#include <vector>

#include "src/cpu/kernels/kernels.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::cpu {
namespace {

Kernels choose() {
  std::vector<Kernels> usable{{"portable", 16, portable::distances, portable::multiply, portable::rotate,
                               portable::evaluate, portable::traverse}};
#ifdef EIGENLIFT_X86_KERNELS
  __builtin_cpu_init();  // A global matrix can bring us here before the runtime's own constructor has run.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    usable.push_back({"avx2", 32, avx2::distances, avx2::multiply, avx2::rotate, avx2::evaluate, avx2::traverse});
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
      usable.push_back(
          {"avx512", 64, avx512::distances, avx512::multiply, avx512::rotate, avx512::evaluate, avx512::traverse});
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
