// Points of bytes, halves or bits. They cross to a device in their own size, and become floats there.
#pragma once

#include <algorithm>

#include "src/ops/input.hpp"
#include "src/points/backend.hpp"
#include "src/points/preparation.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail {

/// What a narrow point takes once it is floats.
constexpr Index widened_bytes(Narrow narrow, Index d) {
  return narrow == Narrow::none ? 0 : words_for(narrow, d) * per_word(narrow) * Index{sizeof(float)};
}

inline bool is_by_rows(const View& words) { return words.cols > 1 && words.transposed().contiguous(); }

/// Of a narrow input that is not empty.
inline Array upload_words(Device& device, const Input& points) {
  const View host = points.words();
  Array words = allocate_points(device, host.type, host.rows, host.cols, is_by_rows(host));
  device.upload(host, words);
  device.counters->add_upload(words.bytes());
  return words;
}

/// The d coordinates of each point, in the order in which the words lie.
inline Array as_floats(const Array& words, Narrow narrow, Index d) {
  Device& device = words.device();
  Array points = allocate_points(device, words.type, words.rows, words.cols * per_word(narrow), is_by_rows(words));
  device.distance().widen(words, narrow, points);
  points.cols = d;
  return points;
}

/// Calls `visit(points, first_row)` for blocks that take at most so many bytes as floats, or have one point.
template <class Visit>
void for_each_widened(const Array& words, Narrow narrow, Index d, Index bytes, const Visit& visit) {
  const Index height = std::max<Index>(1, bytes / widened_bytes(narrow, d));
  for (Index row = 0; row < words.rows; row += height)
    visit(as_floats(words.showing(rows_of(words, row, std::min(height, words.rows - row))), narrow, d), row);
}

}  // namespace eigenlift::detail
