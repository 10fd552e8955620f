// Tells the user of a GPU that runs without the matrix-product path, or without its best kernels.
#pragma once

#include <optional>
#include <string>

namespace eigenlift::detail::gpu {

/// What is missing on this GPU and why, or nothing if it runs at full speed.
std::optional<std::string> missing_fast_path(int device);

}  // namespace eigenlift::detail::gpu
