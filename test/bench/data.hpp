// What the benchmarks of eigenlift share: the points that they run on, and waiting for the device.
#pragma once

#include <png.h>

#include <cstdlib>
#include <eigenlift/eigenlift.hpp>
#include <filesystem>
#include <fstream>
#include <random>

#include "test/bench/timing.hpp"

namespace bench {

/// The milliseconds from a call until the device is idle.
inline double finished(const std::function<void()>& work) {
  return milliseconds([&] {
    work();
    eigenlift::synchronize();
  });
}

/// 16 × 16 color patches, as rows of 768 values from 0 to 1, from random places in the photo that EIGENLIFT_PHOTO
/// names, or in examples/data/photo.png below the working directory.
inline Matrix<float> photo_patches(Index count, unsigned seed) {
  const char* variable = std::getenv("EIGENLIFT_PHOTO");
  const std::string path = variable == nullptr ? "examples/data/photo.png" : variable;
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  png_image_begin_read_from_file(&image, path.c_str());
  image.format = PNG_FORMAT_RGB;
  Eigen::Matrix<png_byte, Eigen::Dynamic, Eigen::Dynamic> lines(3 * image.width, image.height);
  if (PNG_IMAGE_FAILED(image) || png_image_finish_read(&image, nullptr, lines.data(), 0, nullptr) == 0)
    throw std::runtime_error("cannot read " + path + ": " + image.message);

  constexpr Index side = 16;
  std::mt19937 random(seed);
  Matrix<float> patches(3 * side * side, count);
  for (auto patch : patches.colwise()) {
    const Index left = std::uniform_int_distribution<Index>(0, image.width - side)(random);
    const Index top = std::uniform_int_distribution<Index>(0, image.height - side)(random);
    patch = lines.block(3 * left, top, 3 * side, side).reshaped().cast<float>() / 255;
  }
  return patches.transpose();
}

using Cloud = Eigen::Matrix<float, Eigen::Dynamic, 3, Eigen::RowMajor>;

/// A file with three floats for each point.
inline Cloud read_scan(const std::filesystem::path& path) {
  Cloud cloud(static_cast<Index>(std::filesystem::file_size(path) / (3 * sizeof(float))), 3);
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(cloud.data()), cloud.size() * Index{sizeof(float)});
  return cloud;
}

/// Points of a kind that data.py knows too, or random walks. One seed gives X and another Y, from the same
/// distribution.
template <class T>
Matrix<T> points_of(const std::string& kind, Index n, Index d, unsigned seed) {
  if (kind == "patches") return photo_patches(n, seed).cast<T>();
  Matrix<T> points = random_matrix<T>(n, d);
  if (kind == "uniform") return points;
  for (Index k = 1; kind == "walks" && k < d; ++k) points.col(k) += points.col(k - 1);
  if (kind == "walks") return points;
  if (kind == "offset") return points.array() + 1000;

  // Sixteen tight clusters, or as many distinct points, in no order.
  if (kind != "clusters" && kind != "duplicates") throw std::invalid_argument("no data is called " + kind);
  std::mt19937 random(0);
  const auto coordinate = [&] { return std::uniform_real_distribution<T>(-1, 1)(random); };
  const Matrix<T> centers = Matrix<T>::NullaryExpr(16, d, coordinate);
  random.seed(seed + 1);
  for (auto point : points.rowwise()) point = T(kind == "clusters" ? 1e-3 : 0) * point + centers.row(random() % 16);
  return points;
}

}  // namespace bench
