#include "picture.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

using Eigen::Index;

namespace {

using Bytes = Eigen::Matrix<png_byte, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The pixels are colors, or indices into the palette if there is one.
void write_png(const std::string& path, Index width, Index height, const Bytes& pixels, const Bytes& palette = {}) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(height);
  image.format = palette.size() == 0 ? PNG_FORMAT_RGB : PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = static_cast<png_uint_32>(palette.rows());
  if (png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, palette.data()) == 0)
    throw std::runtime_error("cannot write " + path + ": " + image.message);
}

}  // namespace

Picture read_picture(const std::string& path) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_file(&image, path.c_str()) != 0) {
    image.format = PNG_FORMAT_RGB;
    Bytes pixels = Bytes::Constant(Index{image.width} * image.height, 3, 255);  // White shows through transparency.
    if (png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr) != 0)
      return {image.width, image.height, pixels.cast<float>()};
  }
  throw std::runtime_error("cannot read " + path + ": " + image.message);
}

void write_picture(const Picture& picture, const std::string& path) {
  write_png(path, picture.width, picture.height, picture.pixels.array().round().max(0).min(255).cast<png_byte>());
}

void write_heat_map(const Eigen::MatrixXf& values, const std::string& path) {
  constexpr int shades = 256;
  constexpr Index least_side = 400;  // In pixels. A smaller matrix is enlarged.
  // Each channel rises over its own third.
  const Eigen::ArrayXf heat = 3 * Eigen::ArrayXf::LinSpaced(shades, 0, 1).square();
  Bytes palette(shades, 3);
  for (int channel = 0; channel < 3; ++channel)
    palette.col(channel) = (255 * (heat - static_cast<float>(channel)).max(0).min(1)).cast<png_byte>();

  const Eigen::MatrixXf finite = values.unaryExpr([](float value) { return std::isfinite(value) ? value : 0; });
  const float largest = std::max(finite.maxCoeff(), std::numeric_limits<float>::min());
  const Index zoom = 1 + least_side / values.rows();
  const Bytes pixels = Bytes::NullaryExpr(zoom * values.rows(), zoom * values.cols(), [&](Index y, Index x) {
    return static_cast<png_byte>(finite(y / zoom, x / zoom) / largest * (shades - 1));
  });
  write_png(path, pixels.cols(), pixels.rows(), pixels, palette);
}

void write_scatter_plot(const Eigen::MatrixXf& points, const Eigen::VectorXi& groups, const std::string& path,
                        bool to_scale) {
  constexpr Index width = 1200, margin = 20, dot = 5;
  constexpr int colors = 10;  // White follows them.
  const Bytes palette{{30, 110, 190},  {250, 140, 20},  {40, 160, 60},  {210, 40, 40},  {140, 90, 200}, {130, 80, 60},
                      {240, 130, 200}, {120, 120, 120}, {190, 190, 30}, {20, 200, 210}, {255, 255, 255}};
  const Eigen::ArrayX2f offsets = points.rowwise() - points.colwise().minCoeff();
  const Eigen::Array2f ranges = offsets.colwise().maxCoeff().max(std::numeric_limits<float>::min());
  Eigen::Array2f lengths(width - 2 * margin, 800 - 2 * margin);
  if (to_scale) lengths = ranges / (ranges / lengths).maxCoeff();
  const Index height = Index(lengths[1]) + 2 * margin;
  const Eigen::ArrayXf x = margin + offsets.col(0) / ranges[0] * lengths[0];
  const Eigen::ArrayXf y = height - (margin + offsets.col(1) / ranges[1] * lengths[1]);
  Bytes pixels = Bytes::Constant(height, width, colors);
  for (Index i = 0; i < points.rows(); ++i)
    pixels.block<dot, dot>(Index(y[i]) - dot / 2, Index(x[i]) - dot / 2).setConstant(std::abs(groups[i] % colors));
  write_png(path, width, height, pixels, palette);
}
