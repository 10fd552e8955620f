#include "eigenlift/core/interop.hpp"

#include <algorithm>
#include <cstdint>

#include "src/api/place.hpp"
#include "src/graph/writes.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {

Value borrow(const View& memory, std::optional<Index> available) {
  if (memory.rows < 0 || memory.cols < 0) throw ShapeError(message("view: a matrix cannot be ", shape(memory)));
  const Index size = checked_product(memory.rows, memory.cols, "view: the matrix");
  if (available && size > *available)
    throw ShapeError(
        message("view: a ", shape(memory), " matrix needs ", size, " elements, but the vector has ", *available));
  if (size == 0) return make_node(Op::stored, memory.type, memory.rows, memory.cols);
  if (memory.data == nullptr) throw ArgumentError("view: the pointer is null");
  const Index alignment = size_of(memory.type);  // More than std::complex promises, and what a GPU loads it with.
  if (reinterpret_cast<std::uintptr_t>(memory.data) % static_cast<std::uintptr_t>(alignment) != 0)
    throw ArgumentError(message("view: the pointer ", memory.data, " is not aligned to ", alignment, " bytes"));

  Value value = adopt({memory, std::make_shared<Buffer>(device_in(address_space_of(memory.data)))});
  value.node->access = Access::borrowed;
  return value;
}

void* expose(const Place& matrix, Backend backend, bool for_writing) {
  if (matrix.window().rows == 0 || matrix.window().cols == 0) return nullptr;
  const int space = backend == Backend::cpu ? Device::host : std::max(current_device().address_space, 0);
  const OperationScope operation("begin or end", device_in(space));
  Slot& slot = *slot_of(matrix);
  std::unique_lock lock(slot.mutex);
  if (for_writing) slot.make_exclusive(operation.device());
  const std::shared_ptr<Node> node = slot.lend();
  lock.unlock();
  const Array memory = lend_to_device(*node, operation.device(), for_writing);
  memory.device().synchronize();
  return memory.data;
}

}  // namespace eigenlift::detail
