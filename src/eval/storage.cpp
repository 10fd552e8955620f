// Stored values: making them, and bringing them to a device.
#include <algorithm>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/eval/lazy.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

void upload(Device& device, const View& host, const View& to) {
  device.upload(host, to);
  device.counters.count_upload(to.bytes());
}

/// The members of a batch, from the matrix in which they are stacked.
View members_of(const View& stacked, const Operand& operand) {
  View members = stacked.unstacked(operand.count, operand.rows);
  if (operand.count == 1) members.batch_stride = 0;
  return members;
}

}  // namespace

Value value_of(Device& device, const Operand& operand) {
  return operand.value ? *operand.value : operand.compact ? operand.compact() : adopt(resident(device, operand));
}

Array resident(Device& device, const Value& value) {
  Node& node = *value.node;
  if (value.rows() == 0 || value.cols() == 0)
    return allocate(device, node.type, value.rows(), value.cols(), "a matrix");
  if (node.op == Op::distance) return resident_distances(device, value);
  if (node.op != Op::stored && node.op != Op::product) return copy_of(device, value).node->storage;
  if (node.op == Op::product) {
    if (auto part = compute_product(device, value)) return std::move(*part);
  }

  const std::lock_guard lock(node.storage_mutex);
  Array& storage = node.storage;
  if (&storage.device() != &device) {
    if (node.access == Access::ours) {
      storage = copy_across(storage, device);
    } else if (node.access == Access::borrowed && storage.device().address_space == device.address_space) {
      storage.device().synchronize();
      storage.buffer = std::make_shared<Buffer>(device);
    } else {  // The user has a pointer to it, so it stays where it is.
      return copy_across(storage.showing(windowed(storage, value)), device);
    }
  }
  return storage.showing(windowed(storage, value));
}

Array resident(Device& device, const Operand& operand) {
  if (operand.value || operand.compact) {
    const Array stacked = resident(device, value_of(device, operand));
    return stacked.showing(members_of(stacked, operand));
  }
  Array array = allocate(device, operand.type, operand.rows, operand.cols, "an uploaded argument");
  array.batch_stride = 0;
  if (array.empty()) return array;
  const HostArray host = operand.host();
  if (runs_along_rows(host.view)) {
    array.row_stride = array.cols;
    array.col_stride = 1;
  }
  upload(device, host.view, array);
  return array;
}

void evaluate(Device& device, const Operand& operand, const View& to) {
  if (to.empty()) return;
  if (to.count > 1) {
    Array members = resident(device, operand);
    members.count = to.count;
    copy(device, members, to);
  } else if (operand.value || operand.compact) {
    evaluate(device, value_of(device, operand), to);
  } else {
    upload(device, operand.host().view, to);
  }
}

Value copy_of(Device& device, const Value& value) {
  Array result = allocate(device, value.node->type, value.rows(), value.cols(), "a matrix");
  evaluate(device, value, result);
  return adopt(std::move(result));
}

Value store(const Operand& x) {
  if (x.rows == 0 || x.cols == 0) return make_node(Op::stored, x.type, x.rows, x.cols);
  if (x.value && is_shareable(x)) return {x.value->node, {x.rows, x.cols}};
  Device& device = current_device();
  Array result = allocate(device, x.type, x.rows, x.cols, "a matrix");
  evaluate(device, x, result);
  return adopt(std::move(result));
}

Value snapshot(const Operand& x) {
  if (!x.value) return value_of(current_device(), x);
  const Value& value = *x.value;
  Node& node = *value.node;
  if (x.rows == 0 || x.cols == 0) return constant(x.type, x.rows, x.cols, {});
  if (node.access != Access::ours) return copy_of(current_device(), value);
  if (node.op != Op::stored || node.is_excerpt || x.rows * x.cols >= node.rows * node.cols) return value;

  const std::lock_guard lock(node.storage_mutex);
  Value excerpt = adopt(node.storage.showing(windowed(node.storage, {nullptr, value.window})));
  excerpt.conjugated = value.conjugated;
  excerpt.node->is_excerpt = true;
  std::vector<std::weak_ptr<Node>>& known = node.excerpts;
  if (known.size() == known.capacity())
    known.erase(std::remove_if(known.begin(), known.end(), [](const auto& entry) { return entry.expired(); }),
                known.end());
  known.push_back(excerpt.node);
  return excerpt;
}

Argument::Argument(const Operand& operand)
    : Input({operand.type, operand.rows, operand.cols, Where::host, operand.count, operand.batched}),
      operand_(operand) {
  if (operand.value) where = operand.value->node->op == Op::stored ? Where::stored : Where::computed;
}

Array Argument::row_block(Device& device, Index first, Index height) const {
  if (operand_.value) return resident(device, operand_.value->through({height, cols, {first, 0}}));
  return {operand_.host().view.block(first, 0, height, cols), nullptr};
}

}  // namespace eigenlift::detail
