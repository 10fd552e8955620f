#include "src/runtime/array.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

#include <utility>

#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// The pool rounds sizes up and reuses blocks, which would hide an overrun from AddressSanitizer.
void show_bounds_to_sanitizer([[maybe_unused]] const Pool::Lease& lease) {
#ifdef ASAN_POISON_MEMORY_REGION
  ASAN_POISON_MEMORY_REGION(lease.block.get(), lease.capacity);
  ASAN_UNPOISON_MEMORY_REGION(lease.block.get(), lease.bytes);
#endif
}

}  // namespace

Index checked_product(Index a, Index b, const char* purpose) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product))
    throw OutOfMemory(message(purpose, " is too large: ", shape(a, b), " overflows a 64-bit size"));
  return product;
}

Array allocate(Device& device, ScalarType type, Index rows, Index cols, const char* purpose, Index count) {
  Array array{{nullptr, type, rows, cols, 1, rows, count, checked_product(rows, cols, purpose)}, nullptr};
  if (array.empty()) return array;
  const auto description = [&] {
    return message(purpose, " (", count == 1 ? "" : message(count, " of "), shape(rows, cols), ")");
  };
  Index bytes = 0;
  if (__builtin_mul_overflow(checked_product(array.batch_stride, count, purpose), size_of(type), &bytes))
    throw OutOfMemory(message(description(), " is too large: its bytes overflow a 64-bit size"));
  Pool::Lease lease = device.pool.acquire(static_cast<std::size_t>(bytes), description);
  if (device.address_space == Device::host) show_bounds_to_sanitizer(lease);
  array.buffer = std::make_shared<Buffer>(device, std::move(lease));
  array.data = array.buffer->data();
  return array;
}

}  // namespace eigenlift::detail
