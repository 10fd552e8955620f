#include "cuda/jit/compiler.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <memory>
#include <vector>

#include "cuda/jit/headers.hpp"
#include "src/runtime/message.hpp"

#if __has_include(<nvrtc.h>)
#include <nvrtc.h>
#endif

namespace eigenlift::detail::gpu {

#if __has_include(<nvrtc.h>)

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define EIGENLIFT_NVRTC(name) reinterpret_cast<decltype(&nvrtc##name)>(dlsym(library, "nvrtc" #name))

Compiled compile(const std::string& source, int architecture) {
  const std::string name = message("libnvrtc.so.", CUDART_VERSION / 1000);
  void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {"", dlerror()};

  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const Header& header : embedded_headers()) {
    paths.push_back(header.path);
    texts.push_back(header.text);
  }
  const std::string target = message("--gpu-architecture=sm_", architecture);
  std::vector<const char*> options{target.c_str(), "--std=c++17", "--disable-warnings",
                                   "--device-as-default-execution-space"};
  int major = 0;
  int minor = 0;
  EIGENLIFT_NVRTC(Version)(&major, &minor);
  if (major > 12 || minor >= 9) options.push_back("--no-cache");  // These would keep one on disk.

  nvrtcProgram program = nullptr;
  nvrtcResult result = EIGENLIFT_NVRTC(CreateProgram)(&program, source.c_str(), "formula.cu",
                                                      static_cast<int>(paths.size()), texts.data(), paths.data());
  if (result != NVRTC_SUCCESS) return {"", EIGENLIFT_NVRTC(GetErrorString)(result)};
  const std::shared_ptr<nvrtcProgram> owner(&program, EIGENLIFT_NVRTC(DestroyProgram));
  const auto output = [&](auto measure, auto fetch) {
    std::size_t size = 0;
    measure(program, &size);
    std::string bytes(size, 0);
    fetch(program, bytes.data());
    return bytes;
  };
  result = EIGENLIFT_NVRTC(CompileProgram)(program, static_cast<int>(options.size()), options.data());
  if (result == NVRTC_SUCCESS) return {output(EIGENLIFT_NVRTC(GetCUBINSize), EIGENLIFT_NVRTC(GetCUBIN)), ""};
  const std::string log = output(EIGENLIFT_NVRTC(GetProgramLogSize), EIGENLIFT_NVRTC(GetProgramLog));
  return {"", message(EIGENLIFT_NVRTC(GetErrorString)(result), '\n', log.c_str())};
}

#undef EIGENLIFT_NVRTC

#else

Compiled compile(const std::string& /*source*/, int /*architecture*/) { return {"", "eigenlift was built without it"}; }

#endif

}  // namespace eigenlift::detail::gpu
