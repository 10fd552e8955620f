// Long chains of steps on large stored matrices, where interpreting takes longer than moving the data.
#pragma once

#include "cuda/jit/kernel_cache.hpp"
#include "src/ops/pass.hpp"

namespace eigenlift::detail::gpu {

/// The pass becomes the kernel's argument.
std::string chain_source(Pass& pass);

/// Runs such a pass with the interpreter's bits, once it has been compiled. Returns false for any other.
bool store_compiled(const Stream& stream, KernelCache& kernels, const Pass& pass);

}  // namespace eigenlift::detail::gpu
