// Reads and draws PNG pictures.
#pragma once

#include <Eigen/Core>
#include <string>

struct Picture {
  Eigen::Index width = 0, height = 0;
  Eigen::MatrixXf pixels;  ///< Red, green and blue from 0 to 255: a row for each pixel, in reading order.
};

Picture read_picture(const std::string& path);
void write_picture(const Picture& picture, const std::string& path);

/// A non-negative matrix, from black through red to white. An entry that is not finite is black.
void write_heat_map(const Eigen::MatrixXf& values, const std::string& path);

/// A dot for each row (x, y) of `points`, in one of ten colors by its group. Each axis spans its own range,
/// unless the picture is `to_scale`.
void write_scatter_plot(const Eigen::MatrixXf& points, const Eigen::VectorXi& groups, const std::string& path,
                        bool to_scale = false);
