// Draws a non-negative matrix as a PNG, one pixel an entry.
#pragma once

#include <png.h>

#include <Eigen/Core>
#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>

inline void write_heat_map(const Eigen::MatrixXf& values, const std::string& path) {
  using Bytes = Eigen::Matrix<png_byte, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  constexpr int shades = 256;
  // From black through red and yellow to white: each channel rises over its own third.
  const Eigen::ArrayXf heat = 3 * Eigen::ArrayXf::LinSpaced(shades, 0, 1).square();
  Bytes palette(shades, 3);
  for (int channel = 0; channel < 3; ++channel)
    palette.col(channel) = (255 * (heat - static_cast<float>(channel)).max(0).min(1)).cast<png_byte>();
  const float largest = std::max(values.maxCoeff(), std::numeric_limits<float>::min());
  const Bytes pixels = (values / largest * (shades - 1)).cast<png_byte>();

  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(values.cols());
  image.height = static_cast<png_uint_32>(values.rows());
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = shades;
  if (png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, palette.data()) == 0)
    throw std::runtime_error("cannot write " + path + ": " + image.message);
}
