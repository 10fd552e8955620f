// Device memory with an owner.
#pragma once

#include <memory>
#include <vector>

#include "src/runtime/device.hpp"

namespace eigenlift::detail {

/// A lease on a device's pool, or with no block, a note of whose address space the user's own memory is in.
class Buffer {
 public:
  explicit Buffer(Device& device, Pool::Lease lease = {})
      : device_(device.shared_from_this()), lease_(std::move(lease)) {}
  /// The memory of another device in the same address space.
  Buffer(Device& device, const std::shared_ptr<Buffer>& other)
      : device_(device.shared_from_this()), owner_(other->owner_ ? other->owner_ : other) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (lease_.block) device_->pool.release(std::move(lease_));
  }

  Device& device() const { return *device_; }
  void* data() const { return (owner_ ? owner_->lease_ : lease_).block.get(); }

 private:
  std::shared_ptr<Device> device_;
  Pool::Lease lease_;
  std::shared_ptr<Buffer> owner_;
};

/// A view that keeps its memory alive. An empty one may have no buffer.
struct Array : View {
  std::shared_ptr<Buffer> buffer;

  Device& device() const { return buffer->device(); }
  bool is_on(const Device& other) const { return buffer && &device() == &other; }
  Array showing(const View& view) const { return {view, buffer}; }
};

/// a × b. Throws OutOfMemory, naming `purpose`, if that overflows.
Index checked_product(Index a, Index b, const char* purpose);

/// Uninitialized, contiguous matrices. Throws OutOfMemory, naming `purpose`.
Array allocate(Device& device, ScalarType type, Index rows, Index cols, const char* purpose, Index count = 1);

/// A few values for the library's own decisions. It counts as a wait, and not as a download.
template <class T>
std::vector<T> peek(Device& device, const View& values) {
  std::vector<T> host(static_cast<std::size_t>(values.size()));
  if (!host.empty()) device.download(values, {host.data(), values.type, values.rows, values.cols, 1, values.rows});
  return host;
}

/// The reverse, as a column.
template <class T>
Array poke(Device& device, const std::vector<T>& values, const char* purpose) {
  Array array = allocate(device, scalar_type<T>, static_cast<Index>(values.size()), 1, purpose);
  device.upload({const_cast<T*>(values.data()), array.type, array.rows, 1, 1, array.rows}, array);
  return array;
}

}  // namespace eigenlift::detail
