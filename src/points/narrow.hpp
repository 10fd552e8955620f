// Points of bytes or halves. They cross to a device in their own size, and become floats there.
#pragma once

#include "src/ops/input.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail {

/// Of a narrow input that is not empty.
inline Array upload_words(Device& device, const Input& points) {
  const View host = points.words();
  Array words = allocate(device, host.type, host.rows, host.cols, "an uploaded argument");
  device.upload(host, words);
  device.counters->add_upload(words.bytes());
  return words;
}

/// The d coordinates of each point.
inline Array as_floats(const Array& words, Narrow narrow, Index d) {
  Array points = allocate(words.device(), ScalarType::float32, words.rows, d, "points as floats");
  points.batch_stride = 0;
  words.device().distance().widen(words, narrow, points);
  return points;
}

}  // namespace eigenlift::detail
