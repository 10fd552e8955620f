// Batches, whose members are stacked in one matrix.
#include <algorithm>
#include <utility>
#include <vector>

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
