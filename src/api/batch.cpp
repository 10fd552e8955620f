// Batches, whose members are stacked in one matrix.
#include <algorithm>
#include <utility>
#include <vector>

#include "eigenlift/core/expression.hpp"
#include "src/eval/evaluate.hpp"
#include "src/eval/placement.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// Small members are gathered into groups first, since a transfer of each would cost microseconds.
void upload_members(Device& device, const std::function<Operand(Index)>& member, const View& to) {
  constexpr Index group_bytes = Index{4} << 20;
  const Index group = std::min(to.count, group_bytes / to.member(0).bytes());
  if (group < 2) {
    for (Index k = 0; k < to.count; ++k) device.upload(member(k).host().view, to.member(k));
    return;
  }
  std::vector<std::byte> memory(static_cast<std::size_t>(to.members(0, group).bytes()));
  for (Index first = 0; first < to.count; first += group) {
    const Index size = std::min(group, to.count - first);
    const View gathered{memory.data(), to.type, size * to.rows, to.cols, 1, size * to.rows};
    for (Index k = 0; k < size; ++k)
      copy_on_host(member(first + k).host().view, gathered.unstacked(size, to.rows).member(k));
    device.upload(gathered, to.member(first).block(0, 0, gathered.rows, gathered.cols));
  }
}

}  // namespace

Value stack(ScalarType type, Index count, const std::function<Operand(Index)>& member) {
  if (count == 0) return make_node(Op::stored, type, 0, 0);
  const Operand first = member(0);
  for (Index k = 1; k < count; ++k) {
    const Operand other = member(k);
    if (other.rows != first.rows || other.cols != first.cols)
      throw ShapeError(message("GpuBatch: member ", k, " is ", shape(other), " but member 0 is ", shape(first)));
  }
  const Operation operation("new batch", [&](Work& work) {
    first.value ? work.read(first) : work.keep({type, checked_product(count, first.rows, "a batch"), first.cols});
  });
  Device& device = operation.device();
  Array stacked = allocate(device, type, checked_product(count, first.rows, "a batch"), first.cols, "a batch");
  if (stacked.empty()) return adopt(std::move(stacked));
  const View members = stacked.unstacked(count, first.rows);

  if (first.value) {
    for (Index k = 0; k < count; ++k) evaluate(device, member(k), members.member(k));
  } else {
    upload_members(device, member, members);
    device.counters->add_upload(stacked.bytes());
  }
  return adopt(std::move(stacked));
}

Value combine_members(Op op, const Operand& a, const Operand& b) {
  const char* const function = op == Op::add ? "GpuBatch::operator+" : "GpuBatch::operator-";
  if (a.rows != b.rows || a.cols != b.cols)
    throw ShapeError(message(function, ": the members are ", shape(a), " and ", shape(b), ", but must have one shape"));
  const Index count = broadcast_count(function, Argument(a), Argument(b));
  const auto all_of = [&](const Operand& x) {
    return x.count == count ? stacked(x) : operand_of(replicate(stacked(x), count, 1));
  };
  return store(operand_of(combine(op, all_of(a), all_of(b))));
}

Value transposed_members(const Operand& batch) {
  const Operand all = stacked(batch);
  const Operation operation("transpose", reading(all, all.rows, all.cols));
  Device& device = operation.device();
  const Array result = allocate(device, batch.type, batch.count * batch.cols, batch.rows, "transpose: the result");
  if (!result.empty()) copy(device, resident(device, batch).transposed(), result.unstacked(batch.count, batch.cols));
  return adopt(result);
}

Value centered_members(const Operand& batch) {
  const Operand all = stacked(batch);
  if (all.rows == 0 || all.cols == 0) return store(all);
  // The stacked members are also one matrix that has all their columns side by side.
  const Operand columns = operand_of(reshaped(all, batch.rows, batch.count * batch.cols));
  const Value means = broadcast(operand_of(mean_of_each(Each::column, columns)), Each::row, columns.rows, columns.cols);
  return reshaped(operand_of(combine(Op::subtract, columns, operand_of(means))), all.rows, all.cols);
}

Index rows_per_member(Index rows, Index count) {
  if (count == 0 && rows == 0) return 0;
  if (count <= 0 || rows % count != 0)
    throw ShapeError(message("from_stacked: ", rows, " rows do not divide into ", count, " matrices"));
  return rows / count;
}

void check_member(Index index, Index count) {
  if (index < 0 || index >= count) throw ShapeError(message("a batch of ", count, " has no member ", index));
}

}  // namespace eigenlift::detail
