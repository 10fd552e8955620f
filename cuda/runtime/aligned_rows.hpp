// Points as kernels read them fastest: row by row, 16 bytes at a time.
#pragma once

#include <cstdint>
#include <optional>

#include "src/ops/arrays.hpp"

namespace eigenlift::detail::gpu {

/// Whether each row is contiguous and starts on a boundary of that many bytes.
inline bool has_aligned_rows(const View& view, int bytes = 16) {
  const Index width = bytes / size_of(view.type);
  return view.col_stride == 1 && view.row_stride % width == 0 && view.batch_stride % width == 0 &&
         reinterpret_cast<std::uintptr_t>(view.data) % bytes == 0;
}

/// The bytes that `aligned_rows` takes.
Index aligned_rows_bytes(const View& points);

/// Room for a copy of the points that has aligned rows. Throws OutOfMemory.
Array allocate_aligned_rows(Device& device, const View& points);

/// The points where they lie, or else a copy that has aligned rows, if there is room for one.
std::optional<Array> aligned_rows(Device& device, const View& points);

}  // namespace eigenlift::detail::gpu
