// The checks on views and destinations.
#include "eigenlift/core/window.hpp"

#include <algorithm>

#include "eigenlift/core/graph.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {

void Window::check_block(Index row, Index col, Index height, Index width) const {
  if (std::min({row, col, height, width}) < 0 || height > rows - row || width > cols - col)
    throw ShapeError(message("a ", shape(height, width), " block at (", row, ", ", col, ") does not lie inside a ",
                             shape(*this), " matrix"));
}

Window Window::diagonal(Index offset) const {
  if (offset > cols || offset < -rows)
    throw ShapeError(message("a ", shape(*this), " matrix has no diagonal ", offset));
  const Cell start{std::max<Index>(-offset, 0), std::max<Index>(offset, 0)};
  return through({std::min(rows - start.row, cols - start.col), 1, start, {1, 1}, {0, 0}});
}

void throw_cannot_assign(Index rows, Index cols, Index needed_rows, Index needed_cols) {
  const auto size = [](Index needed) { return needed < 0 ? "n" : message(needed); };
  throw ShapeError(message("cannot assign a ", shape(rows, cols), " matrix to a destination of ", size(needed_rows),
                           " x ", size(needed_cols)));
}

void throw_no_coefficient(const Window& window, Index row, Index col) {
  throw ShapeError(message("a ", shape(window), " matrix has no coefficient (", row, ", ", col, ")"));
}

void throw_no_coefficient(const Window& window, Index index) {
  throw ShapeError(message("a ", shape(window), " matrix has no coefficient ", index));
}

void throw_bad_shape(const char* function, Index rows, Index cols, const char* needed) {
  throw ShapeError(message(function, ": needs ", needed, ", but got a ", shape(rows, cols), " matrix"));
}

void throw_misuse(const char* function, const char* fault) { throw ArgumentError(message(function, ": ", fault)); }

void throw_bad_list(const Window& window, const char* fault) {
  throw ShapeError(message("<<: the list for a ", shape(window), " matrix has ", fault));
}

void throw_ragged(Index row, Index length, Index first_length) {
  throw ShapeError(
      message("GpuMatrix: row ", row, " of the list has ", length, " coefficients, but row 0 has ", first_length));
}

}  // namespace eigenlift::detail
