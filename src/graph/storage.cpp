// Stored values: making them, and bringing them to a device.
#include <utility>

#include "src/graph/node.hpp"
#include "src/lazy/distances.hpp"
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

Value make_node(Op op, ScalarType type, Index rows, Index cols) {
  auto node = std::make_shared<Node>();
  node->op = op;
  node->type = type;
  node->rows = rows;
  node->cols = cols;
  node->storage = {{nullptr, type, rows, cols, 1, rows}, nullptr};
  return {std::move(node), {rows, cols}};
}

Value adopt(Array array) {
  Value value = make_node(Op::stored, array.type, array.rows, array.cols);
  value.node->storage = std::move(array);
  return value;
}

Operand operand_of(Value value) { return {value.node->type, value.rows(), value.cols(), std::move(value), nullptr}; }

Operand transposed(Operand a, bool conjugate) {
  const auto turned = [conjugate](const Value& value) {
    return Value{value.node, value.window.transposed(), value.conjugated != conjugate};
  };
  std::swap(a.rows, a.cols);
  if (a.value) a.value = turned(*a.value);
  if (a.compact) a.compact = [turned, compact = std::move(a.compact)] { return turned(compact()); };
  if (a.host) {
    a.host = [conjugate, host = std::move(a.host)] {
      const HostArray array = host();
      return HostArray{conjugate ? array.view.adjoint() : array.view.transposed(), array.owner};
    };
  }
  return a;
}

bool shows_all(const Window& window, const Node& node) {
  return window.rows == node.rows && window.cols == node.cols &&
         (node.rows <= 1 || (window.down.row == 1 && window.down.col == 0)) &&
         (node.cols <= 1 || (window.right.row == 0 && window.right.col == 1));
}

bool is_shareable(const Operand& x) {
  if (!x.value) return false;
  const Node& node = *x.value->node;
  return node.op == Op::stored && node.access == Access::ours && !node.is_excerpt && shows_all(x.value->window, node) &&
         !(x.value->conjugated && is_complex_type(node.type));
}

Value value_of(Device& device, const Operand& operand) {
  return operand.value ? *operand.value : operand.compact ? operand.compact() : adopt(resident(device, operand));
}

View windowed(const View& whole, const Value& value) {
  const Window& window = value.window;
  const auto offset = [&](Cell cell) { return cell.row * whole.row_stride + cell.col * whole.col_stride; };
  View view = whole.block(window.origin.row, window.origin.col, window.rows, window.cols);
  view.row_stride = offset(window.down);
  view.col_stride = offset(window.right);
  return value.conjugated ? view.conjugate() : view;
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

}  // namespace eigenlift::detail
