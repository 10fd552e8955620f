// Stored values: making them, and bringing them to a device.
#include <algorithm>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "src/eval/lazy.hpp"
#include "src/eval/placement.hpp"
#include "src/graph/excerpts.hpp"
#include "src/graph/host_copy.hpp"
#include "src/graph/sides.hpp"
#include "src/points/narrow.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

void upload(Device& device, const View& host, const View& to) {
  device.upload(host, to);
  device.counters->add_upload(to.bytes());
}

/// The members of a batch, from the matrix in which they are stacked.
View members_of(const View& stacked, const Operand& operand) {
  View members = stacked.unstacked(operand.count, operand.rows);
  if (operand.count == 1) members.batch_stride = 0;
  return members;
}

/// Memory on the host side for the coefficients that a node holds itself.
Array small_array(const Value& value) {
  const auto buffer =
      std::make_shared<std::pair<std::shared_ptr<Node>, Buffer>>(value.node, current_context().host_side());
  return {windowed(small_view(*value.node), value), {buffer, &buffer->second}};
}

Array upload_small(Device& device, const Value& value) {
  const Node& node = *value.node;
  const Array whole = allocate(device, node.type, node.rows, node.cols, "an uploaded argument");
  upload(device, small_view(node), whole);
  return whole.showing(windowed(whole, value));
}

/// Zeros wait for their first use to learn their side, unless they are few or have no choice.
Value zeros(const Operand& x) {
  ContextState& context = current_context();
  const double bytes = static_cast<double>(x.rows * x.cols) * static_cast<double>(size_of(x.type));
  const bool fits = context.automatic && bytes <= static_cast<double>(context.host_side().pool.available());
  Value blank = make_blank(x.type, x.rows, x.cols);
  if (fits && bytes > most_unpaged_bytes) return blank;
  const OperationScope operation("new matrix", fits ? context.host_side() : context.device());
  stored_on(operation.device(), blank);
  return blank;
}

/// Of a window on a matrix that the user may change at any moment. The caller holds the lock.
Value loose_snapshot(const Value& value, const Stored& stored) {
  Node& node = stored.node();
  if (is_pinned(stored.storage())) {
    if (auto shadow = shadow_of(node, value.window)) return stored.showing(std::move(shadow));
  } else if (distinct_size(value.window) * size_of(node.type) > most_unpaged_bytes && may_protect(node, value.window)) {
    return make_excerpt(value, Excerpt::guarded);
  }
  return adopt(duplicate(stored.part(stored.storage().on_host)));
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
  if (node.op == Op::small) return device.is_host_side ? small_array(value) : upload_small(device, value);
  if (node.op != Op::stored && node.op != Op::product) return computed(device, value);
  if (node.op == Op::product) {
    if (auto part = compute_product(device, value)) return std::move(*part);
  }
  return stored_on(device, value);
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

Array computed(Device& device, const Value& value) {
  Array result = allocate(device, value.node->type, value.rows(), value.cols(), "a matrix");
  evaluate(device, value, result);
  return result;
}

Array computed(Device& device, const Operand& operand) {
  Array result = allocate(device, operand.type, operand.rows, operand.cols, "a matrix");
  evaluate(device, operand, result);
  return result;
}

Value copy_of(const Value& value) {
  const Operand x = operand_of(value);
  return copy_of(Operation("temporary", reading(x, x.rows, x.cols)).device(), value);
}

Value store(const Operand& x) {
  if (x.rows == 0 || x.cols == 0) return make_node(Op::stored, x.type, x.rows, x.cols);
  if (x.value && is_shareable(x)) return {x.value->node, {x.rows, x.cols}};
  if (x.compact && !x.value) return store(operand_of(x.compact()));
  if (is_zero(x)) return zeros(x);
  const Operation operation("new matrix", [&](Work& work) {
    reading(x, x.rows, x.cols)(work);
    work.keep(x);
  });
  return adopt(computed(operation.device(), x));
}

Value snapshot(const Operand& x) {
  if (!x.value) {
    if (x.compact) return x.compact();
    const Operation operation("host operand", [&](Work& work) { work.keep(x); });
    return value_of(operation.device(), x);
  }
  const Value& value = *x.value;
  const Node& node = *value.node;
  if (x.rows == 0 || x.cols == 0) return constant(x.type, x.rows, x.cols, {});
  if (node.access != Access::ours) return copy_of(value);
  if (node.op != Op::stored || node.excerpt != Excerpt::none) return value;
  if (node.shareable && x.rows * x.cols >= node.size()) return value;
  const Stored stored(value);
  return stored.storage().is_loose() ? loose_snapshot(value, stored) : make_excerpt(value, Excerpt::guarded);
}

Argument::Argument(const Operand& operand)
    : Input({operand.type, operand.rows, operand.cols, Where::host, operand.count, operand.batched, operand.narrow}),
      operand_(operand) {
  if (operand.value) where = operand.value->node->op == Op::stored ? Where::stored : Where::computed;
}

Array Argument::whole(Device& device) const {
  if (narrow == Narrow::none || rows == 0 || cols == 0) return resident(device, operand_);
  return as_floats(upload_words(device, *this), narrow, cols);
}

void Argument::write(Device& device, const View& to, bool adjoint) const {
  if (narrow != Narrow::none) return ArrayInput(whole(device)).write(device, to, adjoint);
  adjoint ? evaluate(device, transposed(operand_, true), to) : evaluate(device, operand_, to);
}

Array Argument::row_block(Device& device, Index first, Index height) const {
  if (operand_.value) return resident(device, operand_.value->through({height, cols, {first, 0}}));
  return {operand_.host().view.block(first, 0, height, cols), nullptr};
}

}  // namespace eigenlift::detail
