// The many small arrays of one call, in one allocation.
#pragma once

#include <functional>
#include <vector>

#include "cuda/runtime/stream.hpp"
#include "eigenlift/core/errors.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {

class Workspace {
 public:
  /// `allocate` will point `pointer` at room for `count` values.
  template <class T>
  void reserve(T*& pointer, Index count) {
    constexpr Index alignment = 256;
    claims_.emplace_back(
        [&pointer, offset = bytes_](std::byte* base) { pointer = reinterpret_cast<T*>(base + offset); });
    bytes_ += round_up(count * Index{sizeof(T)}, alignment);
  }

  Index bytes() const { return bytes_; }

  /// Throws OutOfMemory.
  void allocate(Device& device) {
    memory_ = detail::allocate(device, ScalarType::float64, bytes_ / 8, 1, "the workspace of a matrix product");
    for (const auto& claim : claims_) claim(static_cast<std::byte*>(memory_.data));
  }

  bool try_allocate(Device& device) try {
    allocate(device);
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }

 private:
  Index bytes_ = 0;
  std::vector<std::function<void(std::byte*)>> claims_;
  Array memory_;
};

/// Calls one of CUB's functions twice: for the size of its workspace, and then with that.
template <class Call>
void with_workspace(const Stream& stream, Device& device, const char* doing, const Call& call) {
  const DeviceScope scope(stream.device());
  std::size_t bytes = 0;
  check(call(nullptr, bytes), doing);
  const Array workspace =
      allocate(device, ScalarType::boolean, static_cast<Index>(bytes) + 1, 1, "the workspace of a sort or a scan");
  check(call(workspace.data, bytes), doing);
}

template <class T>
void set_bytes(const Stream& stream, T* values, Index count, int byte) {
  const DeviceScope scope(stream.device());
  check(cudaMemsetAsync(values, byte, count * sizeof(T), stream.get()), "clearing a workspace");
}

}  // namespace eigenlift::detail::gpu
