#include "cuda/runtime/aligned_rows.hpp"

#include "eigenlift/core/errors.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

Index distinct_members(const View& points) { return points.batch_stride == 0 ? 1 : points.count; }
Index aligned_length(const View& points) { return round_up(points.cols, 16 / size_of(points.type)); }

}  // namespace

Index aligned_rows_bytes(const View& points) {
  if (has_aligned_rows(points)) return 0;
  return aligned_length(points) * points.rows * distinct_members(points) * size_of(points.type);
}

Array allocate_aligned_rows(Device& device, const View& points) {
  const Index members = distinct_members(points);
  Array rows = allocate(device, points.type, aligned_length(points), points.rows, "the points by rows", members);
  if (members == 1) rows.batch_stride = 0;
  return rows.showing(rows.transposed().block(0, 0, points.rows, points.cols));
}

std::optional<Array> aligned_rows(Device& device, const View& points) try {
  if (has_aligned_rows(points)) return Array{points, nullptr};
  Array rows = allocate_aligned_rows(device, points);
  copy(device, points.members(0, rows.count), rows);
  return rows;
} catch (const OutOfMemory&) {
  return std::nullopt;
}

}  // namespace eigenlift::detail::gpu
